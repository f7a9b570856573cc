package valkey

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
)

const (
	// switchOverRest spaces attempts that fail, since each may hold writes for a second.
	switchOverRest = 3 * time.Second
	// requestAttempts is how often a switchover is tried on a person's behalf.
	requestAttempts = 3
)

// MakePlan runs the planner on the memory in the status, and puts its new memory there.
func (p *pass) MakePlan(desired plan.Desired, observed plan.Observed) plan.Plan {
	desired.Replicated = true
	desired.ManualFailover = ptr.Deref(p.instance.Spec.Failover, v1alpha2.Failover{}).Mode == v1alpha2.FailoverNone
	p.addTimes(&observed)
	before := memoryOf(&p.instance.Status)
	if request := p.instance.Annotations[v1alpha2.AnnotationFailover]; request != p.clocks.request {
		p.clocks.request, p.clocks.switchFailures = request, 0
	}
	givenUp := desired.Request != nil && desired.Request.Member != p.storedPrimary && p.clocks.switchFailures >= requestAttempts
	if givenUp {
		desired.Request = nil
	}
	next := plan.Next(desired, observed, before)
	if givenUp {
		next.Answer = &plan.Answer{Refusal: "handing over did not succeed: " + p.clocks.switchFailure.Error()}
	}

	resting := time.Since(p.clocks.switchFailedAt) < switchOverRest && slices.ContainsFunc(next.Actions, isSwitchOver)
	if resting {
		next.Actions = slices.DeleteFunc(next.Actions, isSwitchOver)
		next.Findings = slices.Insert(next.Findings, 0, plan.Finding{
			Reason:  plan.ReasonSwitchingOver,
			Message: "handing over to " + next.Memory.Reign.Successor + " did not succeed, and will be tried again: " + p.clocks.switchFailure.Error(),
		})
	}
	if (resting || p.Paused()) && next.Memory.Reign.Successor != "" {
		// No intent is recorded that nobody is going to act on.
		next.Memory.Reign.LastTerm, next.Memory.Reign.Successor, next.Losses = before.Reign.LastTerm, before.Reign.Successor, nil
	}
	p.clocks.vacant.Note(!next.Served)
	p.record(next)
	return next
}

func isSwitchOver(action plan.Action) bool { return action.Verb == plan.SwitchOver }

// addTimes gives the planner, which has no clock, the durations that it needs.
func (p *pass) addTimes(observed *plan.Observed) {
	known := p.clocks.members
	p.clocks.members = map[string]*contacts{}
	for i, m := range p.Members {
		c, described := known[m.Node.Name], &observed.Members[i]
		if c == nil {
			c = &contacts{}
			c.operator.Touch(m.Asked) // an earlier operator may have been, until just now
		}
		p.clocks.members[m.Node.Name] = c
		if !m.Heard.IsZero() {
			c.operator.Heard(m.Heard, 0)
		}
		c.primary.Follow(m.Asked, m.Server, (described.Pod.ServerDown && !described.Pod.Lingering) || described.Loading)
		described.OperatorLost, described.PrimaryLost = c.operator.Lost(m.Asked), c.primary.Lost(m.Asked)
	}
	if p.clocks.routedTo != "" && p.clocks.routedTo == p.storedPrimary {
		observed.Routed = time.Since(p.clocks.routedAt)
	}
	observed.Vacant = p.clocks.vacant.Elapsed()
}

func memoryOf(status *v1alpha2.ValkeyStatus) plan.Memory {
	r := ptr.Deref(status.Replication, v1alpha2.ReplicationStatus{})
	return plan.Memory{
		Shards: map[int]plan.ShardMemory{0: {Primary: status.Primary, PrimaryRun: r.PrimaryRun, TemporaryReplica: r.TemporaryReplica}},
		Reign: plan.Reign{
			Term: r.Term, LastTerm: r.LastTerm, ReplicationID: r.ReplicationID, SelfFencing: r.SelfFencing,
			InSync: r.InSync, Successor: r.Successor, Draining: r.Draining,
		},
	}
}

func (p *pass) record(next plan.Plan) {
	status, shard, reign := &p.instance.Status, next.Memory.Shards[0], next.Memory.Reign
	status.Primary = shard.Primary
	// An autoscaler multiplies the number of pods that this selects, so it leaves the primary out, as replicas does.
	// kubectl scale cannot read "!=".
	status.Selector = fmt.Sprintf("%s=%s,%s notin (%s)", v1alpha2.LabelInstance, p.instance.Name, v1alpha2.LabelRole, v1alpha2.RolePrimary)
	status.Replicas, status.ReadyReplicas, status.ReadyReplicaNames = int32(max(0, len(p.Members)-1)), int32(len(next.ReadyReplicas)), next.ReadyReplicas
	status.Replication = &v1alpha2.ReplicationStatus{
		Term: reign.Term, LastTerm: reign.LastTerm, ReplicationID: reign.ReplicationID, PrimaryRun: shard.PrimaryRun, SelfFencing: reign.SelfFencing,
		InSync: reign.InSync, Successor: reign.Successor, Draining: reign.Draining, TemporaryReplica: shard.TemporaryReplica,
	}
}
