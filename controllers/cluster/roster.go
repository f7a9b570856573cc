package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/membership"
	"valkey.io/valkey-operator/controllers/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/controllers/valkey"
)

// roster is the namespace's nodes, sorted by what they are to the cluster.
type roster struct {
	members  []*member
	strays   []stray
	remnants []string
	// namesakes hold names that the cluster cannot use, and are otherwise none of its business.
	namesakes []string
}

type member struct {
	topology.Position
	node *v1alpha2.ValkeyNode
	// pod is nil if there is none.
	pod       *corev1.Pod
	lingering bool
	// unbound means that the member has no volume that could hold data.
	unbound bool
	// revision is what the pod should be at; empty if the node's spec cannot be rendered.
	revision string
	// conn and server are nil while the server is Unknown.
	conn   *valkey.Conn
	server *topology.Server
}

type stray struct {
	node *v1alpha2.ValkeyNode
	why  string
}

func (r *roster) member(name string) *member {
	if i := slices.IndexFunc(r.members, func(m *member) bool { return m.node.Name == name }); i >= 0 {
		return r.members[i]
	}
	return nil
}

// takeRoll reads members, pods and claims through the given reader. Other nodes come from the cache,
// since nothing is ever done to one on the strength of that alone.
func (p *pass) takeRoll(ctx context.Context, reader client.Reader) error {
	namespace, labelled := client.InNamespace(p.cluster.Namespace), client.MatchingLabels{v1alpha2.LabelCluster: p.cluster.Name}
	var nodes, others v1alpha2.ValkeyNodeList
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	for _, err := range []error{
		reader.List(ctx, &nodes, namespace, labelled),
		reader.List(ctx, &pods, namespace, labelled),
		p.Client.List(ctx, &others, namespace, client.UnsafeDisableDeepCopy),
	} {
		if err != nil {
			return fmt.Errorf("reading the cluster's nodes and pods: %w", err)
		}
	}
	if p.cluster.Spec.Persistence != nil {
		if err := reader.List(ctx, &claims, namespace, labelled); err != nil {
			return fmt.Errorf("reading the cluster's claims: %w", err)
		}
	}
	for i := range others.Items {
		other := &others.Items[i]
		if other.Labels[v1alpha2.LabelCluster] != p.cluster.Name && membership.Judge(p.cluster, other).Standing != membership.Unrelated &&
			!slices.ContainsFunc(nodes.Items, func(node v1alpha2.ValkeyNode) bool { return node.Name == other.Name }) {
			nodes.Items = append(nodes.Items, *other.DeepCopy())
		}
	}
	slices.SortFunc(nodes.Items, func(a, b v1alpha2.ValkeyNode) int { return strings.Compare(a.Name, b.Name) })

	podsOf, pending := map[string][]corev1.Pod{}, map[string]bool{}
	for _, pod := range pods.Items {
		podsOf[podstate.NodeName(&pod)] = append(podsOf[podstate.NodeName(&pod)], pod)
	}
	for _, claim := range claims.Items {
		pending[claim.Name] = claim.Spec.VolumeName == ""
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		switch verdict := membership.Judge(p.cluster, node); verdict.Standing {
		case membership.Member, membership.Adoptable:
			m := &member{Position: verdict.Position, node: node, unbound: node.Spec.Persistence == nil || pending[render.ClaimName(node.Name)]}
			m.pod, m.lingering = podstate.Current(podsOf[node.Name])
			p.members = append(p.members, m)
		case membership.Stray:
			p.strays = append(p.strays, stray{node: node, why: verdict.Why})
		case membership.Remnant:
			p.remnants = append(p.remnants, node.Name)
		case membership.Namesake:
			p.namesakes = append(p.namesakes, node.Name)
		case membership.Unrelated:
		}
	}
	return nil
}

// removeSpentStrays deletes the cluster's own nodes whose labels have been spoilt, once the members
// are seen to own every slot. A node under any other name was made by a person, and stays.
func (p *pass) removeSpentStrays(ctx context.Context) error {
	var served topology.Slots
	for _, m := range p.members {
		if m.server != nil {
			served = served.Union(m.server.Slots)
		}
	}
	if served.Count() < topology.SlotCount || len(p.plan.Findings) > 0 {
		return nil
	}
	for _, s := range p.strays {
		if s.node.Annotations[v1alpha2.AnnotationCreatedAs] != s.node.Name || !metav1.IsControlledBy(s.node, p.cluster) || s.node.DeletionTimestamp != nil {
			continue
		}
		if err := p.deleteNode(ctx, s.node); err != nil {
			return err
		}
		p.events.Eventf(p.cluster, s.node, corev1.EventTypeNormal, "StrayDeleted", "Delete", "Deleted the stray %s, which owns no slots", s.node.Name)
	}
	return nil
}
