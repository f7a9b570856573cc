package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// instanceScene is a Valkey named v. A server's IP derives from its name.
type instanceScene struct {
	plan.Desired
	plan.Observed
	memory plan.Memory
	last   plan.Plan
}

// booted has every member running, held and blank.
func booted(replicas int) *instanceScene {
	s := &instanceScene{Desired: plan.Desired{Name: "v", Replicas: replicas, Replicated: true}}
	for index := range 1 + replicas {
		name := fmt.Sprintf("v-%d", index)
		s.Members = append(s.Members, plan.Member{Name: name, Position: topology.Position{Index: index}})
		s.restart(name, agent.DataStatus{}, 0)
	}
	return s
}

// reigning is a healthy Valkey that the planner has seen once. v-0 leads term 1, and all are at offset 100.
func reigning(replicas int) *instanceScene {
	s := booted(replicas)
	s.lead("v-0", agent.PrimaryConfig{Term: 1, Fence: replicas > 0, Alone: replicas == 0})
	for _, m := range s.Members[1:] {
		s.follow(m.Name, "v-0")
	}
	s.next()
	return s
}

func (s *instanceScene) member(name string) *plan.Member {
	return &s.Members[slices.IndexFunc(s.Members, func(m plan.Member) bool { return m.Name == name })]
}

func (s *instanceScene) server(name string) *topology.Server { return s.member(name).Server }

// restart gives the member a new process, which is held with what it has loaded.
func (s *instanceScene) restart(name string, word agent.DataStatus, offset int64) {
	m := s.member(name)
	m.Pod = plan.Pod{IP: "ip-" + name, NeverServed: true}
	m.Server = &topology.Server{
		RunID: "restarted", Offset: offset, Keys: offset,
		Replication: &topology.Replication{Data: word, ID: "own-" + name, PrimarySilence: topology.Never},
	}
}

func (s *instanceScene) lead(name string, config agent.PrimaryConfig) {
	m := s.member(name)
	m.Pod.Ready, m.Pod.NeverServed = true, false
	m.Server = &topology.Server{
		Peer: topology.Peer{Primary: true}, RunID: "1", Electable: true, Offset: 100, Keys: 100,
		Replication: &topology.Replication{
			Data: agent.DataStatus{Term: config.Term, Live: true, Final: true, Alone: config.Alone}, Config: config,
			ID: fmt.Sprint("term-", config.Term), PrimarySilence: topology.Never,
		},
	}
}

func (s *instanceScene) follow(name, primary string) {
	m, source := s.member(name), s.server(primary).Replication
	m.Pod.Ready, m.Pod.NeverServed = true, false
	m.Server = &topology.Server{
		RunID: "1", Electable: true, LinkUp: true, Offset: 100, Keys: 100,
		Replication: &topology.Replication{Data: agent.DataStatus{Term: source.Data.Term, Live: true}, ID: source.ID, PrimaryIP: "ip-" + primary},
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
	s.last = plan.Next(s.Desired, s.Observed, s.memory)
	s.memory = s.last.Memory
	var lines []string
	for _, a := range s.last.Actions {
		line := fmt.Sprintln(a.Verb, a.Member, a.IP)
		if a.Config.Term > 0 {
			line += a.Config.String()
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}
