package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/membership"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// roster is the namespace's nodes, sorted by what they are to the set.
type roster struct {
	Members            []*Member
	strays             []stray
	awaitingCollection []string
	// nameConflicts hold names that the set cannot use, and are otherwise none of its business.
	nameConflicts []string
	// tlsStage is what the members' specs are to ask for, and listeners what their pods have; empty if that is unknown.
	tlsStage  topology.TLSStage
	listeners v1alpha2.Listeners
}

// Member is one of a set's nodes.
type Member struct {
	topology.Position
	Node *v1alpha2.ValkeyNode
	// Pod is nil if there is none.
	Pod *corev1.Pod
	// Conn and Server are nil while the server is Unknown.
	Conn   *servers.Conn
	Server *topology.Server
	Probe  execute.Probe

	// claim is nil if there is none with the set's label.
	claim     *corev1.PersistentVolumeClaim
	lingering bool
	// unbound means that the member has no volume that could hold data.
	unbound bool
	// revision is what the pod should be at; empty if the node's spec cannot be rendered.
	revision string
	// resize is nil unless the pod is outdated.
	resize *resizeTarget
}

type stray struct {
	node *v1alpha2.ValkeyNode
	why  string
}

// Member finds one by name; nil if there is none.
func (r *roster) Member(name string) *Member {
	return plan.Find(r.Members, func(m *Member) bool { return m.Node.Name == name })
}

// node finds a member's or a stray's.
func (r *roster) node(name string) *v1alpha2.ValkeyNode {
	if m := r.Member(name); m != nil {
		return m.Node
	}
	return r.strays[slices.IndexFunc(r.strays, func(s stray) bool { return s.node.Name == name })].node
}

// readRoster reads members, pods and claims through the given reader. Other nodes come from the cache,
// since nothing is ever done to one on the strength of that alone.
func (p *Pass) readRoster(ctx context.Context, reader client.Reader) error {
	p.roster = roster{}
	label := render.SetLabel(p.Set)
	namespace, labelled := client.InNamespace(p.Set.GetNamespace()), client.MatchingLabels{label: p.Set.GetName()}
	var nodes, others v1alpha2.ValkeyNodeList
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	if err := cmp.Or(
		reader.List(ctx, &nodes, namespace, labelled),
		reader.List(ctx, &pods, namespace, labelled),
		p.Client.List(ctx, &others, namespace, client.MatchingFields{p.index: p.Set.GetName()}, client.UnsafeDisableDeepCopy),
	); err != nil {
		return fmt.Errorf("reading nodes and pods: %w", err)
	}
	if slices.ContainsFunc(nodes.Items, func(node v1alpha2.ValkeyNode) bool { return node.Spec.Persistence != nil }) {
		if err := reader.List(ctx, &claims, namespace, labelled); err != nil {
			return fmt.Errorf("reading claims: %w", err)
		}
	}
	for i := range others.Items {
		other := &others.Items[i]
		if other.Labels[label] != p.Set.GetName() && membership.Judge(p.Set, other).Standing != membership.Unrelated &&
			!slices.ContainsFunc(nodes.Items, func(node v1alpha2.ValkeyNode) bool { return node.Name == other.Name }) {
			nodes.Items = append(nodes.Items, *other.DeepCopy())
		}
	}
	slices.SortFunc(nodes.Items, func(a, b v1alpha2.ValkeyNode) int { return strings.Compare(a.Name, b.Name) })

	podsOf, claimNamed := map[string][]corev1.Pod{}, map[string]*corev1.PersistentVolumeClaim{}
	for _, pod := range pods.Items {
		podsOf[podstate.NodeName(&pod)] = append(podsOf[podstate.NodeName(&pod)], pod)
	}
	for i, claim := range claims.Items {
		claimNamed[claim.Name] = &claims.Items[i]
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		switch verdict := membership.Judge(p.Set, node); verdict.Standing {
		case membership.Member, membership.Adoptable:
			m := &Member{Position: verdict.Position, Node: node, claim: claimNamed[render.ClaimName(node.Name)]}
			m.unbound = node.Spec.Persistence == nil || (m.claim != nil && m.claim.Spec.VolumeName == "")
			m.Pod, m.lingering = podstate.Current(podsOf[node.Name])
			p.Members = append(p.Members, m)
		case membership.Stray:
			p.strays = append(p.strays, stray{node: node, why: verdict.Why})
		case membership.OwnerDeleted:
			p.awaitingCollection = append(p.awaitingCollection, node.Name)
		case membership.NameConflict:
			p.nameConflicts = append(p.nameConflicts, node.Name)
		case membership.Unrelated:
		}
	}
	p.chooseTLSStage()
	return nil
}
