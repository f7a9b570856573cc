package nodeset

import (
	"context"
	"fmt"
	"slices"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/backuppod"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
)

// The reasons of a condition Recovered that is true.
const (
	reasonDataLoaded = "DataLoaded"
	reasonDataFound  = "DataFound"
)

// Recover runs spec.bootstrap.recovery. The users stay off until a later pass reads from the stored status that it is complete.
func (p *Pass) Recover(ctx context.Context) error {
	if p.Paused() {
		return nil
	}
	if !render.Recovering(p.Set) {
		p.Note(backuppod.Remove(ctx, p.Writer, p.Set, render.RoleRecovery))
		return nil
	}
	if p.aclRevision == "" {
		return nil // EnsureOwned has said why there are no users
	}
	pod, err := render.RecoveryPod(p.Set, p.passwords, p.Image)
	if err == nil {
		err = backuppod.Ensure(ctx, p.Writer, p.secrets, p.Set, pod)
	}
	if err != nil {
		return err
	}
	settled := p.Plan.MayRecover && p.usersConfirmed(p.aclRevision)
	p.recordRecovery(backuppod.Ask(ctx, p.Client, p.Set, pod, backup.Request{Settled: settled, Generation: p.Set.GetGeneration()}), settled)
	return nil
}

func (p *Pass) recordRecovery(report backup.Report, settled bool) {
	finding, end := plan.Finding{Reason: plan.ReasonRecovering, Message: report.Summary}, report.Recovery.End
	switch problem := report.Problem; {
	case !end.IsZero() && report.FoundData:
		p.SetCondition(v1alpha2.ConditionRecovered, true, reasonDataFound, report.Summary)
		return
	case !end.IsZero():
		p.SetCondition(v1alpha2.ConditionRecovered, true, reasonDataLoaded, report.Summary)
		// The load began again after each of these.
		p.status.Losses = slices.DeleteFunc(p.status.Losses, func(loss v1alpha2.DataLoss) bool { return loss.Time.Unix() < end.Unix() })
		return
	case problem != nil && problem.Reason.Waits():
		finding.Message = problem.Message
	case problem != nil:
		finding = plan.Finding{Reason: string(problem.Reason), Message: problem.Message, Fault: true}
	case report.Recovery.Bytes > 0:
		finding.Message = fmt.Sprintf("%s: %d%%", report.Summary, report.Recovery.Percent)
	}
	p.SetCondition(v1alpha2.ConditionRecovered, false, finding.Reason, finding.Message)
	if finding.Fault && !report.Problem.Reason.Passing() {
		p.stalls = append(p.stalls, finding)
	} else if finding.Fault || settled {
		p.findings = append(p.findings, finding)
	}
}
