package plan_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Plan")
}

// scene is a cluster named c whose servers all share one view. A server's ID and IP derive from its name.
type scene struct {
	cluster.Desired
	cluster.Observed
	Members []member
	view    topology.View
	memory  cluster.Memory
	last    cluster.Plan
}

type member struct {
	plan.Member
	Server  *topology.ClusterServer
	Weights *topology.Weights
}

func wanting(shards, replicas int) *scene {
	desired := plan.Desired{Naming: topology.Naming{Owner: "c", Mode: agent.ModeCluster}, Replicas: replicas, MaxParallelShards: 1}
	return &scene{Desired: cluster.Desired{Desired: desired, Shards: shards}, view: topology.View{}}
}

// started has every wanted member running as an empty primary, and all have met.
func started(shards, replicas int) *scene {
	s := wanting(shards, replicas)
	for shard := range shards {
		for index := range 1 + replicas {
			s.add(shard, index)
		}
	}
	return s
}

// settled is a healthy cluster that the planner has seen once. Index 0 is each shard's primary.
func settled(shards, replicas int) *scene {
	s := started(shards, replicas)
	for _, m := range s.Members {
		if m.Index == 0 {
			s.own(m.Name, topology.EvenShare(m.Shard, shards))
		} else {
			s.follow(m.Name, topology.Naming{Owner: "c"}.NodeName(topology.Position{Shard: m.Shard}))
		}
	}
	s.next()
	return s
}

func (s *scene) add(shard, index int) {
	at := topology.Position{Shard: shard, Index: index}
	name := topology.Naming{Owner: "c"}.NodeName(at)
	s.Members = append(s.Members, member{Member: plan.Member{Name: name, Position: at}})
	s.start(name, name)
}

// start gives the member a new pod with an empty server.
func (s *scene) start(name, id string) {
	m := s.member(name)
	m.AwaitsRestart, m.Pod = false, plan.Pod{IP: "ip-" + id, NeverServed: true}
	m.Server = &topology.ClusterServer{Server: topology.Server{RunID: "1"}, ID: id, ClusterOK: true}
	s.view[id] = topology.Peer{ID: id, IP: m.Pod.IP, Primary: true}
}

func (s *scene) member(name string) *member {
	return &s.Members[slices.IndexFunc(s.Members, func(m member) bool { return m.Name == name })]
}

func (s *scene) own(name string, slots topology.Slots) {
	s.join(name, topology.Peer{Primary: true, Slots: slots, Epoch: 1})
}

func (s *scene) follow(name, primaryID string) { s.join(name, topology.Peer{PrimaryID: primaryID}) }

func (s *scene) join(name string, role topology.Peer) {
	m := s.member(name)
	role.ID, role.IP = m.Server.ID, m.Pod.IP
	s.view[role.ID] = role
	m.Pod.Ready, m.Pod.NeverServed = true, false
	m.Server.Electable, m.Server.LinkUp, m.Server.Keys = true, !role.Primary, 100
}

// kill ends the member's pod, and lets the others notice.
func (s *scene) kill(name string) {
	m := s.member(name)
	peer := s.view[m.Server.ID]
	peer.Suspected = true
	s.view[peer.ID] = peer
	m.Server, m.Pod = nil, plan.Pod{ServerDown: true, NeverServed: true, Blank: !s.Volumes}
	for _, other := range s.Members {
		if other.Server != nil && s.view[other.Server.ID].PrimaryID == peer.ID {
			other.Server.LinkUp = false
		}
	}
}

func (s *scene) outdate() {
	for i := range s.Members {
		s.Members[i].AwaitsRestart = true
	}
}

// next runs one pass and returns its actions, each as a line of words.
func (s *scene) next() []string {
	for _, m := range s.Members {
		if m.Server != nil {
			m.Server.SetRole(s.view[m.Server.ID])
			m.Server.View = s.view
		}
	}
	s.last = s.plan()
	s.memory = s.last.Memory
	return describe(s.last.Actions)
}

func (s *scene) observed() cluster.Observed {
	observed := s.Observed
	observed.Servers, observed.Weights = map[string]*topology.ClusterServer{}, map[string]*topology.Weights{}
	for _, m := range s.Members {
		observed.Members, observed.Servers[m.Name], observed.Weights[m.Name] = append(observed.Members, m.Member), m.Server, m.Weights
	}
	return observed
}

// plan runs one pass on the servers as they are, and keeps nothing.
func (s *scene) plan() cluster.Plan { return cluster.Next(s.Desired, s.observed(), s.memory) }

// describe gives each action as its verb, its member and its main arguments.
func describe(actions []plan.Action) (lines []string) {
	for _, a := range actions {
		line := a.Verb() + " " + a.Member
		for _, name := range []string{"IP", "ID", "To", "Slots", "Mode", "Config"} {
			if field := reflect.ValueOf(a.Step).FieldByName(name); field.IsValid() {
				line += fmt.Sprint(" ", field)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func beFault(reason, message string) OmegaMatcher {
	return And(HaveField("Fault", true), HaveField("Reason", reason), HaveField("Message", ContainSubstring(message)))
}

func BenchmarkNext(b *testing.B) {
	for _, shards := range []int{30, 120} {
		b.Run(fmt.Sprintf("%dx2", shards), func(b *testing.B) {
			s := settled(shards, 2)
			observed := s.observed()
			b.ReportAllocs()
			for b.Loop() {
				if next := cluster.Next(s.Desired, observed, s.memory); len(next.Findings) > 0 {
					b.Fatal(next.Findings)
				}
			}
		})
	}
}
