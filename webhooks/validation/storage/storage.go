// Package storage judges the volume and the workload type.
package storage

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// PersistenceOnDeployment refuses a volume on a Deployment.
func PersistenceOnDeployment(spec *v1alpha2.ServerSpec, faults *fault.List) {
	if spec.Persistence != nil && workload.Type(spec) == v1alpha2.WorkloadDeployment {
		faults.Add("spec.workloadType", spec.WorkloadType,
			"cannot be combined with spec.persistence; use StatefulSet, or remove spec.persistence")
	}
}

// WorkloadTypeChanged refuses a change between StatefulSet and Deployment.
func WorkloadTypeChanged(before, after *v1alpha2.ServerSpec, faults *fault.List) {
	if workload.Type(before) != workload.Type(after) {
		faults.Add("spec.workloadType", workload.Type(after),
			"cannot be changed; keep %s, or %s", workload.Type(before), fault.Recreate)
	}
}

// PersistenceToggled refuses adding or removing a node's volume, since it has no other copy to fill the next one from.
func PersistenceToggled(before, after *v1alpha2.ValkeyNode, faults *fault.List) {
	switch {
	case before.Spec.Persistence == nil && after.Spec.Persistence != nil:
		faults.Add("spec.persistence", after.Spec.Persistence, "cannot be added after creation; %s", fault.Recreate)
	case before.Spec.Persistence != nil && after.Spec.Persistence == nil:
		faults.Add("spec.persistence", nil, "cannot be removed after creation; put it back, or %s", fault.Recreate)
	}
}

// InvalidVolumeSize finds a size that can only be a slip, such as one with no unit.
func InvalidVolumeSize(spec *v1alpha2.ServerSpec, faults *fault.List) {
	const least = 1 << 20
	if spec.Persistence != nil && spec.Persistence.Size.CmpInt64(least) < 0 {
		faults.Add("spec.persistence.size", spec.Persistence.Size.String(), "must be at least 1Mi, and a number alone counts bytes; write a size such as 10Gi")
	}
}

// ClassChanged refuses another class for a node once a claim may exist.
func ClassChanged(before, after *workload.Workload, faults *fault.List) {
	if after.Node == nil || before.Spec.Persistence == nil || after.Spec.Persistence == nil {
		return
	}
	old, class := before.Spec.Persistence.StorageClassName, after.Spec.Persistence.StorageClassName
	if ptr.Equal(old, class) {
		return
	}
	// A class that no claim has taken, or that none could, never took effect.
	impossible := ptr.Deref(old, "") != "" && len(validation.IsDNS1123Subdomain(*old)) > 0
	if h := before.Status(); impossible || h.NoClaim() && h.NoServer() {
		return
	}
	keep := "leave it unset"
	if old != nil {
		keep = fmt.Sprintf("keep %q", *old)
	}
	f := fault.Fault{Path: "spec.persistence.storageClassName", Detail: fmt.Sprintf("cannot be changed, set or unset once a claim exists; %s, or %s", keep, fault.Recreate)}
	if class != nil {
		f.Value = *class
	}
	faults.Append(f)
}

// VolumeShrunk refuses a smaller size for a node. A growth that the claims never made can be taken back, down to the size in the status.
func VolumeShrunk(before, after *workload.Workload, faults *fault.List) {
	if after.Node == nil || before.Spec.Persistence == nil || after.Spec.Persistence == nil {
		return
	}
	floor, size := before.Spec.Persistence.Size, after.Spec.Persistence.Size
	h := before.Status()
	if h.VolumeSize != nil && h.VolumeSize.Cmp(floor) < 0 {
		floor = *h.VolumeSize
	}
	if h.NoClaim() || size.Cmp(floor) >= 0 {
		return
	}
	faults.Add("spec.persistence.size", size.String(),
		"a volume cannot shrink; set %s or more, or %s", floor.String(), fault.Recreate)
}
