package valkeynode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// findPod also removes a deleted pod that has ended. The kubelet takes up to a second more, and a StatefulSet waits for that.
func (p *pass) findPod(ctx context.Context) error {
	var pods corev1.PodList
	if err := p.Client.List(ctx, &pods, client.InNamespace(p.key.Namespace),
		client.MatchingLabels{render.LabelComponent: render.ComponentNode, render.LabelInstance: p.key.Name}); err != nil {
		return err
	}
	p.pod, _ = podstate.Current(pods.Items)
	for _, pod := range pods.Items {
		if podstate.Ended(&pod) && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
			_ = p.Client.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}, client.GracePeriodSeconds(0)) // if not, the kubelet will
		}
	}
	return nil
}

func (p *pass) findWorkload(ctx context.Context) (err error) {
	var workload client.Object = &appsv1.StatefulSet{}
	if p.node.Spec.WorkloadType == v1alpha2.WorkloadDeployment {
		workload = &appsv1.Deployment{}
	}
	workload.SetNamespace(p.key.Namespace)
	workload.SetName(render.ObjectName(p.key.Name))
	p.workload, err = p.Find(ctx, workload)
	return err
}

// mayRestart reports whether the pod may be brought to the rendered revision now.
// A member waits until its set allows the restart, so that a shard never loses two copies at once.
func (p *pass) mayRestart() bool {
	return p.set == nil || p.node.Spec.WorkloadRevision == p.rendered.Revision
}

// ensureConfigMap keeps valkey.conf bootable: it does not change ahead of the pod that it was
// rendered for, and never takes a value that the running server has refused.
func (p *pass) ensureConfigMap(ctx context.Context) error {
	desired := render.ConfigMap(p.node, p.rendered.Directives.File(), p.claim)
	live, err := p.Find(ctx, desired)
	if err != nil {
		return err
	}
	current, exists := live.(*corev1.ConfigMap)
	podIsCurrent := podstate.Revision(p.pod) == p.rendered.Revision
	// A new revision gets its file regardless: another image may accept the value, and the canary shows if not.
	refused := p.status.RefusedConfigRevision == render.Hash(p.rendered.Directives.Live) &&
		specOf(p.workload).annotations[v1alpha2.AnnotationRevision] == p.rendered.Revision
	if exists && p.workload != nil && (!p.mayRestart() || refused) {
		render.KeepPodsFiles(desired, current)
	}
	p.filesRevision = append(p.filesRevision, desired.Data)
	if err := p.Write(ctx, p.node, live, desired); err != nil {
		return err
	}
	corrected := exists && current.Data[agent.ConfigFile] != desired.Data[agent.ConfigFile]
	if corrected && podIsCurrent && podstate.NeverServed(p.pod) && podstate.Problem(p.pod).Reason == v1alpha2.ReasonCrashLoop {
		// The kubelet's back-off can last five minutes.
		return p.deletePod(ctx)
	}
	return nil
}

func (p *pass) ensureWorkload(ctx context.Context) error {
	outdated := p.pod != nil && podstate.Revision(p.pod) != p.rendered.Revision
	switch {
	case p.workload != nil && p.loss != "":
		p.reportLoss()
		return nil
	case p.workload != nil && !p.mayRestart():
		p.setCondition(v1alpha2.ConditionWorkloadRollPending, true, "WaitingForTurn", "the pod restarts when its owner allows it")
		return nil
	case outdated && p.awaitStorage(ctx):
		return nil
	case outdated:
		p.setCondition(v1alpha2.ConditionWorkloadRollPending, true, "Restarting", "")
	default:
		p.setCondition(v1alpha2.ConditionWorkloadRollPending, false, "UpToDate", "")
	}
	// A new pod could not start, so a running one stays.
	if (p.workload == nil || outdated) && p.obstacle.Reason != "" {
		return nil
	}

	desired := p.desiredWorkload()
	// Both are immutable. A selector changes when topology labels are added or repaired, and a serviceName waits for the pod's next restart.
	if live, want := specOf(p.workload), specOf(desired); p.workload != nil && (!maps.Equal(live.selector.MatchLabels, want.selector.MatchLabels) ||
		(outdated && p.lacksSubdomain && live.serviceName != want.serviceName)) {
		if err := owned.CheckOwner(p.node, p.workload); err != nil {
			return err
		}
		// Garbage collection would not give the pod the time for its last snapshot.
		if p.pod != nil {
			if err := p.deletePod(ctx); err != nil {
				return err
			}
		}
		p.retryWithin(time.Second)
		return p.Remove(ctx, p.node, p.workload)
	}
	if err := p.Write(ctx, p.node, p.workload, desired); err != nil {
		return err
	}
	// A Deployment replaces its pod by itself.
	if _, stateful := desired.(*appsv1.StatefulSet); stateful && ((outdated && p.mayRestart()) || p.agentUnavailable()) {
		return p.deletePod(ctx)
	}
	return nil
}

func (p *pass) desiredWorkload() client.Object {
	pod := p.rendered.WithDefaults(p.node, p.set)
	if p.node.Spec.WorkloadType != v1alpha2.WorkloadDeployment {
		// It leaves a running pod alone, so whichever pod comes next can have the latest agent and defaults.
		return render.StatefulSet(p.node, pod, p.agent)
	}
	// A Deployment restarts its pod for any change, and upgrading the operator must restart nothing.
	// An agent that cannot be had is not worth keeping.
	live := specOf(p.workload)
	if live.annotations[v1alpha2.AnnotationRevision] != p.rendered.Revision || p.agentUnavailable() {
		return render.Deployment(p.node, pod, p.agent)
	}
	if !render.HasDefaults(live.annotations) {
		pod = p.rendered
	}
	return render.Deployment(p.node, pod, render.Agent{Image: cmp.Or(live.annotations[render.AnnotationAgentImage], p.agent.Image), ImageVolume: live.agent.ImageVolume})
}

func (p *pass) refreshMounts(ctx context.Context) error {
	revision := render.Hash(p.filesRevision...)
	if podstate.NeverStarted(p.pod) || p.pod.DeletionTimestamp != nil || p.pod.Annotations[render.AnnotationFiles] == revision {
		return nil
	}
	marked := p.pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&marked.ObjectMeta, render.AnnotationFiles, revision)
	if err := p.Client.Patch(ctx, marked, client.MergeFrom(p.pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("marking pod %s: %w", p.pod.Name, err)
	}
	return nil
}

// workloadSpec is what a StatefulSet and a Deployment share.
type workloadSpec struct {
	replicas *int32
	selector *metav1.LabelSelector
	// annotations and agent are those of the pod template.
	annotations map[string]string
	agent       render.Agent
	// serviceName is empty in a Deployment.
	serviceName string
}

// specOf is zero for no workload.
func specOf(workload client.Object) workloadSpec {
	switch w := workload.(type) {
	case *appsv1.StatefulSet:
		return workloadSpec{w.Spec.Replicas, w.Spec.Selector, w.Spec.Template.Annotations, render.AgentOf(&w.Spec.Template.Spec), w.Spec.ServiceName}
	case *appsv1.Deployment:
		return workloadSpec{w.Spec.Replicas, w.Spec.Selector, w.Spec.Template.Annotations, render.AgentOf(&w.Spec.Template.Spec), ""}
	}
	return workloadSpec{}
}
