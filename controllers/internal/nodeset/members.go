package nodeset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

func (p *Pass) replicas() int { return int(ptr.Deref(p.spec.Replicas, 0)) }

// peers counts the other members that a shard has or wants.
func (p *Pass) peers(position topology.Position) int {
	peers := 0
	for _, m := range p.Members {
		if m.Shard == position.Shard && m.Index != position.Index {
			peers++
		}
	}
	return max(peers, p.replicas())
}

// desiredNode renders a member.
func (p *Pass) desiredNode(member render.Member) *v1alpha2.ValkeyNode {
	// A temporary replica becomes a lasting one when the spec asks for more replicas.
	member.Temporary = member.Temporary && (p.replicas() == 0 || member.Index > p.replicas())
	member.Peers, member.Importing = p.peers(member.Position), p.importPhase() == render.ImportCopying
	node := render.MemberNode(p.Set, member)
	node.Spec.TLS = p.stagedTLS(node.Spec.TLS)
	return node
}

// memberInputs are all that updateMembers goes by for one member.
type memberInputs struct {
	generation               int64
	restart, exporterOff     string
	restarted, podReady      bool
	tlsStage                 topology.TLSStage
	awaitsVolume             bool
	peers                    int
	importPhase              render.ImportPhase
	nodeVersion, podRevision string
}

// memberCheck records that these inputs called for no change. Rendering is most of a pass's work.
type memberCheck struct {
	inputs   memberInputs
	revision string
	resize   *resizeTarget
}

func (p *Pass) inputsOf(m *Member) memberInputs {
	restart, restarted := p.Set.GetAnnotations()[v1alpha2.AnnotationRestart]
	return memberInputs{
		generation: p.Set.GetGeneration(), restart: restart, restarted: restarted, peers: p.peers(m.Position),
		exporterOff: p.Set.GetAnnotations()[v1alpha2.AnnotationExporterOff], importPhase: p.importPhase(),
		nodeVersion: m.Node.ResourceVersion, podRevision: podstate.Revision(m.Pod), podReady: podstate.Ready(m.Pod), awaitsVolume: p.awaitsVolume(m), tlsStage: p.tlsStage,
	}
}

// updateMembers gives every member the spec at once, so that what can apply live does.
// What needs a restart waits for the member's workloadRevision, which only the plan grants.
func (p *Pass) updateMembers(ctx context.Context) error {
	var failures []error
	checked := p.notes.current
	p.notes.current = make(map[string]memberCheck, len(p.Members))
	for _, m := range p.Members {
		// Our spec names Secrets that upstream's does not, so a member that got it before them would report a fault.
		if m.Node.DeletionTimestamp != nil || (p.usersPending && m.Node.Spec.SystemPasswordsSecretName == "") {
			continue
		}
		inputs := p.inputsOf(m)
		if check := checked[m.Node.Name]; check.inputs == inputs {
			m.revision, m.resize, p.notes.current[m.Node.Name] = check.revision, check.resize, check
			continue
		}
		_, temporary := m.Node.Labels[v1alpha2.LabelTemporary]
		volume := m.Node.Spec.Persistence
		desired := p.desiredNode(render.Member{
			Position: m.Position, Temporary: temporary, KeepsClaim: volume != nil && volume.ReclaimPolicy != v1alpha2.ReclaimDelete,
			ExternalAddress: m.Node.Spec.ExternalAddress,
		})
		if inputs.awaitsVolume {
			desired.Spec.Persistence = keptPersistence(volume, desired.Spec.Persistence)
		}
		pod, err := render.NodePod(desired)
		if err != nil {
			return err
		}
		revision, next := pod.Revision, m.Node.DeepCopy()
		next.Spec = desired.Spec
		current, err := p.podHas(ctx, m, pod)
		if err != nil {
			return err
		}
		// A grant left over from an earlier spec would let that spec roll unchecked if it came back.
		if m.Node.Spec.WorkloadRevision == revision || current {
			next.Spec.WorkloadRevision = revision
		} else if m.Pod != nil {
			m.resize = &resizeTarget{Size: pod.Size(), maxMemory: pod.MaxMemory()}
		}
		delete(next.Labels, v1alpha2.LabelTemporary)
		maps.Copy(next.Labels, desired.Labels)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1alpha2.AnnotationCreatedAs, next.Name)
		// A member restarts by its set's annotation alone.
		delete(next.Annotations, v1alpha2.AnnotationRestart)
		if podstate.Ready(m.Pod) && m.Node.Status.ObservedGeneration > 0 && metav1.IsControlledBy(m.Node, p.Set) {
			// From here on the volume's content is this node's own.
			delete(next.Annotations, v1alpha2.AnnotationDiscardData)
		}
		if err := controllerutil.SetControllerReference(p.Set, next, p.Client.Scheme()); err != nil {
			return err
		}
		if equality.Semantic.DeepEqual(next, m.Node) {
			p.notes.current[m.Node.Name] = memberCheck{inputs: inputs, revision: revision, resize: m.resize}
		} else if err := p.Client.Patch(ctx, next, client.MergeFrom(m.Node)); err != nil {
			failures = append(failures, client.IgnoreNotFound(fmt.Errorf("updating ValkeyNode %s: %w", next.Name, err)))
			continue
		}
		m.Node, m.revision = next, revision
	}
	return errors.Join(failures...)
}

// keepExporterOff marks a set that an earlier operator ran with no exporter, because exporter.enabled was absent.
func (p *Pass) keepExporterOff(ctx context.Context) error {
	_, marked := p.Set.GetAnnotations()[v1alpha2.AnnotationExporterOff]
	if marked || p.spec.Exporter == nil || p.spec.Exporter.Enabled != nil || !slices.ContainsFunc(p.Members, func(m *Member) bool {
		// This operator tells every member whether its exporter is enabled, and upstream may have written false.
		exporter := m.Node.Spec.Exporter
		return !exporter.IsEnabled() && (exporter == nil || exporter.Enabled == nil || takeover.Is(m.Pod))
	}) {
		return nil
	}
	return p.Mark(ctx, p.Set, v1alpha2.AnnotationExporterOff)
}

// RetainVolumes passes a change to Retain on to the members, even if the set is paused or its spec
// is stalled. They are the ones that delete the claims, after the set has gone.
func (p *Pass) RetainVolumes(ctx context.Context) error {
	if wanted := p.spec.Persistence; wanted == nil || wanted.ReclaimPolicy == v1alpha2.ReclaimDelete {
		return nil
	}
	for _, m := range p.Members {
		if _, temporary := m.Node.Labels[v1alpha2.LabelTemporary]; temporary || m.Node.Spec.Persistence == nil || m.Node.Spec.Persistence.ReclaimPolicy != v1alpha2.ReclaimDelete {
			continue
		}
		patch := client.MergeFrom(m.Node.DeepCopy())
		m.Node.Spec.Persistence.ReclaimPolicy = v1alpha2.ReclaimRetain
		if err := p.Client.Patch(ctx, m.Node, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("updating ValkeyNode %s: %w", m.Node.Name, err)
		}
	}
	return nil
}

func (p *Pass) createNode(ctx context.Context, name string, step plan.Create) error {
	var claim *corev1.PersistentVolumeClaim
	if p.spec.Persistence != nil {
		found, err := p.Find(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: p.Set.GetNamespace(), Name: render.ClaimName(name)}})
		if err != nil {
			return err
		}
		claim, _ = found.(*corev1.PersistentVolumeClaim)
	}
	kept := claim != nil && claim.DeletionTimestamp == nil
	node := p.desiredNode(render.Member{Position: step.Position, Temporary: step.Temporary, KeepsClaim: kept})
	if kept && !step.DiscardData {
		keepOldVolume(node, claim)
	}
	pod, err := render.NodePod(node)
	if err != nil {
		return err
	}
	node.Spec.WorkloadRevision = pod.Revision
	if step.DiscardData {
		node.Annotations[v1alpha2.AnnotationDiscardData] = string(uuid.NewUUID())
	}
	if err := controllerutil.SetControllerReference(p.Set, node, p.Client.Scheme()); err != nil {
		return err
	}
	// The cache may not show the node that the last pass made.
	return client.IgnoreAlreadyExists(p.Client.Create(ctx, node))
}

// grant sets the revision into which the member's pod may restart.
func (p *Pass) grant(ctx context.Context, m *Member, revision string) error {
	if m.Node.Spec.WorkloadRevision == revision {
		return nil
	}
	granted := m.Node.DeepCopy()
	granted.Spec.WorkloadRevision = revision
	return p.Client.Patch(ctx, granted, client.MergeFrom(m.Node))
}

// removeMember deletes a member whose data is served elsewhere, and notes that on its claim for whichever node gets it next.
func (p *Pass) removeMember(ctx context.Context, m *Member) error {
	if m.claim != nil {
		marked := m.claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, render.AnnotationEmptied, string(m.Node.UID))
		if err := p.Client.Patch(ctx, marked, client.MergeFrom(m.claim)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return p.deleteNode(ctx, m.Node)
}

// deleteNode keeps the node until its pod has gone, so that its absence proves the server's.
func (p *Pass) deleteNode(ctx context.Context, node *v1alpha2.ValkeyNode) error {
	return client.IgnoreNotFound(p.Client.Delete(ctx, node, client.Preconditions{UID: &node.UID}, client.PropagationPolicy(metav1.DeletePropagationForeground)))
}
