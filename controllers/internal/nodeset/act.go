package nodeset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// ErrUnderWay is what Perform returns where it sends nothing, because an earlier pass just has.
var ErrUnderWay = errors.New("the step is under way")

// act stores the plan's intent, and only then carries it out.
func (p *Pass) act(ctx context.Context) error {
	// Clients come first: they may be waiting for a Service to move.
	services := p.kind.EnsureServices(ctx)
	if p.foreignSecrets {
		// A new server would share another owner's credentials, and could be taken for one of its own.
		p.Plan.Actions = slices.DeleteFunc(p.Plan.Actions, func(action plan.Action) bool { return action.Verb == plan.Create })
	}
	if len(p.Plan.Actions) == 0 {
		return services
	}
	if err := p.StoreIntent(ctx); err != nil {
		return err
	}
	return errors.Join(services, p.performAll(ctx))
}

// StoreIntent writes the status as planned, for a step that must not get ahead of it.
func (p *Pass) StoreIntent(ctx context.Context) error {
	p.summarize(nil)
	return p.store(ctx)
}

// performAll takes each member's actions in order, and the members side by side.
func (p *Pass) performAll(ctx context.Context) error {
	byMember := map[string][]plan.Action{}
	for _, action := range p.Plan.Actions {
		byMember[action.Member] = append(byMember[action.Member], action)
		if m := p.Member(action.Member); m != nil && m.Pod != nil {
			delete(p.notes.idle, m.Pod.UID) // the action may give it writes to serve
		}
	}
	var (
		wg       sync.WaitGroup
		mu       sync.Mutex
		failures []error
	)
	for _, actions := range byMember {
		wg.Go(func() {
			for _, action := range actions {
				if err := p.perform(ctx, action); errors.Is(err, ErrUnderWay) {
					return
				} else if err != nil {
					mu.Lock()
					failures = append(failures, p.noteFailure(ctx, action, err))
					mu.Unlock()
					return
				}
				p.announce(ctx, action)
			}
		})
	}
	wg.Wait()
	return errors.Join(failures...)
}

func (p *Pass) perform(ctx context.Context, action plan.Action) error {
	m := p.Member(action.Member)
	switch action.Verb {
	case plan.Create:
		return p.createNode(ctx, action)
	case plan.Restart:
		return p.grantRestart(ctx, m)
	case plan.Delete:
		return p.removeMember(ctx, m)
	case plan.Save:
		return m.Conn.Save(ctx)
	default:
		return p.kind.Perform(ctx, m, action)
	}
}

// noteFailure returns an error of Kubernetes for a retry. A server's is left to the next
// pass, which plans from what the server says then.
func (p *Pass) noteFailure(ctx context.Context, action plan.Action, err error) error {
	switch action.Verb {
	case plan.Create, plan.Restart, plan.Delete:
		return p.NoteStall(fmt.Errorf("ValkeyNode %s: %w", action.Member, err))
	case plan.Migrate, plan.Weigh:
		if servers.Refused(err) {
			p.findings = append(p.findings, plan.Finding{Reason: plan.ReasonMigrationFailed, Message: action.Member + " refused to migrate slots: " + err.Error(), Fault: true})
		}
	default:
	}
	log.FromContext(ctx).Info("A step did not succeed", "verb", action.Verb, "node", action.Member, "cause", err.Error())
	return nil
}

// announce logs every action, and makes an event of those that a user would ask about.
func (p *Pass) announce(ctx context.Context, action plan.Action) {
	if action.Verb == plan.Disconnect {
		return // it is repeated several times a second
	}
	log.FromContext(ctx).Info("Acted", "verb", action.Verb, "node", action.Member, "mode", action.Mode, "id", action.ID, "ip", action.IP,
		"slots", action.Slots.String(), "term", action.Config.Term)
	event := func(kind, reason, format string, args ...any) {
		// Events with the same reason and related object are merged, and only the first one's text is kept.
		p.events.Eventf(p.Set, p.Member(action.Member).Node, kind, reason, string(action.Verb), "%s", owned.Brief(fmt.Sprintf(format, args...)))
	}
	switch {
	case action.Verb == plan.Restart:
		event(corev1.EventTypeNormal, "Restarting", "Restarting %s", action.Member)
	case action.Verb == plan.Delete:
		event(corev1.EventTypeNormal, "NodeRemoved", "Removing %s, whose data is served elsewhere", action.Member)
	case action.Verb == plan.Migrate:
		metrics.CountMigrationBatch(p.Set)
		event(corev1.EventTypeNormal, plan.ReasonMigratingSlots, "Migrating slots %s from %s", action.Slots, action.Member)
	case action.Verb == plan.SwitchOver, action.Verb == plan.Failover && action.Mode == topology.FailoverPlanned:
		p.countFailover(action, true)
		event(corev1.EventTypeNormal, "PlannedFailover", "Handing over to %s", action.Member)
	case action.Verb == plan.Failover:
		p.countFailover(action, false)
		event(corev1.EventTypeWarning, "Failover", "Promoting %s (%s), since its primary is dead", action.Member, action.Mode)
	case action.Verb == plan.Promote && action.ID == action.Member:
		event(corev1.EventTypeNormal, "PrimaryResumed", "%s has the newest data, and is the primary again", action.Member)
	case action.Verb == plan.Promote && action.ID != "":
		p.countFailover(action, false)
		event(corev1.EventTypeWarning, "Failover", "Promoted %s in place of %s, which is dead or fenced", action.Member, action.ID)
	}
}

// countFailover counts once, however often a cluster's replica has to be told.
func (p *Pass) countFailover(action plan.Action, planned bool) {
	server := p.Member(action.Member).Server
	attempt := fmt.Sprint(action.Config.Term, server.PrimaryID, server.View[server.PrimaryID].Epoch)
	if last, _ := p.notes.failovers.Swap(action.Member, attempt); last != attempt {
		metrics.CountFailover(p.Set, planned)
	}
}
