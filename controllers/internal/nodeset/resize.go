package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
)

// +kubebuilder:rbac:groups="",resources=pods/resize,verbs=patch

const (
	// resizePatience is how long a resize may take before the pod is restarted instead.
	resizePatience = 30 * time.Second
	// residentPercent is the most of a lower limit that a server may fill already. Freed memory can stay resident until a restart.
	residentPercent = 85
)

// resizeTarget is what an outdated pod would be resized to.
type resizeTarget struct {
	render.Size
	maxMemory int64
}

// resizeAttempt is one try at giving a pod a revision in place. An operator that has lost it tries again.
type resizeAttempt struct {
	pod      types.UID
	revision string
	began    time.Time
	refusal  string
}

// attemptOn returns the attempt for the member's present pod and revision; nil if there is none.
func (p *Pass) attemptOn(m *Member) *resizeAttempt {
	stored, _ := p.notes.resizes.Load(m.Node.Name)
	if attempt, ok := stored.(*resizeAttempt); ok && attempt.pod == m.Pod.UID && attempt.revision == m.revision {
		return attempt
	}
	return nil
}

// beginAttempt returns that attempt, or a new one.
func (p *Pass) beginAttempt(m *Member) *resizeAttempt {
	attempt := cmp.Or(p.attemptOn(m), &resizeAttempt{pod: m.Pod.UID, revision: m.revision, began: time.Now()})
	p.notes.resizes.Store(m.Node.Name, attempt)
	return attempt
}

// resizeState says how far an outdated member is in being resized, or else why its new amounts take a restart.
func (p *Pass) resizeState(m *Member) (state plan.ResizeState, obstacle string) {
	pod, target := m.Pod, m.resize
	if target == nil || podstate.ServerDown(pod) || podstate.NeverServed(pod) {
		return plan.ResizeNone, "" // a restart costs it nothing, and ends a back-off
	}
	asked := podstate.AsksFor(pod, target.Size)
	if obstacle := target.Obstacle(m.Node.Spec.WorkloadType, pod.Annotations[render.AnnotationResizeBase], pod.Status.QOSClass); obstacle != "" {
		if asked {
			return plan.ResizeNone, "" // its amounts are not what changes
		}
		return plan.ResizeNone, obstacle
	}
	attempt, asked := p.attemptOn(m), asked && podstate.Resizing(pod)
	if asked && podstate.Has(pod, target.Size) {
		return plan.ResizeApplied, ""
	} else if asked {
		attempt = p.beginAttempt(m)
		// Kept, since a later word from the kubelet must not call off the roll halfway.
		attempt.refusal = cmp.Or(attempt.refusal, podstate.ResizePending(pod))
	}
	switch {
	case attempt != nil && attempt.refusal != "":
		return plan.ResizeNone, attempt.refusal
	case attempt != nil && time.Since(attempt.began) > resizePatience:
		return plan.ResizeNone, cmp.Or(podstate.ResizeError(pod), "the resize did not end within "+resizePatience.String())
	case asked:
		return plan.ResizeInProgress, ""
	}
	return plan.ResizeDue, ""
}

// resize marks the pod, which has the node's reconciler keep to the lower budget. Each update of a pod
// costs a second of the kubelet's, so the mark comes first only where the limit falls.
func (p *Pass) resize(ctx context.Context, m *Member) error {
	attempt := p.beginAttempt(m)
	limits := m.resize.Amounts[render.ServerContainer].Limits
	lowers := limits.Memory().Value() < podstate.MemoryLimit(m.Pod) && !limits.Memory().IsZero()
	if lowers && m.Server == nil {
		return nil
	} else if lowers {
		info, err := m.Conn.Info(ctx, "memory")
		if err != nil {
			return err
		}
		if resident := info.Int("used_memory_rss"); resident > limits.Memory().Value()/100*residentPercent {
			attempt.refusal = fmt.Sprintf("its process holds %d MiB, which is too close to the new limit", resident>>20)
			return nil
		}
	}
	if err := p.grant(ctx, m, ""); err != nil {
		return err
	}
	mark := func(pod *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(pod, render.AnnotationResizing, "true") }
	if lowers {
		if err := p.annotatePod(ctx, m, mark); err != nil {
			return err
		}
		if want := m.resize.maxMemory; want > 0 && (m.Server.MaxMemory == 0 || m.Server.MaxMemory > want) {
			return nil
		}
	}
	resized := m.Pod.DeepCopy()
	for i := range resized.Spec.Containers {
		container := &resized.Spec.Containers[i]
		container.Resources.Limits = overlaid(container.Resources.Limits, m.resize.Amounts[container.Name].Limits)
		container.Resources.Requests = overlaid(container.Resources.Requests, m.resize.Amounts[container.Name].Requests)
	}
	switch err := p.Client.SubResource("resize").Patch(ctx, resized, client.StrategicMergeFrom(m.Pod, client.MergeFromWithOptimisticLock{})); {
	case apierrors.IsNotFound(err):
		attempt.refusal = "this Kubernetes cannot resize a running pod"
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		attempt.refusal = err.Error()
	case err == nil:
		// The kubelet is writing the pod's status by now, so only the UID can be a precondition.
		m.Pod, resized.UID = resized.DeepCopy(), ""
		mark(&m.Pod.ObjectMeta)
		return p.Client.Patch(ctx, m.Pod, client.MergeFrom(resized))
	default:
		return err
	}
	return nil
}

// overlaid keeps what a LimitRange added. have is nil where a policy removed every amount.
func overlaid(have, want corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	maps.Copy(all, have)
	maps.Copy(all, want)
	return all
}

func (p *Pass) finishResize(ctx context.Context, m *Member) error {
	p.notes.resizes.Delete(m.Node.Name)
	if err := p.annotatePod(ctx, m, func(pod *metav1.ObjectMeta) {
		delete(pod.Annotations, render.AnnotationResizing)
		pod.Annotations[v1alpha2.AnnotationRevision] = m.revision
	}); err != nil {
		return err
	}
	return p.grant(ctx, m, m.revision)
}

// annotatePod fails on a pod that has changed since it was read, so that it never marks a successor of the same name.
func (p *Pass) annotatePod(ctx context.Context, m *Member, edit func(*metav1.ObjectMeta)) error {
	edited := m.Pod.DeepCopy()
	if edit(&edited.ObjectMeta); maps.Equal(edited.Annotations, m.Pod.Annotations) {
		return nil
	}
	if err := p.Client.Patch(ctx, edited, client.MergeFromWithOptions(m.Pod, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	m.Pod = edited
	return nil
}

// podHas reports whether the member's pod is as rendered. With no grant, a resize may have begun that neither the cache nor a mark shows.
func (p *Pass) podHas(ctx context.Context, m *Member, rendered *render.Pod) (bool, error) {
	if same := podstate.Revision(m.Pod) == rendered.Revision; !same || m.Node.Spec.WorkloadRevision != "" {
		return same, nil
	}
	var pod corev1.Pod
	err := p.API.Get(ctx, client.ObjectKeyFromObject(m.Pod), &pod)
	// A pod in its first generation has not been resized, whatever amounts a webhook gave it.
	return podstate.Revision(&pod) == rendered.Revision && (pod.Generation <= 1 || podstate.AsksFor(&pod, rendered.Size())), client.IgnoreNotFound(err)
}
