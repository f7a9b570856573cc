package validation

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// recreate is the way out of every setting that cannot change.
const recreate = "create a second object with the wanted setting, copy the data, then move the clients (with no data to keep, delete this one and its claims, and apply again)"

func workloadType(spec *v1alpha2.ServerSpec) v1alpha2.WorkloadType {
	return cmp.Or(spec.WorkloadType, v1alpha2.WorkloadStatefulSet)
}

func persistenceOnDeployment(spec *v1alpha2.ServerSpec) []Fault {
	if spec.Persistence == nil || workloadType(spec) != v1alpha2.WorkloadDeployment {
		return nil
	}
	return []Fault{{Path: "spec.workloadType", Value: spec.WorkloadType,
		Detail: "cannot be combined with spec.persistence; use StatefulSet, or remove spec.persistence"}}
}

func workloadTypeChanged(before, after *v1alpha2.ServerSpec) []Fault {
	if workloadType(before) == workloadType(after) {
		return nil
	}
	return []Fault{{Path: "spec.workloadType", Value: workloadType(after),
		Detail: fmt.Sprintf("cannot be changed; keep %s, or %s", workloadType(before), recreate)}}
}

func persistenceToggled(before, after *v1alpha2.ServerSpec) []Fault {
	switch {
	case before.Persistence == nil && after.Persistence != nil:
		return []Fault{{Path: "spec.persistence", Value: after.Persistence, Detail: "cannot be added after creation; " + recreate}}
	case before.Persistence != nil && after.Persistence == nil:
		return []Fault{{Path: "spec.persistence", Detail: "cannot be removed after creation; put it back, or " + recreate}}
	}
	return nil
}

func invalidVolumeSize(spec *v1alpha2.ServerSpec) []Fault {
	if spec.Persistence == nil || spec.Persistence.Size.Sign() > 0 {
		return nil
	}
	return []Fault{{Path: "spec.persistence.size", Value: spec.Persistence.Size.String(), Detail: "must be above zero, such as 10Gi"}}
}

func storageClassChanged(before, after *workload) []Fault {
	if before.spec.Persistence == nil || after.spec.Persistence == nil {
		return nil
	}
	old, class := before.spec.Persistence.StorageClassName, after.spec.Persistence.StorageClassName
	if ptr.Equal(old, class) {
		return nil
	}
	// A class that no claim has taken, or that none could, never took effect.
	impossible := ptr.Deref(old, "") != "" && len(validation.IsDNS1123Subdomain(*old)) > 0
	if h := before.history(); impossible || h.noClaim() && h.noServer() {
		return nil
	}
	keep := "leave it unset"
	if old != nil {
		keep = fmt.Sprintf("keep %q", *old)
	}
	fault := Fault{Path: "spec.persistence.storageClassName", Detail: fmt.Sprintf("cannot be changed, set or unset once a claim exists; %s, or %s", keep, recreate)}
	if class != nil {
		fault.Value = *class
	}
	return []Fault{fault}
}

// volumeShrunk lets a size fall back as far as it never took effect.
func volumeShrunk(before, after *workload) []Fault {
	if before.spec.Persistence == nil || after.spec.Persistence == nil {
		return nil
	}
	floor, size := before.spec.Persistence.Size, after.spec.Persistence.Size
	if size.Cmp(floor) >= 0 {
		return nil
	}
	h := before.history()
	if h.VolumeSize != nil && h.VolumeSize.Cmp(floor) < 0 {
		floor = *h.VolumeSize
	}
	if h.noClaim() || size.Cmp(floor) >= 0 {
		return nil
	}
	return []Fault{{Path: "spec.persistence.size", Value: size.String(),
		Detail: fmt.Sprintf("a volume cannot shrink; set %s or more, or %s", floor.String(), recreate)}}
}
