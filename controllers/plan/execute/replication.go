package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

// ReplicatedConn is a connection to a Valkey's server.
type ReplicatedConn interface {
	ObserveReplicated(ctx context.Context) (*topology.ReplicatedServer, error)
	SetPrimaryConfig(ctx context.Context, config agent.PrimaryConfig) error
	Promote(ctx context.Context, config agent.PrimaryConfig) error
	Follow(ctx context.Context, ip string) error
	FollowNobody(ctx context.Context) error
	DisconnectClients(ctx context.Context) error
	DisconnectIdleClients(ctx context.Context) error
	RelayTo(ctx context.Context, ip string) error
	PauseWrites(ctx context.Context, limit time.Duration) error
	ResumeWrites(ctx context.Context) error
}

// Probe is the operator's attempt to observe one member's server.
type Probe struct {
	// Ended is when the attempt ended, and Heard when the server last sent anything; zero if it never has.
	Ended, Heard time.Time
}

// Replication plans and acts for one Valkey. What it keeps is lost with the operator, which only makes it wait longer.
type Replication struct {
	Clock Clock

	// observed is what the last plan was made from.
	observed map[string]*topology.ReplicatedServer
	contacts map[string]*contacts
	// routedTo is where the primary Service has pointed for as long as routed has run.
	routedTo       string
	routed, vacant stopwatch
	// failed counts from when request was made. Its last failure was at failedAt.
	failed   replication.FailedSwitchOvers
	failedAt time.Time
	request  plan.Request
}

// contacts are a member's with the operator, and with whichever primary it follows.
type contacts struct{ operator, primary topology.Contact }

// Plan runs the planner with the timers. probes has an entry for each member.
func (e *Replication) Plan(desired replication.Desired, observed replication.Observed, probes map[string]Probe, memory replication.Memory) replication.Plan {
	now, known := e.Clock.Now(), e.contacts
	e.contacts, observed.Silences = map[string]*contacts{}, map[string]replication.Silences{}
	for _, m := range observed.Members {
		c, probe := known[m.Name], probes[m.Name]
		if c == nil {
			c = &contacts{}
			c.operator.Touch(probe.Ended) // an earlier operator may have been in touch until just now
		}
		if !probe.Heard.IsZero() {
			c.operator.Heard(probe.Heard, 0)
		}
		c.primary.Follow(probe.Ended, observed.Servers[m.Name], (m.Pod.ServerDown && !m.Pod.Lingering) || m.Silence.Kind == topology.SilenceLoading)
		e.contacts[m.Name] = c
		observed.Silences[m.Name] = replication.Silences{OperatorLost: c.operator.Lost(probe.Ended), PrimaryLost: c.primary.Lost(probe.Ended)}
	}
	if e.routedTo == memory.Primary {
		observed.Routed = e.routed.elapsed(now)
	}
	if desired.Request != nil && *desired.Request != e.request {
		e.request, e.failed.Count = *desired.Request, 0
	} else if desired.Request == nil {
		e.request = plan.Request{}
	}
	e.failed.Since = now.Sub(e.failedAt)
	observed.Vacant, observed.FailedSwitchOvers, e.observed = e.vacant.elapsed(now), e.failed, observed.Servers
	next := replication.Next(desired, observed, memory)
	e.vacant.note(now, !next.Served)
	return next
}

// Routed notes the member at which the primary Service points; "" if that has just changed, or is unknown.
func (e *Replication) Routed(member string) {
	if member != e.routedTo {
		e.routedTo, e.routed = member, stopwatch{}
	}
	e.routed.note(e.Clock.Now(), member != "")
}

// Perform carries out an action of the last plan. conns has those of the members that answered.
func (e *Replication) Perform(ctx context.Context, conns map[string]ReplicatedConn, action plan.Action) error {
	conn := conns[action.Member]
	switch step := action.Step.(type) {
	case replication.SwitchOver:
		err := e.switchOver(ctx, conns[step.From], conn, step.Config, step.Relay)
		if err != nil {
			e.failed.Cause, e.failed.Count, e.failedAt = err.Error(), e.failed.Count+1, e.Clock.Now()
		}
		return err
	case replication.Promote:
		return promote(ctx, conn, e.observed[action.Member], step.Config)
	case replication.SetPrimaryConfig:
		return conn.SetPrimaryConfig(ctx, step.Config)
	case replication.Follow:
		return conn.Follow(ctx, step.IP)
	case replication.FollowNobody:
		return conn.FollowNobody(ctx)
	case replication.Relay:
		return conn.RelayTo(ctx, step.IP)
	case replication.Disconnect:
		return conn.DisconnectClients(ctx)
	}
	return fmt.Errorf("the planner asked for the unknown step %s", action.Verb())
}

// promote looks once more, since a connection dials again by itself and may reach a server that has just restarted.
func promote(ctx context.Context, conn ReplicatedConn, seen *topology.ReplicatedServer, config agent.PrimaryConfig) error {
	now, err := conn.ObserveReplicated(ctx)
	if err != nil {
		return err
	}
	if now.RunID != seen.RunID || now.Data.Stopping {
		return errors.New("the server has restarted, or is stopping")
	}
	return conn.Promote(ctx, config)
}
