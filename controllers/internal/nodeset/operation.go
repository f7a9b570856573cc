package nodeset

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
)

// operation is one stretch of not being Ready. began is zero if its start was not seen.
type operation struct {
	began time.Time
	seen  []metrics.Operation
}

var operationOf = map[string]metrics.Operation{
	plan.ReasonRolling:           metrics.OperationRoll,
	plan.ReasonCreatingNodes:     metrics.OperationScale,
	cluster.ReasonMigratingSlots: metrics.OperationScale,
	plan.ReasonRemovingNodes:     metrics.OperationScale,
	plan.ReasonSwitchingOver:     metrics.OperationSwitchover,
	plan.ReasonResizing:          metrics.OperationReconfigure,
	reasonApplying:               metrics.OperationReconfigure,
}

// precedence names an operation by its cause: a roll may add a replica, and nearly everything applies settings.
var precedence = []metrics.Operation{
	metrics.OperationForm, metrics.OperationRoll, metrics.OperationScale, metrics.OperationRecover,
	metrics.OperationSwitchover, metrics.OperationReconfigure,
}

// timeOperation follows each stored change of the status, and records how long it took to get back to Ready.
func (p *Pass) timeOperation(before v1alpha2.Summary) {
	op := &p.notes.operation
	switch {
	case before.ObservedGeneration < 1 && before.State == v1alpha2.StateInitializing:
		*op = operation{began: p.Set.GetCreationTimestamp().Time, seen: []metrics.Operation{metrics.OperationForm}}
	case before.State == v1alpha2.StateReady:
		*op = operation{began: time.Now()}
	}
	if p.status.State != v1alpha2.StateReady {
		kind := operationOf[p.status.Reason]
		if p.status.State == v1alpha2.StateDegraded {
			kind = metrics.OperationRecover
		}
		if !slices.Contains(op.seen, kind) {
			op.seen = append(op.seen, kind)
		}
		return
	}
	if !op.began.IsZero() && len(op.seen) > 0 {
		kind := metrics.OperationRecover // such as a replica's pod that was deleted
		if i := slices.IndexFunc(precedence, func(o metrics.Operation) bool { return slices.Contains(op.seen, o) }); i >= 0 {
			kind = precedence[i]
		}
		metrics.ObserveOperation(p.Set, kind, time.Since(op.began))
	}
	*op = operation{}
}
