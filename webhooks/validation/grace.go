package validation

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func gracePeriodTooShort(spec *v1alpha2.ServerSpec) []Fault {
	if spec.TerminationGracePeriodSeconds == nil {
		return nil
	}
	period, timers := *spec.TerminationGracePeriodSeconds, spec.Config.StopTimers()
	var faults []Fault
	require := func(need int64, directive, sum string) {
		if period >= need {
			return
		}
		faults = append(faults, Fault{
			Path: "spec.terminationGracePeriodSeconds", Value: period,
			Detail: fmt.Sprintf("must be at least %d = %s; raise it to %d, lower the timeout, or remove the field to have it derived",
				need, sum, timers.Need()),
			identity: directive, excess: need - period,
		})
	}
	require(timers.FailoverNeed(), v1alpha2.DirectiveFailoverTimeout, fmt.Sprintf("ceil(%s %d ms / 1000) + %d",
		v1alpha2.DirectiveFailoverTimeout, timers.FailoverMillis, v1alpha2.FailoverMarginSeconds))
	if timers.ShutdownSeconds != nil {
		require(timers.ShutdownNeed(), v1alpha2.DirectiveShutdownTimeout, fmt.Sprintf("%s %d s + %d",
			v1alpha2.DirectiveShutdownTimeout, *timers.ShutdownSeconds, v1alpha2.ShutdownMarginSeconds))
	}
	return faults
}

var timeoutForms = map[string]struct {
	minimum       int64
	unit, example string
}{
	v1alpha2.DirectiveFailoverTimeout: {1, "milliseconds", "5000"},
	v1alpha2.DirectiveShutdownTimeout: {0, "seconds", "10"},
}

func unparsableTimeouts(spec *v1alpha2.ServerSpec) []Fault {
	var faults []Fault
	for _, name := range slices.Sorted(maps.Keys(spec.Config)) {
		form, isTimeout := timeoutForms[strings.ToLower(name)]
		text, isText := spec.Config[name].Text() // configTypes reports the others
		if !isTimeout || !isText {
			continue
		}
		if _, ok := v1alpha2.ParseTimeout(spec.Config[name], form.minimum); !ok {
			faults = append(faults, Fault{Path: configPath(name), Value: text, Detail: fmt.Sprintf(
				"must be a whole number of %s from %d to %d, with no unit, sign, space or leading zero, such as %s",
				form.unit, form.minimum, math.MaxInt32, form.example)})
		}
	}
	return faults
}
