package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Operation is why an object was not Ready.
type Operation string

// The operations.
const (
	OperationForm        Operation = "form"
	OperationRoll        Operation = "roll"
	OperationScale       Operation = "scale"
	OperationReconfigure Operation = "reconfigure"
	OperationSwitchover  Operation = "switchover"
	OperationRecover     Operation = "recover"
)

var operations = newOperations()

// The histogram names no object: that would cost about a hundred series for each.
func newOperations() *prometheus.HistogramVec {
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "valkey_operator_operation_duration_seconds",
		Help:    "Time from an object's creation, or from its leaving Ready, until it was Ready.",
		Buckets: []float64{0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600},
	}, []string{"kind", "operation"})
	// A series that first appears at 1 shows no increase.
	for _, kind := range []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkey} {
		for _, operation := range []Operation{
			OperationForm, OperationRoll, OperationScale, OperationReconfigure, OperationSwitchover, OperationRecover,
		} {
			histogram.WithLabelValues(kind, string(operation))
		}
	}
	return histogram
}

// ObserveOperation records the time from set's creation, or from its leaving Ready, until it was Ready.
func ObserveOperation(set v1alpha2.NodeSet, operation Operation, took time.Duration) {
	// The start may come from the API server's clock, and a negative value would read as a counter reset.
	operations.WithLabelValues(set.KindName(), string(operation)).Observe(max(took, 0).Seconds())
}
