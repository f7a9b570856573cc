package nodeset

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
)

const (
	// maxLosses bounds the status of a cache that loses its data as a matter of course.
	maxLosses = 32
	// sameLoss is how long the planner may go on reporting one loss while it mends it.
	sameLoss = 15 * time.Second
)

// desiredBySpec is the part of Desired that depends on the spec alone. Rendering is most of a pass's work, so it is done once for each generation.
func (p *Pass) desiredBySpec() plan.Desired {
	if p.notes.desiredAt == p.Set.GetGeneration() {
		return p.notes.desired
	}
	desired := plan.Desired{
		Naming: render.Naming(p.Set), Paused: p.Paused(), Replicas: p.replicas(), Volumes: p.spec.Persistence != nil,
		GracePeriod: time.Duration(p.spec.GracePeriodSeconds()) * time.Second,
	}
	// A spec that cannot be rendered restarts nothing, and updateMembers reports it.
	if pod, err := render.NodePod(render.MemberNode(p.Set, render.Member{})); err == nil {
		desired.MaxMemory, desired.MinReplicas, desired.NodeTimeout = pod.RoomForData(), pod.MinReplicas(), pod.NodeTimeout()
	}
	if desired.Volumes {
		desired.VolumeSize = p.spec.Persistence.Size.Value()
	}
	p.notes.desired, p.notes.desiredAt = desired, p.Set.GetGeneration()
	return desired
}

// lostDuringChange reports a recorded loss from the time in which the set has been making its present change.
// A pause resets the condition, so the time since the last pod was rolled counts too.
func (p *Pass) lostDuringChange() bool {
	var lastRolled time.Time
	for _, m := range p.Members {
		if m.Pod != nil && podstate.Revision(m.Pod) == m.revision && m.Pod.CreationTimestamp.After(lastRolled) {
			lastRolled = m.Pod.CreationTimestamp.Time
		}
	}
	progressing := meta.FindStatusCondition(p.status.Conditions, v1alpha2.ConditionProgressing)
	changing := progressing != nil && progressing.Status == metav1.ConditionTrue
	return slices.ContainsFunc(p.status.Losses, func(loss v1alpha2.DataLoss) bool {
		return (changing && loss.Time.After(progressing.LastTransitionTime.Time)) || (!lastRolled.IsZero() && !loss.Time.Time.Before(lastRolled))
	})
}

// Desired is what the spec and the annotations ask of the planner.
func (p *Pass) Desired() plan.Desired {
	desired := p.desiredBySpec()
	desired.LossUnacknowledged, desired.Recovering = p.lostDuringChange(), render.Recovering(p.Set)
	request, asked := p.Set.GetAnnotations()[v1alpha2.AnnotationFailover]
	if answered := p.status.FailoverRequest; asked && (answered == nil || answered.Value != request) {
		desired.Request = &plan.Request{Member: v1alpha2.FailoverTarget(request), Token: request}
	}
	return desired
}

// Record takes the plan that the pass will follow, and puts its answer and its losses in the status.
func (p *Pass) Record(next *plan.Plan) {
	p.Plan = next
	if request, asked := p.Set.GetAnnotations()[v1alpha2.AnnotationFailover]; !asked {
		p.status.FailoverRequest = nil
	} else if next.Answer != nil {
		p.status.FailoverRequest = &v1alpha2.FailoverRequestStatus{Value: request, Refusal: owned.Brief(next.Answer.Refusal)}
	}
	p.recordLosses(next.Losses)
}

func (p *Pass) recordLosses(losses []plan.Loss) {
	for _, loss := range losses {
		record := v1alpha2.DataLoss{Shard: int32(loss.Shard), Slots: loss.Slots.String(), Time: metav1.Now().Rfc3339Copy()}
		if !slices.ContainsFunc(p.status.Losses, func(known v1alpha2.DataLoss) bool {
			return known.Shard == record.Shard && known.Slots == record.Slots && time.Since(known.Time.Time) < sameLoss
		}) {
			p.status.Losses = append(p.status.Losses, record)
		}
	}
	p.status.Losses = p.status.Losses[max(0, len(p.status.Losses)-maxLosses):]
	// A time in the future would hide losses that have not happened yet, so a new one is always shown once.
	if until, err := time.Parse(time.RFC3339, p.Set.GetAnnotations()[v1alpha2.AnnotationAcknowledgeLoss]); err == nil {
		p.status.Losses = slices.DeleteFunc(p.status.Losses, func(loss v1alpha2.DataLoss) bool {
			return !loss.Time.After(until) && slices.Contains(p.stored.Summary().Losses, loss)
		})
	}
}
