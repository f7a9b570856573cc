package plan_test

import (
	"fmt"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

// instanceScene is a Valkey named v. A server's IP derives from its name.
type instanceScene struct {
	replication.Desired
	replication.Observed
	Members []replicatedMember
	memory  replication.Memory
	last    replication.Plan
}

type replicatedMember struct {
	plan.Member
	replication.Silences
	Server *topology.ReplicatedServer
}

// booted has every member running, held and blank.
func booted(replicas int) *instanceScene {
	s := &instanceScene{Desired: replication.Desired{Desired: plan.Desired{Naming: topology.Naming{Owner: "v", Mode: agent.ModeReplication}, Replicas: replicas}}}
	for index := range 1 + replicas {
		name := fmt.Sprintf("v-%d", index)
		s.Members = append(s.Members, replicatedMember{Member: plan.Member{Name: name, Position: topology.Position{Index: index}}})
		s.restart(name, agent.DataStatus{}, 0)
	}
	return s
}

// serving is a healthy Valkey that the planner has seen once. v-0 leads term 1, and all are at offset 100.
func serving(replicas int) *instanceScene {
	s := booted(replicas)
	s.lead("v-0", agent.PrimaryConfig{Term: 1, Fence: replicas > 0, Alone: replicas == 0})
	for _, m := range s.Members[1:] {
		s.follow(m.Name, "v-0")
	}
	s.next()
	return s
}

func (s *instanceScene) member(name string) *replicatedMember {
	return &s.Members[slices.IndexFunc(s.Members, func(m replicatedMember) bool { return m.Name == name })]
}

func (s *instanceScene) server(name string) *topology.ReplicatedServer { return s.member(name).Server }

// restart gives the member a new process, which is held with what it has loaded.
func (s *instanceScene) restart(name string, status agent.DataStatus, offset int64) {
	m := s.member(name)
	m.Pod = plan.Pod{IP: "ip-" + name, NeverServed: true}
	m.Server = &topology.ReplicatedServer{
		Server: topology.Server{RunID: "restarted", Offset: offset, Keys: offset, Stream: topology.Stream{ID: "own-" + name}},
		Data:   status, PrimarySilence: topology.Never,
	}
}

func (s *instanceScene) lead(name string, config agent.PrimaryConfig) {
	m := s.member(name)
	m.Pod.Ready, m.Pod.NeverServed = true, false
	m.Server = &topology.ReplicatedServer{
		Server: topology.Server{Primary: true, RunID: "1", Electable: true, Offset: 100, Keys: 100, Stream: topology.Stream{ID: fmt.Sprint("term-", config.Term)}},
		Data:   agent.DataStatus{Term: config.Term, Live: true, Final: true, Alone: config.Alone}, Config: config,
		PrimarySilence: topology.Never,
	}
}

func (s *instanceScene) follow(name, primary string) {
	m, source := s.member(name), s.server(primary)
	m.Pod.Ready, m.Pod.NeverServed = true, false
	m.Server = &topology.ReplicatedServer{
		Server: topology.Server{RunID: "1", Electable: true, LinkUp: true, Offset: 100, Keys: 100, Stream: source.Stream},
		Data:   agent.DataStatus{Term: source.Data.Term, Live: true}, PrimaryIP: "ip-" + primary,
	}
}

// kill ends the member's pod, and lets its replicas notice.
func (s *instanceScene) kill(name string) {
	s.remove(name)
	for _, other := range s.Members {
		if other.Server != nil && other.Server.PrimaryIP == "ip-"+name {
			other.Server.LinkUp = false
		}
	}
}

// remove ends the member's pod as far as Kubernetes knows.
func (s *instanceScene) remove(name string) {
	m := s.member(name)
	m.Server, m.Pod = nil, plan.Pod{ServerDown: true, NeverServed: true, Blank: !s.Volumes}
}

// silence has v-0 stop answering, while its pod stays.
func (s *instanceScene) silence(toOperator, toReplicas time.Duration) {
	s.Members[0].Server, s.Members[0].OperatorLost = nil, toOperator
	for i := range s.Members[1:] {
		m := &s.Members[1+i]
		m.PrimaryLost, m.Server.PrimarySilence = toReplicas, toReplicas
	}
}

func (s *instanceScene) ask(name string) { s.Request = &plan.Request{Member: name} }

// next runs one pass and returns its actions, each as a line of words.
func (s *instanceScene) next() []string {
	observed := s.Observed
	observed.Servers, observed.Silences = map[string]*topology.ReplicatedServer{}, map[string]replication.Silences{}
	for _, m := range s.Members {
		observed.Members, observed.Servers[m.Name], observed.Silences[m.Name] = append(observed.Members, m.Member), m.Server, m.Silences
	}
	s.last = replication.Next(s.Desired, observed, s.memory)
	s.memory = s.last.Memory
	return describe(s.last.Actions)
}
