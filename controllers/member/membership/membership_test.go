package membership_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/membership"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

func TestMembership(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Membership")
}

var (
	cluster  = &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Name: "my-db", UID: "present"}}
	position = topology.Position{Shard: 1, Index: 2}
)

type edit func(*v1alpha2.ValkeyNode)

// member is a node as the cluster makes it, after some edits.
func member(edits ...edit) *v1alpha2.ValkeyNode {
	node := render.MemberNode(cluster, render.Member{Position: position})
	node.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, v1alpha2.GroupVersion.WithKind(v1alpha2.KindValkeyCluster))}
	for _, change := range edits {
		change(node)
	}
	return node
}

func ownerless(n *v1alpha2.ValkeyNode)      { n.OwnerReferences = nil }
func unstamped(n *v1alpha2.ValkeyNode)      { n.Annotations = nil }
func unlabelled(n *v1alpha2.ValkeyNode)     { n.Labels = nil }
func earlierOwner(n *v1alpha2.ValkeyNode)   { n.OwnerReferences[0].UID = "earlier" }
func foreignOwner(n *v1alpha2.ValkeyNode)   { n.OwnerReferences[0].Kind = "Application" }
func notControlling(n *v1alpha2.ValkeyNode) { n.OwnerReferences[0].Controller = nil }

func otherGroup(n *v1alpha2.ValkeyNode) { n.OwnerReferences[0].APIVersion = "example.com/v1" }

func named(name string) edit { return func(n *v1alpha2.ValkeyNode) { n.Name = name } }

func label(key, value string) edit { return func(n *v1alpha2.ValkeyNode) { n.Labels[key] = value } }

var _ = DescribeTable("Judge", func(node *v1alpha2.ValkeyNode, standing membership.Standing, why string) {
	verdict := membership.Judge(cluster, node)
	Expect(verdict.Standing).To(Equal(standing))
	Expect(verdict.Why).To(ContainSubstring(why))
	if standing == membership.Member || standing == membership.Adoptable {
		Expect(verdict.Position).To(Equal(position))
	}
	if standing != membership.Unrelated {
		Expect(membership.SetsOf(&v1alpha2.ValkeyCluster{}, node)).To(ContainElement(cluster.Name), "a change of the node wakes the cluster")
	}
},
	Entry("a node as made", member(), membership.Member, ""),
	Entry("upstream's node, which has no stamp", member(unstamped), membership.Member, ""),
	Entry("a restored node", member(ownerless), membership.Adoptable, ""),
	Entry("a deleted cluster's node", member(earlierOwner), membership.OwnerDeleted, ""),
	Entry("a person's node with the right labels", member(ownerless, unstamped), membership.Stray, "did not create it"),
	Entry("an owner that is not the controller", member(notControlling, unstamped), membership.Stray, "did not create it"),
	Entry("a copy of a member's manifest at another index", member(ownerless, named("my-db-1-3"), label(v1alpha2.LabelNodeIndex, "3")), membership.Stray, "did not create it"),
	Entry("another controller's node", member(foreignOwner), membership.Stray, "Application my-db controls it"),
	Entry("the node of another group's kind of the same name", member(otherGroup), membership.Stray, "controls it"),
	Entry("a name that differs from the labels", member(named("other")), membership.Stray, "the name my-db-1-2"),
	Entry("an own node with no labels", member(unlabelled), membership.Stray, "malformed"),
	Entry("an own node labelled for another cluster", member(label(v1alpha2.LabelCluster, "other")), membership.Stray, "malformed"),
	Entry("a bare node in a member's name", member(ownerless, unlabelled), membership.NameConflict, ""),
	Entry("a bare node", member(ownerless, unlabelled, named("my-db-cache")), membership.Unrelated, ""),
	Entry("a node of a cluster with a longer name", member(ownerless, named("my-db-1-1-2"), label(v1alpha2.LabelCluster, "my-db-1")), membership.Unrelated, ""),
)

var _ = DescribeTable("A malformed index makes a stray", func(index string) {
	for _, key := range []string{v1alpha2.LabelShardIndex, v1alpha2.LabelNodeIndex} {
		Expect(membership.Judge(cluster, member(label(key, index)))).To(Equal(membership.Verdict{Standing: membership.Stray, Why: "its topology labels are malformed"}))
	}
}, EntryDescription("%q"), Entry(nil, ""), Entry(nil, "one"), Entry(nil, "01"), Entry(nil, "-1"), Entry(nil, "+1"), Entry(nil, "1.0"), Entry(nil, "16384"))

var _ = DescribeTable("MadeByCluster", func(node *v1alpha2.ValkeyNode, want bool) {
	Expect(membership.MadeByCluster(node)).To(Equal(want))
},
	Entry("a member", member(unstamped), true),
	Entry("a restored node", member(ownerless), true),
	Entry("a renamed copy", member(ownerless, named("copy")), false),
	Entry("a person's node", member(ownerless, unstamped), false),
	Entry("another controller's node", member(foreignOwner), false),
	Entry("the node of another group's kind of the same name", member(otherGroup), false),
)
