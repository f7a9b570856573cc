package validation

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
)

const recreate = "create a second object with the wanted setting, copy the data, then move the clients"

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

func storageClassChanged(before, after *v1alpha2.ServerSpec) []Fault {
	if before.Persistence == nil || after.Persistence == nil {
		return nil
	}
	old, class := before.Persistence.StorageClassName, after.Persistence.StorageClassName
	if ptr.Equal(old, class) {
		return nil
	}
	keep := "leave it unset"
	if old != nil {
		keep = fmt.Sprintf("keep %q", *old)
	}
	fault := Fault{Path: "spec.persistence.storageClassName", Detail: fmt.Sprintf("cannot be changed, set or unset; %s, or %s", keep, recreate)}
	if class != nil {
		fault.Value = *class
	}
	return []Fault{fault}
}

func volumeShrunk(before, after *v1alpha2.ServerSpec) []Fault {
	if before.Persistence == nil || after.Persistence == nil || !less(after.Persistence.Size, before.Persistence.Size) {
		return nil
	}
	return []Fault{{Path: "spec.persistence.size", Value: after.Persistence.Size.String(),
		Detail: fmt.Sprintf("a volume cannot shrink; set %s or more", before.Persistence.Size.String())}}
}

// less compares roughly where that settles it, since Cmp writes out every digit of a value like 1e999999999.
func less(a, b resource.Quantity) bool {
	const exactUpTo = 1e30
	if x, y := a.AsApproximateFloat64(), b.AsApproximateFloat64(); !(max(x, -x, y, -y) <= exactUpTo) {
		return x < y
	}
	return a.Cmp(b) < 0
}
