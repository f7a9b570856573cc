package command

import (
	"math"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/overview"
)

var _ = Describe("the status tree", func() {
	serving := func(name, role string, lag int64) overview.Node {
		return overview.Node{
			Name: name, Role: role, Ready: true, LagBytes: &lag, UsedMemory: new(int64(300 << 20)), MaxMemory: new(int64(1 << 30)),
			KubernetesNode: "worker-1", Zone: new("west-a"),
		}
	}

	It("shows what is known of a cluster, and why the rest is not", func() {
		syncing := serving("shop-0-2", "replica", 0)
		syncing.Ready, syncing.Reason, syncing.Temporary, syncing.InSync, syncing.MaxMemory, syncing.Zone = false, "PodNotReady", true, new(false), new(int64(0)), new("")
		Expect(statusText(&overview.Overview{
			Kind: "ValkeyCluster", Namespace: "prod", Name: "shop", State: "Degraded", Reason: "Unschedulable",
			Shards: []overview.Shard{
				{Slots: "0-16383", SlotCount: 16384, Nodes: []overview.Node{serving("shop-0-0", "primary", 0), serving("shop-0-1", "replica", 1536), syncing}},
				{Index: 1, Leaving: true, Nodes: []overview.Node{{Name: "shop-1-0", RollPending: true}}},
			},
			Blockers: []overview.Notice{{Reason: "Rolling", Message: "next"}, {Node: "a", Reason: "NoPod"}, {Node: "b", Reason: "NoPod"}},
			Warnings: []overview.Notice{{Reason: "Rule", Message: "one\ntwo\x1b[2J"}},
			Gaps:     []overview.Gap{{What: "lag and memory", Why: "there is no pod", Nodes: []string{"shop-1-0"}}},
		})).To(Equal(`ValkeyCluster prod/shop: Degraded (Unschedulable)

NAME         ROLE     STATUS                 LAG       MEMORY           NODE      ZONE    SLOTS
shard 0                                                                                   0-16383 (16384)
├─ shop-0-0  primary  Ready                  -         300Mi/1Gi (29%)  worker-1  west-a
├─ shop-0-1  replica  Ready                  1.5Ki     300Mi/1Gi (29%)  worker-1  west-a
└─ shop-0-2  replica  PodNotReady,temporary  unsynced  300Mi            worker-1  -
shard 1               leaving                                                             none
└─ shop-1-0  ?        NotReady,outdated      ?         ?                ?         ?

Waiting on:
  Rolling: next
  NoPod [a, b]

Warnings:
  Rule: one
  Rule: two [2J

Unknown (?):
  lag and memory: there is no pod [shop-1-0]
`))
	})

	It("gives a Valkey no slots, and a cause once for all objects", func() {
		view := func(name string) *overview.Overview {
			return &overview.Overview{
				Kind: "Valkey", Name: name, Shards: []overview.Shard{{Nodes: []overview.Node{serving(name+"-0", "primary", 0)}}},
				Gaps: []overview.Gap{{What: "zone", Why: "you may not get nodes"}},
			}
		}
		text := statusText(view("a"), view("b"))
		Expect(text).To(And(ContainSubstring("ZONE\nb\n└─ b-0"), HaveSuffix("zone: you may not get nodes [a, b]\n")))
		Expect(strings.Count(text, "you may not")).To(Equal(1))
	})

	It("cuts a long list of slots between two ranges", func() {
		row := shardRow(overview.Shard{Slots: "0-1000,2000-3000,4000-5000,6000-7000,8000-9000", SlotCount: 5005})
		Expect(row).To(ContainElement("0-1000,2000-3000,4000-5000,... (5005)"))
	})

	DescribeTable("sizes", func(bytes int, text string) { Expect(byteSize(int64(bytes))).To(Equal(text)) },
		Entry(nil, 0, "0B"), Entry(nil, 1023, "1023B"), Entry(nil, 1024, "1Ki"), Entry(nil, 1<<20-1, "1Mi"), Entry(nil, math.MaxInt64, "8Ei"),
	)
})
