package config

import (
	"fmt"
	"math"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// GracePeriodTooShort finds a period in which the server could not hand over and shut down.
func GracePeriodTooShort(setup *Setup, faults *fault.List) {
	if setup.Spec.TerminationGracePeriodSeconds == nil {
		return
	}
	period, timers := *setup.Spec.TerminationGracePeriodSeconds, setup.Spec.Config.StopTimers()
	require := func(need int64, directive, sum, otherFix string) {
		if period >= need {
			return
		}
		faults.Append(fault.Fault{
			Path: "spec.terminationGracePeriodSeconds", Value: period,
			Detail: fmt.Sprintf("must be at least %d = %s; raise it to %d, %sor remove the field to have it derived",
				need, sum, timers.Need(), otherFix),
			Identity: directive, Excess: need - period,
		})
	}
	const lower = "lower the timeout, "
	if setup.Mode == agent.ModeReplication {
		timers.FailoverMillis = v1alpha2.DefaultFailoverTimeoutMillis // In a Valkey the agent hands over, and no directive sets its timeout.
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
}

var timeoutForms = map[string]struct {
	minimum       int64
	unit, example string
}{
	v1alpha2.DirectiveFailoverTimeout: {1, "milliseconds", "5000"},
	v1alpha2.DirectiveShutdownTimeout: {0, "seconds", "10"},
}

// UnparsableTimeouts checks the two directives from which the grace period is derived.
func UnparsableTimeouts(setup *Setup, faults *fault.List) {
	for _, entry := range setup.config {
		form, isTimeout := timeoutForms[entry.name]
		if !isTimeout || entry.class == entryOwned {
			continue
		}
		value := setup.Spec.Config[entry.written]
		if _, ok := v1alpha2.ParseTimeout(value, form.minimum); !ok {
			text, _ := value.Text()
			faults.Add(Path(entry.written), text,
				"must be a whole number of %s from %d to %d, with no unit, sign, space or leading zero, such as %s",
				form.unit, form.minimum, math.MaxInt32, form.example)
		}
	}
}
