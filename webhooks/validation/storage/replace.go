package storage

import (
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// replacedBy is the field for whose sake a set's members are replaced; empty if they are not.
func replacedBy(before, after *workload.Workload) (path string) {
	old, next := before.Spec.Persistence, after.Spec.Persistence
	switch {
	case after.Set == nil || (old == nil && next == nil):
		return ""
	case old == nil || next == nil:
		return "spec.persistence"
	}
	switch status := before.Status(); {
	case status.NoClaim():
	case next.StorageClassName != nil && !ptr.Equal(old.StorageClassName, next.StorageClassName):
		return "spec.persistence.storageClassName"
	// A growth that no claim has made is simply taken back.
	case next.Size.Cmp(old.Size) < 0 && next.Size.Cmp(ptr.Deref(status.VolumeSize, old.Size)) < 0:
		return "spec.persistence.size"
	}
	return ""
}

// VolumeBelowData refuses new volumes that are too small for the data that the status shows.
func VolumeBelowData(before, after *workload.Workload, faults *fault.List) {
	if after.Spec.Persistence == nil || replacedBy(before, after) == "" {
		return
	}
	if used, size := before.Status().UsedMemory, after.Spec.Persistence.Size; used != nil && size.CmpInt64(plan.CopiesOnVolume*used.Value()) < 0 {
		faults.Add("spec.persistence.size", size.String(),
			"a server holds %s, and a volume must hold that twice; set about %dMi, or first remove data", used, 2*plan.CopiesOnVolume*used.Value()>>20)
	}
}

// VolumesReplaced warns of a change that replaces every member of a set.
func VolumesReplaced(before, after *workload.Workload, faults *fault.List) {
	path := replacedBy(before, after)
	if path == "" {
		return
	}
	outcome := "and deletes their present claims"
	switch {
	case before.Spec.Persistence == nil:
		outcome = "and gives each a volume"
	case after.Spec.Persistence == nil:
		outcome = "and the data then lasts only as long as some pod holds a copy"
	}
	faults.Add(path, nil, "this change replaces the pods one copy at a time, %s", outcome)
}
