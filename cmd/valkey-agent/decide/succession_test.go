package decide

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

func TestDecide(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Decide")
}

// aftermath is what the former primary "me" of shard 0 finds. Its replicas are "r1", "r2" and so on.
type aftermath struct {
	shards, replicas int
	// failed is a replica that had failed before the primary stopped.
	failed    string
	own       OwnCopy
	answers   []answer
	outranked []string
}

type answer func(*topology.ClusterServer)

func server(id, name string, edit answer) answer {
	return func(s *topology.ClusterServer) {
		s.ID, s.Name = id, name
		edit(s)
	}
}

func synced(id string, offset int64) answer {
	return server(id, "db-0-9", func(s *topology.ClusterServer) { s.PrimaryID, s.Electable, s.Offset, s.Keys = "me", true, offset, 1 })
}

func restarted(id string, offset, keys int64) answer {
	return server(id, "db-0-9", func(s *topology.ClusterServer) { s.PrimaryID, s.Offset, s.Keys = "me", offset, keys })
}

func owning(id, name string, epoch uint64) answer {
	return server(id, name, func(s *topology.ClusterServer) {
		s.Primary, s.Epoch, s.Slots = true, epoch, topology.Slots{{First: 0, Last: 9}}
	})
}

func blank(id, name string) answer {
	return server(id, name, func(s *topology.ClusterServer) { s.Primary = true })
}

func followingSuccessor(id, successor string) answer {
	return server(id, "db-0-9", func(s *topology.ClusterServer) {
		s.PrimaryID, s.View[successor] = successor, topology.Peer{ID: successor, Primary: true, Epoch: 6, Slots: topology.Slots{{First: 0, Last: 9}}}
	})
}

// crediting is a synced replica that takes "me" for the owner of these slots at this epoch.
func crediting(id string, epoch uint64, slots topology.Slots) answer {
	return func(s *topology.ClusterServer) {
		synced(id, 90)(s)
		s.View["me"] = topology.Peer{ID: "me", Primary: true, Epoch: epoch, Slots: slots}
	}
}

func (a aftermath) verdict() string {
	view := topology.View{}
	for shard := range a.shards {
		id := fmt.Sprint("p", shard)
		if shard == 0 {
			id = "me"
		}
		view[id] = topology.Peer{ID: id, IP: "known", Primary: true, Epoch: 5, Slots: topology.EvenShare(shard, a.shards)}
	}
	for i := range a.replicas {
		id := fmt.Sprint("r", i+1)
		view[id] = topology.Peer{ID: id, IP: "known", PrimaryID: "me", Failed: id == a.failed}
	}
	s := Succession{Remembered: maps.Clone(view), Own: a.own, Name: "db-0-0", PeerCount: a.replicas}
	for _, id := range a.outranked {
		s.Held = append(s.Held, agent.HeldPrimary{ID: id})
	}
	me := view["me"]
	me.Myself = true
	s.Remembered["me"] = me
	for _, describe := range a.answers {
		heard := &topology.ClusterServer{View: maps.Clone(view), CurrentEpoch: 5}
		describe(heard)
		s.Answers = append(s.Answers, Peer{ClusterServer: heard})
	}
	switch v := s.Decide(); v.Kind {
	case Resume:
		return "resume"
	case Promote:
		corrections := ""
		for _, replica := range v.Misinformed {
			corrections += fmt.Sprintf("disown %s at %s, ", s.Remembered.GivenAway(replica.View), replica.ID)
		}
		return fmt.Sprint(corrections, "promote ", v.Peer.ID, " ", v.Modes)
	case Follow:
		return "follow " + v.Peer.ID
	default:
		return "wait: " + v.Reason
	}
}

var _ = Describe("A former primary", func() {
	var none OwnCopy
	stale, complete := OwnCopy{Exists: true, Offset: 50}, OwnCopy{Exists: true, Complete: true, Offset: 100}
	beforeMove := topology.Slots{{First: 0, Last: 9000}}
	waitFor := func(id string) OmegaMatcher { return MatchRegexp(`^wait: .* %s (may|has)`, id) }
	with := func(shards, replicas int, own OwnCopy, answers ...answer) aftermath {
		return aftermath{shards: shards, replicas: replicas, own: own, answers: answers}
	}

	DescribeTable("decides", func(a aftermath, want any) { Expect([]string{a.verdict()}).To(ConsistOf(want)) },
		Entry("with no replica, to resume", with(1, 0, none), "resume"),
		Entry("with a silent replica, to wait", with(1, 1, none), waitFor("r1")),
		Entry("with a silent replica, to wait even on a complete copy, since it may have taken over", with(3, 1, complete), waitFor("r1")),
		Entry("not to wait for a replica that had failed, on a complete copy", aftermath{shards: 3, replicas: 1, failed: "r1", own: complete}, "resume"),
		Entry("to wait for it where no majority could say that it was promoted", aftermath{shards: 2, replicas: 1, failed: "r1", own: complete}, waitFor("r1")),
		Entry("to wait for a replica that had failed, with no copy", aftermath{shards: 3, replicas: 1, failed: "r1"}, waitFor("r1")),

		Entry("on a takeover with one shard", with(1, 1, none, synced("r1", 90)), "promote r1 [Takeover]"),
		Entry("on a takeover with two shards", with(2, 1, stale, synced("r1", 90)), "promote r1 [Takeover]"),
		Entry("on an election first with three", with(3, 1, none, synced("r1", 90)), "promote r1 [Force Takeover]"),
		Entry("on no takeover where a silent replica could have been elected", with(3, 2, none, synced("r1", 90)), "promote r1 [Force]"),
		Entry("on the replica that is furthest", with(1, 2, none, synced("r1", 80), synced("r2", 90)), "promote r2 [Takeover]"),
		Entry("on a synced replica before a restarted one", with(1, 2, none, restarted("r1", 95, 1), synced("r2", 90)), "promote r2 [Takeover]"),
		Entry("to resume from a clean save that is ahead", with(1, 1, complete, synced("r1", 90)), "resume"),
		Entry("on a synced replica that is level with a clean save", with(1, 1, complete, synced("r1", 100)), "promote r1 [Takeover]"),

		Entry("to resume from a complete copy that has slots which the replica never heard of",
			with(2, 1, OwnCopy{Exists: true, Complete: true}, crediting("r1", 4, topology.Slots{{First: 0, Last: 9}})), "resume"),
		Entry("to wait for a replica to hear of the latest epoch", with(2, 1, none, func(s *topology.ClusterServer) { synced("r1", 90)(s); s.CurrentEpoch = 4 }),
			ContainSubstring("latest epoch")),
		Entry("to wait for a successor that missed a move to hear from the new owner", with(2, 1, none, crediting("r1", 4, beforeMove)), ContainSubstring("moved away")),
		Entry("to wait a little for one that knows no owner of those slots", with(2, 1, none, func(s *topology.ClusterServer) {
			synced("r1", 90)(s)
			s.View["p1"] = topology.Peer{ID: "p1", Primary: true, Epoch: 4}
		}), ContainSubstring("moved away")),
		Entry("to correct a successor that the new owner's epoch would not convince", with(2, 1, none, crediting("r1", 5, beforeMove)), "disown 8192-9000 at r1, promote r1 [Takeover]"),
		Entry("to correct another replica that missed it", with(2, 2, none, synced("r1", 95), crediting("r2", 4, beforeMove)), "disown 8192-9000 at r2, promote r1 [Takeover]"),
		Entry("not to correct a successor that knows more than its own file", with(2, 1, none, crediting("r1", 6, beforeMove)), "promote r1 [Takeover]"),
		Entry("not to correct a successor that missed slots it took", with(2, 1, none, crediting("r1", 4, topology.Slots{{First: 0, Last: 9}})), "promote r1 [Takeover]"),

		Entry("never on a replica that restarted empty", with(1, 1, stale, restarted("r1", 90, 0)), "resume"),
		Entry("on a restarted replica that is ahead of a stale snapshot", with(1, 1, stale, restarted("r1", 90, 1)), "promote r1 [Takeover]"),
		Entry("not on one that is behind it", with(1, 1, stale, restarted("r1", 40, 1)), "resume"),
		Entry("not on one over a complete copy", with(1, 1, complete, restarted("r1", 200, 1)), "resume"),
		Entry("not on one while another is silent", with(1, 2, none, restarted("r1", 90, 1)), waitFor("r2")),

		Entry("to follow its successor", with(1, 2, complete, owning("r1", "db-0-1", 6)), "follow r1"),
		Entry("to follow a successor that it never met", with(1, 1, none, owning("new", "db-0-1", 6)), "follow new"),
		Entry("not to follow an older claim", with(1, 1, complete, owning("r1", "db-0-1", 4)), "resume"),
		Entry("not to follow another shard that took some slots", with(2, 0, complete, owning("p1", "db-1-0", 6)), "resume"),
		Entry("to follow a successor that it only hears of", aftermath{
			shards: 3, replicas: 2, failed: "r2", own: complete, answers: []answer{followingSuccessor("r1", "r2")},
		}, "follow r2"),
		Entry("not to wait for a replica that is held back as an earlier primary", aftermath{shards: 1, replicas: 1, outranked: []string{"r1"}}, "resume"),
		Entry("still to wait for its other replica then", aftermath{shards: 1, replicas: 2, outranked: []string{"r1"}}, waitFor("r2")),

		Entry("not to wait for a replica whose pod was replaced", with(1, 1, none, blank("new", "db-0-1")), "resume"),
		Entry("not to count another shard's pod at a replica's address", with(1, 1, none, blank("new", "db-1-1")), waitFor("r1")),
	)

	DescribeTable("stops waiting for another that is held back", func(held agent.HeldPrimary, want bool) {
		remembered := topology.View{
			"me": {ID: "me", Myself: true, Primary: true, Epoch: 5}, "replica": {ID: "replica", PrimaryID: "me"}, "deposed": {ID: "deposed", Primary: true},
		}
		outranked := Succession{Remembered: remembered, Name: "db-0-0", Held: []agent.HeldPrimary{held}}.outranked()
		Expect(slices.Contains(outranked, held.ID)).To(Equal(want))
	},
		Entry("if that is its replica", agent.HeldPrimary{ID: "replica", Epoch: 4}, true),
		Entry("if that was deposed while it was down", agent.HeldPrimary{ID: "deposed", Epoch: 4, Name: "db-0-1"}, true),
		Entry("not with a later epoch", agent.HeldPrimary{ID: "deposed", Epoch: 6, Name: "db-0-1"}, false),
		Entry("not in another shard", agent.HeldPrimary{ID: "deposed", Epoch: 4, Name: "db-1-1"}, false),
		Entry("not if it never met that one", agent.HeldPrimary{ID: "stranger", Epoch: 4, Name: "db-0-1"}, false),
	)
})
