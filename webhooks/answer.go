package webhooks

import (
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation"
)

// maxListed bounds each list in an answer, since a refusal ends up in logs, events and other tools' statuses.
const maxListed = 25

// listed picks the faults to show, in their order. Each rule's first has a place, so that a flood of one hides no other.
func listed(faults []validation.Fault) (shown []validation.Fault, more int) {
	first := map[string]int{}
	for i, fault := range faults {
		if _, seen := first[fault.Rule]; !seen {
			first[fault.Rule] = i
		}
	}
	spare := maxListed - len(first)
	for i, fault := range faults {
		if first[fault.Rule] != i {
			if spare <= 0 {
				continue
			}
			spare--
		}
		shown = append(shown, fault)
	}
	shown = shown[:min(len(shown), maxListed)]
	return shown, len(faults) - len(shown)
}

// refusal has the form of the API server's own errors, which kubectl prints one to a line.
func refusal(kind, name string, faults []validation.Fault) admission.Response {
	shown, more := listed(faults)
	if more > 0 {
		shown = append(shown, validation.Fault{Path: "spec", Detail: fmt.Sprintf("and %d more; correct these, and apply again to see the rest", more)})
	}
	details := &metav1.StatusDetails{Group: v1alpha2.GroupVersion.Group, Kind: kind, Name: name}
	lines := make([]string, 0, len(shown))
	for _, fault := range shown {
		lines = append(lines, fault.String())
		details.Causes = append(details.Causes, metav1.StatusCause{
			Type: metav1.CauseTypeFieldValueInvalid, Field: fault.Field(), Message: fault.Message(),
		})
	}
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusUnprocessableEntity,
		Reason:  metav1.StatusReasonInvalid,
		Message: fmt.Sprintf("%s %q is invalid:\n* %s", kind, name, strings.Join(lines, "\n* ")),
		Details: details,
	}}}
}

func warnings(verdict validation.Verdict) []string {
	var lines []string
	tolerated, more := listed(verdict.Tolerated)
	for _, fault := range tolerated {
		fault.Value = nil // it is stored already, and the API server cuts long warnings short
		lines = append(lines, fault.String()+" (accepted because it is already stored)")
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more (accepted because they are already stored)", more))
	}
	warned, more := listed(verdict.Warnings)
	for _, fault := range warned {
		lines = append(lines, fault.String())
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more warnings", more))
	}
	return lines
}
