package backups

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

const backupPath, recoveryPath = "spec.backup", "spec.bootstrap.recovery"

// InvalidBackup finds a schedule, a retention or resources that could not be used.
func InvalidBackup(set *workload.Set, faults *fault.List) {
	spec := ptr.Deref(set.Spec.Backup, v1alpha2.Backup{})
	const form = `write minute, hour, day, month and weekday, as in "0 3 * * *"`
	if schedule, err := render.ParseSchedule(spec.Schedule); err != nil && spec.Schedule != "" {
		faults.Add(backupPath+".schedule", spec.Schedule, "%v; %s", err, form)
	} else if err == nil && schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		faults.Add(backupPath+".schedule", spec.Schedule, "names a day that no year has; %s", form)
	}
	if spec.Retention != "" && render.ParseRetention(spec.Retention) == 0 {
		faults.Add(backupPath+".retention", spec.Retention, "must be up to 9999 hours, days or weeks, such as 36h, 14d or 8w; remove it to keep everything")
	}
	podspec.Into(faults).Resources(backupPath+".resources", spec.Resources)
}

// OnlyOnRequest warns of storage that nothing writes to by itself.
func OnlyOnRequest(set *workload.Set, faults *fault.List) {
	if spec := set.Spec.Backup; spec != nil && spec.Schedule == "" && !ptr.Deref(spec.Continuous, false) {
		faults.Add(backupPath, nil, "has neither schedule nor continuous, so a backup is taken only when a ValkeyBackup asks; set one of them")
	}
}

// InvalidRecovery finds what could name no data.
func InvalidRecovery(set *workload.Set, faults *fault.List) {
	if set.Spec.Bootstrap == nil {
		return
	}
	spec := set.Spec.Bootstrap.Recovery
	if name, uid, qualified := strings.Cut(spec.Source, "/"); len(validation.IsDNS1123Subdomain(name)) > 0 || (qualified && len(validation.IsDNS1123Label(uid)) > 0) {
		faults.Add(recoveryPath+".source", spec.Source, "must be the name of the object that was backed up, or its status.backup.source; put the folder above it in storage.s3.prefix")
	}
	if spec.Backup != "" && len(validation.IsDNS1123Subdomain(strings.ToLower(spec.Backup))) > 0 {
		faults.Add(recoveryPath+".backup", spec.Backup, "must be a backup's name or its ID, with no path; kubectl valkey backups lists them")
	}
	if at, err := time.Parse(time.RFC3339, spec.TargetTime); spec.TargetTime != "" && (err != nil || at.Unix() <= 0) {
		faults.Add(recoveryPath+".targetTime", spec.TargetTime, `must be a time with its zone, such as "2026-03-01T09:30:00Z"`)
	}
	if spec.Backup != "" && spec.TargetTime != "" {
		faults.Add(recoveryPath+".backup", spec.Backup, "cannot be given with targetTime; keep one of the two")
	}
	podspec.Into(faults).Resources(recoveryPath+".resources", spec.Resources)
}

// BootstrapChanged lets the field go once it has done its work, and lets its pod's resources change before that.
func BootstrapChanged(before, after *workload.Workload, faults *fault.List) {
	if after.Set == nil {
		return
	}
	old, bootstrap := before.Set.Spec.Bootstrap.DeepCopy(), after.Set.Spec.Bootstrap
	if old != nil && bootstrap != nil {
		old.Recovery.Resources = bootstrap.Recovery.Resources
	}
	switch {
	case equality.Semantic.DeepEqual(old, bootstrap):
	case bootstrap != nil:
		faults.Add("spec.bootstrap", nil, "cannot be added or changed, since a recovery never runs over existing data; create a new object with it")
	case !meta.IsStatusConditionTrue(before.Status().Conditions, v1alpha2.ConditionRecovered):
		faults.Add("spec.bootstrap", nil, "cannot be removed before the recovery is complete, since clients would get a part of the data; wait, or delete the object")
	}
}

// InvalidTarget finds a name that no object can have. Whether one has it is never asked: GitOps applies in any order.
func InvalidTarget(object *conversion.Object, faults *fault.List) {
	name, _ := object.Get("spec.target.name").(string)
	podspec.Into(faults).ShortName("spec.target.name", "ValkeyCluster or Valkey", name)
}

// TargetChanged keeps an object's status true of its spec.
func TargetChanged(before, after *conversion.Object, faults *fault.List) {
	for _, path := range []string{"spec.target.kind", "spec.target.name"} {
		if now := after.Get(path); fault.JSON(now) != fault.JSON(before.Get(path)) {
			faults.Add(path, now, "cannot be changed; create another %s", after.Kind())
		}
	}
}
