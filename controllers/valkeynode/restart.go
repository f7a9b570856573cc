package valkeynode

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/topology"
)

// watchOwnServer does for a bare node what a set does for its members.
func (p *pass) watchOwnServer(ctx context.Context) (err error) {
	if p.set != nil {
		return nil
	}
	at, killed := podstate.OOMKilled(p.pod)
	p.setNotice(v1alpha2.ConditionOOMKilled, killed, " at "+at)
	p.setNotice(v1alpha2.ConditionRollAdvisable, podstate.RollAdvisable(p.pod), "")
	if p.server == nil {
		return nil
	}
	if p.health, err = p.server.Health(ctx); err != nil {
		// With its health unknown it must not restart, and nothing else depends on this.
		p.health.Stored = topology.StoredInProgress
		p.retryWithin(5 * time.Second)
		return nil //nolint:nilerr // the next pass asks again
	}
	p.status.UsedMemory = owned.Approximate(p.status.UsedMemory, p.health.DataMemory)
	p.setNotice(v1alpha2.ConditionVolumeFilling, p.health.VolumeFilling(), fmt.Sprintf(" (%d%%)", p.health.VolumePercent))
	started := time.Now().Add(-time.Duration(p.server.info.Int("uptime_in_seconds")+1) * time.Second)
	p.noteLoss(p.health.Behind, started)
	if failed := p.health.DiskError; failed != "" {
		p.serverFault = podstate.Cause{Reason: v1alpha2.ReasonDiskError, Message: fmt.Sprintf(
			"the server failed at %s; see its log, and raise persistence.size if its volume is full", failed)}
	}
	return nil
}

// noteLoss keeps DataLost until it is acknowledged, since a later start from a whole file does not bring the data back.
func (p *pass) noteLoss(startedBehind bool, started time.Time) {
	acknowledged, _ := time.Parse(time.RFC3339, p.node.Annotations[v1alpha2.AnnotationAcknowledgeLoss]) // any other text acknowledges nothing
	earlier := meta.FindStatusCondition(p.status.Conditions, v1alpha2.ConditionDataLost)
	p.setNotice(v1alpha2.ConditionDataLost,
		(startedBehind && acknowledged.Before(started)) || (earlier != nil && acknowledged.Before(earlier.LastTransitionTime.Truncate(time.Second))), "")
}

func (p *pass) setNotice(kind string, holds bool, detail string) {
	var servers []string
	if holds {
		servers = []string{p.node.Name + detail}
	}
	owned.SetNotice(&p.status.Conditions, p.node.Generation, kind, servers)
}

// awaitStorage holds back a bare node's restart until its data is safe on its volume, and reports whether it does.
func (p *pass) awaitStorage(ctx context.Context) bool {
	if p.set != nil || p.node.Spec.Persistence == nil || p.server == nil || p.pod.DeletionTimestamp != nil {
		return false
	}
	why := "the pod restarts once its data is on disk"
	switch p.health.Stored {
	case topology.StoredSafely:
		return false
	case topology.StoredStale:
		if err := p.server.Save(ctx); err != nil {
			why += ": " + err.Error()
		}
	case topology.StoredNoRoom, topology.StoredFailed:
		why += ", for which the volume seems to have no room; raise persistence.size"
	case topology.StoredInProgress:
	}
	p.setCondition(v1alpha2.ConditionWorkloadRollPending, true, v1alpha2.ReasonDataNotStored, why)
	p.retryWithin(time.Second)
	return true
}

func (p *pass) deletePod(ctx context.Context) error {
	if p.pod.DeletionTimestamp != nil {
		return nil
	}
	same := client.Preconditions{UID: &p.pod.UID}
	if p.differsOnlyInSize() {
		same.ResourceVersion = &p.pod.ResourceVersion // the cache may not show yet that it has been resized
	}
	options := []client.DeleteOption{same}
	if s := p.server; s != nil && p.node.Spec.Persistence != nil && !s.info.AppendOnly() && s.info.SaveTime() > 0 {
		// The snapshot at the stop is all that the volume will have, so the kubelet must not cut it short.
		options = append(options, client.GracePeriodSeconds(p.node.Spec.GracePeriodSeconds()+int64(3*s.info.SaveTime().Seconds())))
	}
	if err := p.Client.Delete(ctx, p.pod, options...); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.events.Eventf(p.node, p.pod, corev1.EventTypeNormal, "Restarting", "DeletePod", "Deleted pod %s to bring it to revision %s", p.pod.Name, p.rendered.Revision)
	return nil
}
