package validation

import (
	"fmt"
	"math"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func gracePeriodTooShort(setup *serverSetup) []Fault {
	if setup.spec.TerminationGracePeriodSeconds == nil {
		return nil
	}
	period, timers := *setup.spec.TerminationGracePeriodSeconds, setup.spec.Config.StopTimers()
	if setup.replicated {
		timers.FailoverMillis = v1alpha2.DefaultFailoverTimeoutMillis // its agent's, which no directive sets
	}
	var faults []Fault
	require := func(need int64, directive, sum, otherFix string) {
		if period >= need {
			return
		}
		faults = append(faults, Fault{
			Path: "spec.terminationGracePeriodSeconds", Value: period,
			Detail: fmt.Sprintf("must be at least %d = %s; raise it to %d, %sor remove the field to have it derived",
				need, sum, timers.Need(), otherFix),
			identity: directive, excess: need - period,
		})
	}
	const lower = "lower the timeout, "
	if setup.replicated {
		require(timers.FailoverNeed(), v1alpha2.DirectiveFailoverTimeout, fmt.Sprintf("%d s to hand over to a replica + %d",
			timers.FailoverNeed()-v1alpha2.FailoverMarginSeconds, v1alpha2.FailoverMarginSeconds), "")
	} else {
		require(timers.FailoverNeed(), v1alpha2.DirectiveFailoverTimeout, fmt.Sprintf("ceil(%s %d ms / 1000) + %d",
			v1alpha2.DirectiveFailoverTimeout, timers.FailoverMillis, v1alpha2.FailoverMarginSeconds), lower)
	}
	if timers.ShutdownSeconds != nil {
		require(timers.ShutdownNeed(), v1alpha2.DirectiveShutdownTimeout, fmt.Sprintf("%s %d s + %d",
			v1alpha2.DirectiveShutdownTimeout, *timers.ShutdownSeconds, v1alpha2.ShutdownMarginSeconds), lower)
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

func unparsableTimeouts(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.config {
		form, isTimeout := timeoutForms[entry.name]
		if !isTimeout || entry.class == entryOwned {
			continue
		}
		value := setup.spec.Config[entry.written]
		if _, ok := v1alpha2.ParseTimeout(value, form.minimum); !ok {
			text, _ := value.Text()
			faults = append(faults, Fault{Path: configPath(entry.written), Value: text, Detail: fmt.Sprintf(
				"must be a whole number of %s from %d to %d, with no unit, sign, space or leading zero, such as %s",
				form.unit, form.minimum, math.MaxInt32, form.example)})
		}
	}
	return faults
}
