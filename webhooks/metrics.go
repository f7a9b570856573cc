package webhooks

import (
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"valkey.io/valkey-operator/webhooks/validation"
)

var refusals = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "valkey_operator_admission_refusals_total",
	Help: "Writes that the validating webhooks refused, dry runs included, counted once for each rule that they broke.",
}, []string{"rule"})

func init() {
	// A series that first appears at 1 shows no increase.
	for _, rule := range validation.Rules() {
		if !rule.Warning {
			refusals.WithLabelValues(rule.Name)
		}
	}
	metrics.Registry.MustRegister(refusals)
}

func countRefusal(faults []validation.Fault) {
	counted := map[string]bool{}
	for _, fault := range faults {
		if !counted[fault.Rule] {
			counted[fault.Rule] = true
			refusals.WithLabelValues(fault.Rule).Inc()
		}
	}
}
