package valkeyimport

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
)

// The reasons that no problem gives.
const (
	reasonChecking    = "Checking"
	reasonFollowing   = "Following"
	reasonCuttingOver = "CuttingOver"
)

// record stores what follows from a report. set is nil for an import that has no importer.
func (r *reconciler) record(ctx context.Context, i *v1alpha2.ValkeyImport, set v1alpha2.NodeSet, report backup.Report) error {
	stored := i.Status.DeepCopy()
	if state := stored.State; state != v1alpha2.ImportComplete && state != v1alpha2.ImportFailed {
		moveOn(&i.Status, set != nil && !closed(set), report)
		recordCutOver(i, report.Import)
		describe(i, report)
	}
	if setConditions(i, report); equality.Semantic.DeepEqual(&i.Status, stored) {
		return nil
	}
	err := r.imports.ApplyStatus(ctx, i, &i.Status)
	if i.Status.State == v1alpha2.ImportComplete || i.DeletionTimestamp != nil {
		r.imports.Forget(client.ObjectKeyFromObject(i))
	}
	return client.IgnoreNotFound(err)
}

// moveOn changes the state. open means that the target's servers take applications' writes.
func moveOn(status *v1alpha2.ValkeyImportStatus, open bool, report backup.Report) {
	progress, now := report.Import, new(metav1.Now().Rfc3339Copy())
	switch problem := ptr.Deref(report.Problem, backup.Problem{}); {
	case status.State == v1alpha2.ImportOpening:
		if progress.Released && open {
			status.State, status.CompletionTime = v1alpha2.ImportComplete, now
		}
		return
	case progress.Compared:
		status.State, status.Undo = v1alpha2.ImportOpening, progress.Undo
		status.UnstoppedReplicas = progress.Unstopped
	// The data is someone else's, so the target must not stay closed. And it must never be taken later, when it happens to be empty.
	case problem.Reason == backup.ReasonTargetNotEmpty:
		status.State, status.StartTime = v1alpha2.ImportFailed, nil
	case problem.Reason == backup.ReasonDataRefused && status.StartTime != nil:
		status.State = v1alpha2.ImportFailed
	case status.StartTime == nil:
		if status.State = v1alpha2.ImportPending; progress.Checked {
			status.State, status.StartTime = v1alpha2.ImportCopying, now
		}
	case !report.Started:
		return
	case progress.Copied:
		status.State = v1alpha2.ImportCopied
	default:
		status.State = v1alpha2.ImportCopying
	}
	status.Keys, status.Bytes, status.LagBytes, status.LagSeconds = progress.Keys, progress.Bytes, nil, nil
	if status.State == v1alpha2.ImportCopied && progress.ReplicationRefusal == "" && report.Problem == nil {
		status.LagBytes, status.LagSeconds = &progress.LagBytes, new(int64(progress.Lag/time.Second))
	}
}

// recordCutOver keeps a failure until another cut-over is asked for.
func recordCutOver(i *v1alpha2.ValkeyImport, progress backup.ImportProgress) {
	if problem := progress.CutOverProblem; problem != nil && progress.CutOverGeneration == i.Generation && !i.Status.State.CutOver() {
		owned.SetCondition(&i.Status.Conditions, i.Generation, v1alpha2.ConditionCutOverFailed, true, string(problem.Reason),
			problem.Message+"; to try again, set spec.cutOver to false and then to true")
	} else if cuttingOver(i) || i.Status.State.CutOver() {
		meta.RemoveStatusCondition(&i.Status.Conditions, v1alpha2.ConditionCutOverFailed)
	}
}

// describe gives the reason and the message.
func describe(i *v1alpha2.ValkeyImport, report backup.Report) {
	status, progress := &i.Status, report.Import
	reason, message := string(status.State), report.Summary
	switch problem := report.Problem; {
	case status.State == v1alpha2.ImportComplete && status.Undo == "":
		message = "the target takes writes; the source was not changed, so keep applications away from it"
	case status.State == v1alpha2.ImportComplete:
		message = "the target takes writes, and the source refuses them until it restarts; to undo that, " + status.Undo
		if len(status.UnstoppedReplicas) > 0 {
			message = "shut down the source's replicas in status.unstoppedReplicas, which did not answer; " + message
		}
	case problem != nil && status.State == v1alpha2.ImportFailed && status.StartTime != nil:
		reason, message = string(problem.Reason), problem.Message+"; the target refuses writes until you delete this ValkeyImport"
	case problem != nil:
		reason, message = string(problem.Reason), problem.Message
	case status.State == v1alpha2.ImportOpening:
		message = "the two sides are compared; waiting for the target's servers to take writes"
	case status.State == v1alpha2.ImportPending:
		reason, message = reasonChecking, "checking the source and the target"
	case status.State == v1alpha2.ImportCopied && cuttingOver(i):
		reason, message = reasonCuttingOver, "cutting over once the target is Ready and has caught up"
	case ptr.Deref(i.Spec.CutOver, false) && !cuttingOver(i):
		failed := meta.FindStatusCondition(status.Conditions, v1alpha2.ConditionCutOverFailed)
		reason, message = failed.Type, failed.Message
	case progress.ReplicationRefusal != "":
		reason, message = v1alpha2.ReasonStopWritesFirst, fmt.Sprintf("%s; stop all writes to it first, and then set spec.cutOver, which copies it again if it has changed; "+
			"to follow it live, give the user +@admin if you can, since it refuses %s", message, progress.ReplicationRefusal)
	case status.State == v1alpha2.ImportCopied:
		reason = reasonFollowing
	}
	if progress.ModuleData {
		message += "; what a module stores outside any key, such as an index, must be made again"
	}
	status.Reason, status.Message = reason, owned.Brief(message)
}

// setConditions makes an import Ready that has done all that its spec asks for.
func setConditions(i *v1alpha2.ValkeyImport, report backup.Report) {
	status, wanted := &i.Status, ptr.Deref(i.Spec.CutOver, false)
	status.ObservedGeneration = i.Generation
	set := func(kind string, holds bool) {
		owned.SetCondition(&status.Conditions, i.Generation, kind, holds, status.Reason, status.Message)
	}
	complete, failed := status.State == v1alpha2.ImportComplete, status.State == v1alpha2.ImportFailed
	inSync := status.State.CutOver() || (status.State == v1alpha2.ImportCopied && report.Import.InSync)
	set(v1alpha2.ConditionInSync, inSync)
	set(v1alpha2.ConditionComplete, complete)
	set(v1alpha2.ConditionFailed, failed)
	set(v1alpha2.ConditionReady, complete || (inSync && !wanted))
	problem := report.Problem
	needsPerson := problem != nil && !problem.Reason.Passing() && problem.Reason != reasonTargetMissing && problem.Reason != reasonTargetBusy
	owned.SetProgress(&status.Conditions, failed || (!complete && (needsPerson || (wanted && !cuttingOver(i)))))
}
