package nodeset

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
)

// +kubebuilder:rbac:groups="",resources=persistentvolumes,verbs=get
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list

// annotationSelectedNode is where the scheduler names the machine on which a claim's volume is to be made.
const annotationSelectedNode = "volume.kubernetes.io/selected-node"

// awaitsVolume reports a member whose volume cannot become what the spec asks for. It keeps its own persistence until it is replaced.
func (p *Pass) awaitsVolume(m *Member) bool {
	have, want := m.Node.Spec.Persistence, p.spec.Persistence
	if have == nil || want == nil {
		return have != want
	}
	if m.claim == nil || m.claim.Spec.VolumeName == "" || m.claim.DeletionTimestamp != nil || !render.ClaimMisfits(want, m.claim) {
		return false
	}
	// A retained or inherited claim may never have matched, so only a change of the spec replaces it.
	return want.Size.Cmp(have.Size) < 0 || (want.StorageClassName != nil && !ptr.Equal(want.StorageClassName, have.StorageClassName))
}

// keepOldVolume has a new node await another volume, where it must start on the one that was to be replaced.
func keepOldVolume(node *v1alpha2.ValkeyNode, claim *corev1.PersistentVolumeClaim) {
	if volume := node.Spec.Persistence; claim.Annotations[render.AnnotationEmptied] != "" && render.ClaimMisfits(volume, claim) {
		volume.Size, volume.StorageClassName = *claim.Spec.Resources.Requests.Storage(), claim.Spec.StorageClassName
	}
}

// keptPersistence is a member's own, under the spec's reclaim policy.
func keptPersistence(own, wanted *v1alpha2.Persistence) *v1alpha2.Persistence {
	kept := own.DeepCopy()
	if kept != nil && wanted != nil {
		kept.ReclaimPolicy = wanted.ReclaimPolicy
	}
	return kept
}

// noteTiedVolume says where a pod has no place because its volume is on a machine that is gone or silent.
func (p *Pass) noteTiedVolume(ctx context.Context, m *Member, pod *plan.Pod) error {
	if pod.Problem.Reason != v1alpha2.ReasonUnschedulable || m.claim == nil || m.claim.Spec.VolumeName == "" || m.claim.DeletionTimestamp != nil {
		return nil
	}
	var volume corev1.PersistentVolume
	if err := p.API.Get(ctx, client.ObjectKey{Name: m.claim.Spec.VolumeName}, &volume); err != nil {
		return client.IgnoreNotFound(err)
	}
	key, machine := machineOf(&volume, m.claim)
	if machine == "" {
		return nil
	}
	var nodes corev1.NodeList
	if err := p.API.List(ctx, &nodes, client.MatchingLabels{key: machine}); err != nil {
		return err
	}
	tainted := func(node corev1.Node, key string) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	}
	switch i := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool { return !tainted(node, corev1.TaintNodeOutOfService) }); {
	case i < 0:
		// After a loss, it may hold the only copy of what is missing.
		pod.VolumeLost = len(p.status.Losses) == 0
		pod.Problem.Message = fmt.Sprintf("its volume is on %s, which is out of service or deleted; to go on without its data, run: kubectl -n %s delete pvc %s",
			machine, m.claim.Namespace, m.claim.Name)
	case tainted(nodes.Items[i], corev1.TaintNodeUnreachable):
		pod.Problem.Message = fmt.Sprintf("its volume is on %s, which no longer reports; if that will not return, run: %s", machine, plan.TaintCommand(nodes.Items[i].Name))
	}
	return nil
}

// machineOf is the label of the one machine that can mount a volume; empty where others can too, as in a zone.
func machineOf(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (key, value string) {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return "", ""
	}
	for _, rule := range affinity.Required.NodeSelectorTerms[0].MatchExpressions {
		// A storage driver may have a label of its own for the machine's name.
		if rule.Operator == corev1.NodeSelectorOpIn && len(rule.Values) == 1 && (rule.Key == corev1.LabelHostname || rule.Values[0] == claim.Annotations[annotationSelectedNode]) {
			return rule.Key, rule.Values[0]
		}
	}
	return "", ""
}
