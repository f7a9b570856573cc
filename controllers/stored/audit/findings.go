package audit

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation"
)

// A condition's message holds 32 KiB, and an event's 1 KiB.
const (
	maxListed      = 25
	maxFindingSize = 1000
)

// finding is one line of the condition's message, and one event.
type finding struct {
	reason, text string
}

type findings []finding

func describe(faults []validation.Fault) findings {
	found := make(findings, 0, len(faults))
	for i, fault := range faults {
		text := fault.String()
		if i > 0 && fault.Rule == validation.RuleGracePeriod && faults[i-1].Rule == fault.Rule {
			// One period that is too short for both timers is one finding, and so one event.
			text = found[len(found)-1].text + "; it also " + fault.Detail
			found = found[:len(found)-1]
		}
		if len(text) > maxFindingSize {
			text = strings.ToValidUTF8(text[:maxFindingSize], "") + "..."
		}
		found = append(found, finding{reason: fault.Rule, text: text})
	}
	return found
}

func (f findings) listed() findings { return f[:min(len(f), maxListed)] }

// condition lists the findings under the first one's reason, and reports whether that differs from current.
func (f findings) condition(current *metav1.Condition, generation int64) (metav1.Condition, bool) {
	lines := make([]string, 0, maxListed+1)
	for _, one := range f.listed() {
		lines = append(lines, one.text)
	}
	if more := len(f) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	var conditions []metav1.Condition
	if current != nil {
		conditions = append(conditions, *current)
	}
	changed := meta.SetStatusCondition(&conditions, metav1.Condition{
		Type: v1alpha2.ConditionConfigurationWarning, Status: metav1.ConditionTrue,
		Reason: f[0].reason, Message: strings.Join(lines, "\n"), ObservedGeneration: generation,
	})
	return conditions[0], changed
}

// newSince returns the findings that current does not list. The condition is the record, so it outlasts a restart.
func (f findings) newSince(current *metav1.Condition) findings {
	if current == nil {
		return f.listed()
	}
	known := strings.Split(current.Message, "\n")
	return slices.DeleteFunc(slices.Clone(f.listed()), func(one finding) bool { return slices.Contains(known, one.text) })
}
