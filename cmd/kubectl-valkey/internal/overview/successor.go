package overview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Locate finds the shard that a failover is about, and the node if one is named. It takes a node's name or its
// pod's. shard is nil where none was given. Its errors are those of a wrong command line.
func (o *Overview) Locate(shard *int, name string) (*Shard, *Node, error) {
	var indices, names []string
	for i := range o.Shards {
		s := &o.Shards[i]
		indices = append(indices, strconv.Itoa(s.Index))
		chosen := shard != nil && *shard == s.Index || shard == nil && len(o.Shards) == 1
		if name == "" && chosen {
			return s, nil, nil
		}
		for j := range s.Nodes {
			switch node := &s.Nodes[j]; {
			case name == "" || name != node.Name && name != node.Pod:
				names = append(names, node.Name)
			case shard != nil && !chosen:
				return nil, nil, fmt.Errorf("%s is in shard %d, not %d; leave out --shard", node.Name, s.Index, *shard)
			default:
				return s, node, nil
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, nil, fmt.Errorf("%s has no nodes yet", o.Name)
	case name != "":
		return nil, nil, fmt.Errorf("--to %s is not a node of %s; choose among %s", name, o.Name, Abridged(names))
	case shard != nil:
		return nil, nil, fmt.Errorf("%s has no shard %d; it has %s", o.Name, *shard, Abridged(indices))
	}
	return nil, nil, fmt.Errorf("%s has the shards %s; name one with --shard, or a replica with --to", o.Name, Abridged(indices))
}

// IsPrimary reports whether a node is the shard's primary, by both the operator's record and the role that the node reports.
func (s *Shard) IsPrimary(node *Node) bool {
	return node.Name == s.Primary && node.Role == v1alpha2.RolePrimary
}

// Successor picks the best replica to become the primary. The operator still judges the choice.
func (s *Shard) Successor(set v1alpha2.NodeSet) (*Node, error) {
	// With the primary gone every link is down, and what counts is who was in sync before.
	var lastInSync []string
	if instance, ok := set.(*v1alpha2.Valkey); ok && s.primary() == nil && instance.Status.Replication != nil {
		lastInSync = instance.Status.Replication.InSync
	}
	var fit []*Node
	var unfit []string
	for i := range s.Nodes {
		node := &s.Nodes[i]
		switch {
		case node.Name == s.Primary || node == s.primary():
		case node.Leaving:
			unfit = append(unfit, node.Name+" is being removed")
		case node.Role == v1alpha2.RoleReplica && slices.Contains(lastInSync, node.Name):
			fit = append(fit, node)
		case node.Role != v1alpha2.RoleReplica || !node.Ready:
			unfit = append(unfit, node.Name+" is not ready")
		case !ptr.Deref(node.InSync, true):
			unfit = append(unfit, node.Name+" is not in sync")
		default:
			fit = append(fit, node)
		}
	}
	switch {
	case len(fit)+len(unfit) == 0:
		return nil, errors.New("there is no replica; raise spec.replicas first")
	case len(fit) == 0:
		return nil, fmt.Errorf("no replica can take over: %s", strings.Join(unfit, ", "))
	case s.primary() != nil:
		// A handover loses nothing whoever gets it, so a replica that stays beats one that is further ahead.
		return slices.MinFunc(fit, func(a, b *Node) int {
			return cmp.Or(falseFirst(a.Temporary, b.Temporary), falseFirst(a.RollPending, b.RollPending), furthestFirst(a, b))
		}), nil
	case len(fit) > 1 && slices.ContainsFunc(fit, func(node *Node) bool { return node.Offset == nil }):
		return nil, errors.New("the primary does not answer, and it is not known which replica has the most data; name one with --to")
	}
	return slices.MinFunc(fit, furthestFirst), nil
}

func furthestFirst(a, b *Node) int {
	return cmp.Compare(ptr.Deref(b.Offset, -1), ptr.Deref(a.Offset, -1))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// Abridged lists names, and only the first few of many.
func Abridged(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
