// Package membership holds the one predicate that says whether a ValkeyNode belongs to a cluster or a Valkey.
// Counting, dialling, status and deletion all go through it.
package membership

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// Standing is what a node is to a cluster.
type Standing int

const (
	// Unrelated nodes neither claim the cluster nor take one of its names.
	Unrelated Standing = iota
	// Member nodes are controlled by the cluster, and their labels and name agree.
	Member
	// Adoptable nodes were made by the operator and have lost their owner, as after a restore.
	Adoptable
	// OwnerDeleted nodes belong to a deleted cluster of the same name, and are about to be collected.
	OwnerDeleted
	// Stray nodes claim the cluster and are none of the above. They are never dialled and get no new pod.
	Stray
	// NameConflict nodes have a name that a member could have, and no other tie to the cluster.
	NameConflict
)

// Verdict is a node's standing, with its position if it has one, and with the cause if it is a stray.
type Verdict struct {
	Standing Standing
	Position topology.Position
	Why      string
}

// WhyMalformed is the cause of a stray that no cluster could have as a member.
const WhyMalformed = "its topology labels are malformed"

// PositionOf reads a node's index labels, and reports whether they are well formed.
func PositionOf(node *v1alpha2.ValkeyNode) (topology.Position, bool) {
	if render.ModeOf(node) == agent.ModeReplication {
		return topology.ParsePosition("0", node.Labels[v1alpha2.LabelInstanceIndex])
	}
	return topology.ParsePosition(node.Labels[v1alpha2.LabelShardIndex], node.Labels[v1alpha2.LabelNodeIndex])
}

// Judge says what a node is to a set in its namespace.
func Judge(set v1alpha2.NodeSet, node *v1alpha2.ValkeyNode) Verdict {
	owner, naming := metav1.GetControllerOf(node), render.Naming(set)
	ownedByName := v1alpha2.ControlledBySet(node) && owner.Kind == set.KindName() && owner.Name == set.GetName()
	labelled := node.Labels[render.SetLabel(set)] == set.GetName() && naming.Mode == render.ModeOf(node)
	position, wellFormed := PositionOf(node)
	stray := func(format string, args ...any) Verdict {
		return Verdict{Standing: Stray, Why: fmt.Sprintf(format, args...)}
	}
	switch {
	case !labelled && !ownedByName:
		if _, ok := naming.Position(node.Name); ok {
			return Verdict{Standing: NameConflict}
		}
		return Verdict{}
	case !labelled || !wellFormed:
		return stray(WhyMalformed)
	case node.Name != naming.NodeName(position):
		return stray("its labels call for the name %s", naming.NodeName(position))
	case ownedByName && owner.UID == set.GetUID():
		return Verdict{Standing: Member, Position: position}
	case ownedByName:
		return Verdict{Standing: OwnerDeleted, Position: position}
	case owner != nil:
		return stray("%s %s controls it", owner.Kind, owner.Name)
	case node.Annotations[v1alpha2.AnnotationCreatedAs] == node.Name:
		return Verdict{Standing: Adoptable, Position: position}
	}
	return stray("the operator did not create it")
}

// SetsOf names the sets of the same kind as like to which a node could be more than Unrelated.
func SetsOf(like v1alpha2.NodeSet, node metav1.Object) []string {
	var names []string
	if owner := metav1.GetControllerOf(node); owner != nil && owner.Kind == like.KindName() {
		names = append(names, owner.Name)
	}
	if name := node.GetLabels()[render.SetLabel(like)]; name != "" {
		names = append(names, name)
	}
	indices := 2
	if render.ModeOfSet(like) == agent.ModeReplication {
		indices = 1
	}
	if parts := strings.Split(node.GetName(), "-"); len(parts) > indices {
		names = append(names, strings.Join(parts[:len(parts)-indices], "-"))
	}
	return slices.Compact(names)
}

// MadeByCluster reports whether some cluster or Valkey made the node, whether or not that exists now.
func MadeByCluster(node *v1alpha2.ValkeyNode) bool {
	if metav1.GetControllerOf(node) != nil {
		return v1alpha2.ControlledBySet(node)
	}
	return node.Annotations[v1alpha2.AnnotationCreatedAs] == node.Name
}
