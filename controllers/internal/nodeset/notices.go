package nodeset

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
)

// summarizeMembers reports what a person should know of the members, and that leaves the set Ready.
func (p *Pass) summarizeMembers() {
	var filling, killed, old, deferred []string
	var used int64
	for _, m := range p.Members {
		name := m.Node.Name
		if m.Server != nil && m.Server.Primary {
			used = max(used, m.Server.Health.DataMemory)
		}
		if m.Server != nil && m.Server.Health.VolumeFilling() {
			filling = append(filling, fmt.Sprintf("%s (%d%%)", name, m.Server.Health.VolumePercent))
		}
		if at, found := podstate.OOMKilled(m.Pod); found {
			killed = append(killed, name+" at "+at)
		}
		if podstate.RollAdvisable(m.Pod) {
			old = append(old, name)
		}
		if meta.IsStatusConditionTrue(m.Node.Status.Conditions, v1alpha2.ConditionDefaultsDeferred) {
			deferred = append(deferred, name)
		}
	}
	if p.Plan.Served {
		p.status.UsedMemory = owned.Approximate(p.status.UsedMemory, used)
	}
	for kind, names := range map[string][]string{
		v1alpha2.ConditionVolumeFilling: filling, v1alpha2.ConditionOOMKilled: killed,
		v1alpha2.ConditionRollAdvisable: old, v1alpha2.ConditionDefaultsDeferred: deferred,
	} {
		owned.SetNotice(&p.status.Conditions, p.Set.GetGeneration(), kind, names)
	}
}

// SidecarFailing reports a member whose server is ready while another container keeps its pod from being so.
// A Service then publishes unready pods too, since it would otherwise drop a server that works.
func (p *Pass) SidecarFailing(among func(*Member) bool) bool {
	return slices.ContainsFunc(p.Members, func(m *Member) bool { return among(m) && podstate.OnlySidecarFails(m.Pod) })
}

// backupFault is what keeps the archiver from its work, as its reconciler has recorded that; zero if nothing does.
func backupFault(status *v1alpha2.BackupStatus) plan.Problem {
	if status == nil || backup.Reason(status.Reason).Waits() {
		return plan.Problem{}
	}
	return plan.Problem{Reason: status.Reason, Message: status.Message}
}

// summarizeBackup leaves the set Ready, since its clients are served.
func (p *Pass) summarizeBackup() {
	if fault := backupFault(p.status.Backup); fault.Reason != "" {
		p.SetCondition(v1alpha2.ConditionBackupFailing, true, fault.Reason, fault.Message)
	} else {
		meta.RemoveStatusCondition(&p.status.Conditions, v1alpha2.ConditionBackupFailing)
	}
}
