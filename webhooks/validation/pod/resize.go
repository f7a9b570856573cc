package pod

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// Resizes tells of an update that changes a set's pods with no restart.
func Resizes(before, after *workload.Workload, faults *fault.List) {
	if before.Whole == nil || after.Whole == nil || before.Whole.Revision == after.Whole.Revision || togglesVolumes(before, after) {
		return
	}
	if inPlace, _ := resizing(before, after); inPlace {
		faults.Add(restartCauses(before, after, topology.Position{})[0], nil,
			"this change resizes the pods in place; a pod restarts only if Kubernetes cannot resize it, as when its machine has no room")
	}
}

// resizing reports whether a set's pods take the update in place. If their amounts change and they do not, it says why.
func resizing(before, after *workload.Workload) (inPlace bool, obstacle string) {
	if after.Set == nil || !reflect.DeepEqual(before.Set.Spec.Scheduling, after.Set.Spec.Scheduling) {
		return false, ""
	}
	old, size := before.Whole.Size(), after.Whole.Size()
	if old.Base != size.Base && equality.Semantic.DeepEqual(old.Amounts, size.Amounts) {
		return false, ""
	}
	if meta.IsStatusConditionTrue(before.Status().Conditions, v1alpha2.ConditionRollAdvisable) {
		old.Base = ""
	}
	obstacle = size.Obstacle(workload.Type(after.Spec), old.Base, old.QoS)
	return obstacle == "", obstacle
}

// togglesVolumes reports an update that replaces a set's members, of which another rule warns.
func togglesVolumes(before, after *workload.Workload) bool {
	return after.Set != nil && (before.Spec.Persistence == nil) != (after.Spec.Persistence == nil)
}
