package overview

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

func TestOverview(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Overview")
}

// answering is a ready member whose agent answers.
func answering(name, role string, offset int64, changes ...func(*Member)) Member {
	member := Member{
		Node:  &v1alpha2.ValkeyNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha2.ValkeyNodeStatus{Ready: true, Role: role, PodName: "pod-" + name}},
		state: &agent.State{Name: name, Primary: role == v1alpha2.RolePrimary, LinkUp: role == v1alpha2.RoleReplica, Offset: offset},
	}
	for _, change := range changes {
		change(&member)
	}
	return member
}

func primary(name string, offset int64, changes ...func(*Member)) Member {
	return answering(name, v1alpha2.RolePrimary, offset, changes...)
}

func replica(name string, offset int64, changes ...func(*Member)) Member {
	return answering(name, v1alpha2.RoleReplica, offset, changes...)
}

func silent(m *Member)   { m.state, m.noAnswer = nil, "silent" }
func dead(m *Member)     { m.state, m.Node.Status = nil, v1alpha2.ValkeyNodeStatus{} }
func unready(m *Member)  { m.Node.Status.Ready = false }
func unlinked(m *Member) { m.state.LinkUp = false }
func leaving(m *Member)  { m.Node.DeletionTimestamp = new(metav1.Now()) }
func inShard1(m *Member) { m.Shard = 1 }
func temporary(m *Member) {
	m.Node.Labels = map[string]string{v1alpha2.LabelTemporary: "true"}
}

// Both sets have the primary p on record. The Valkey has a and b in sync.
func cluster() v1alpha2.NodeSet {
	return &v1alpha2.ValkeyCluster{
		ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: v1alpha2.ValkeyClusterSpec{Shards: 2},
		Status: v1alpha2.ValkeyClusterStatus{Topology: []v1alpha2.ShardStatus{{Primary: "p", Slots: "0-16383"}}},
	}
}

func instance() v1alpha2.NodeSet {
	return &v1alpha2.Valkey{Status: v1alpha2.ValkeyStatus{
		Primary: "p", ReadyReplicaNames: []string{"a", "b"}, Replication: &v1alpha2.ReplicationStatus{InSync: []string{"a", "b"}},
	}}
}

var _ = DescribeTable("the lag of the first member", func(want *int64, members ...Member) {
	Expect(compose(cluster(), members).Shards[0].Nodes[0].LagBytes).To(Equal(want))
},
	Entry("is the primary's offset less its own", new(int64(30)), replica("a", 70), primary("p", 100)),
	Entry("is never below 0", new(int64(0)), replica("a", 130), primary("p", 100)),
	Entry("is against the recorded primary, not a server that has yet to join", new(int64(30)), replica("a", 70), primary("new", 0), primary("p", 100)),
	Entry("follows a failover that the operator has not seen", new(int64(5)), replica("a", 70), primary("b", 75), primary("p", 0, dead)),
	Entry("is unknown if two unrecorded servers lead", nil, replica("a", 70), primary("b", 75), primary("c", 80)),
	Entry("is unknown without the primary's offset", nil, replica("a", 70), primary("p", 100, silent)),
	Entry("is unknown without its own", nil, replica("a", 70, silent), primary("p", 100)),
	Entry("is unknown with the link down", nil, replica("a", 70, unlinked), primary("p", 100)),
	Entry("ignores another shard's primary", nil, replica("a", 70), primary("q", 100, inShard1)),
)

var _ = DescribeTable("the successor", func(set v1alpha2.NodeSet, want string, members ...Member) {
	node, err := compose(set, members).Shards[0].Successor(set)
	if len(want) > 1 {
		Expect(err).To(MatchError(ContainSubstring(want)))
	} else {
		Expect(node, err).To(HaveField("Name", want))
	}
},
	Entry("is furthest ahead", cluster(), "b", primary("p", 9), replica("a", 7), replica("b", 8)),
	Entry("is the first of equals", cluster(), "a", primary("p", 9), replica("a", 9), replica("b", 9)),
	Entry("stays", cluster(), "c", primary("p", 9), replica("a", 9, temporary), replica("b", 9, leaving), replica("c", 1)),
	Entry("has a known offset, if any has", cluster(), "b", primary("p", 9), replica("a", 9, silent), replica("b", 0)),
	Entry("is a ready replica where no agent answers", cluster(), "b", primary("p", 9, silent), replica("a", 9, silent, unready), replica("b", 9, silent)),
	Entry("is one that a Valkey's status lists where no agent answers", instance(), "b", primary("p", 9, silent), replica("c", 9, silent), replica("b", 9, silent)),
	Entry("is never out of sync", cluster(), "a is not in sync, b is not ready", primary("p", 9), replica("a", 9, unlinked), replica("b", 9, dead)),
	Entry("does not exist without replicas", instance(), "raise spec.replicas", primary("p", 9)),
	Entry("of a dead primary has the most data among those that were in sync", instance(), "b",
		primary("p", 9, dead), replica("a", 7, unlinked), replica("b", 8, unlinked, temporary), replica("c", 99, unlinked)),
	Entry("of a dead primary is not guessed", instance(), "name one with --to", primary("p", 9, dead), replica("a", 7, unlinked), replica("b", 8, silent)),
)

var _ = DescribeTable("locating", func(shard *int, to, want string) {
	found, node, err := compose(cluster(), []Member{primary("p", 0), replica("a", 0), primary("q", 0, inShard1)}).Locate(shard, to)
	got := fmt.Sprint(err)
	if node != nil {
		got = fmt.Sprintf("<%d %s>", found.Index, node.Name)
	} else if err == nil {
		got = fmt.Sprintf("<%d>", found.Index)
	}
	Expect(got).To(ContainSubstring(want))
},
	Entry(nil, new(1), "", "<1>"),
	Entry(nil, nil, "q", "<1 q>"),
	Entry(nil, new(0), "pod-a", "<0 a>"),
	Entry(nil, nil, "", "has the shards 0, 1; name one with --shard"),
	Entry(nil, new(-1), "", "has no shard -1"),
	Entry(nil, new(1), "a", "a is in shard 0, not 1"),
	Entry(nil, nil, "z", "choose among p, a, q"),
)

var _ = Describe("gaps", func() {
	It("name the nodes, unless those are all", func() {
		Expect(compose(cluster(), []Member{primary("p", 0), replica("a", 0, silent), replica("b", 0, silent)}).Gaps).
			To(Equal([]Gap{{What: GapAgent, Why: "silent", Nodes: []string{"a", "b"}}}))
		Expect(compose(cluster(), []Member{primary("p", 0, silent), replica("a", 0, silent)}).Gaps).To(Equal([]Gap{{What: GapAgent, Why: "silent"}}))
	})

	pods := schema.GroupResource{Resource: "pods"}
	// fromAgent is the error that client-go makes of a body that is no Status.
	fromAgent := func(code int) error {
		return apierrors.NewGenericServerResponse(code, http.MethodGet, pods, "p:6380", "text", 0, true)
	}
	DescribeTable("tell the agent's answers from the API server's", func(err error, says string) {
		Expect(whyNoAnswer(err)).To(ContainSubstring(says))
	},
		Entry(nil, fromAgent(http.StatusNotFound), "older release"),
		Entry(nil, apierrors.NewNotFound(pods, "p"), "there is no pod"),
		Entry(nil, fromAgent(http.StatusServiceUnavailable), "does not answer its agent"),
		Entry(nil, apierrors.NewServiceUnavailable("error trying to reach service"), "cannot connect to port 6380"),
		Entry(nil, fmt.Errorf("get: %w", context.DeadlineExceeded), "NetworkPolicy"),
	)

	DescribeTable("stand in for an answer that is not the node's own", func(body, says string) {
		state, why := readState(strings.NewReader(body), "a")
		Expect(state).To(BeNil())
		Expect(why).To(ContainSubstring(says))
	},
		Entry("another node", `{"name": "b"}`, "another pod"),
		Entry("a web page", "<html>", "not an agent's"),
		Entry("too long", `{"name": "a", "x": "`+strings.Repeat("x", maxStateSize)+`"}`, "not an agent's"),
	)
})

var _ = Describe("blockers", func() {
	It("give one cause for each node, and none twice", func() {
		unmet := func(kind, reason string) func(*Member) {
			return func(m *Member) {
				m.Node.Status.Conditions = append(m.Node.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: reason})
			}
		}
		set := cluster()
		set.SetSummary(v1alpha2.Summary{Conditions: []metav1.Condition{
			{Type: v1alpha2.ConditionDegraded, Status: metav1.ConditionTrue, Reason: "CrashLoop", Message: "a: it exits"},
			{Type: v1alpha2.ConditionProgressing, Status: metav1.ConditionFalse, Reason: "Idle"},
		}})
		Expect(blockers(set, []Member{
			primary("p", 0, unmet(v1alpha2.ConditionWorkloadRollPending, "UpToDate")),
			replica("a", 0, unmet(v1alpha2.ConditionReady, "CrashLoop")),
			replica("b", 0, unmet(v1alpha2.ConditionACLApplied, "NoServer"), unmet(v1alpha2.ConditionReady, "CrashLoop")),
		})).To(HaveExactElements(HaveField("Message", "a: it exits"), And(HaveField("Node", "b"), HaveField("Reason", "CrashLoop"))))
	})
})
