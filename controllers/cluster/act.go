package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/controllers/owned"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/podfiles"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/controllers/valkey"
)

// act carries out the plan, each member's actions in order and the members side by side.
func (p *pass) act(ctx context.Context) error {
	if len(p.plan.Actions) == 0 {
		return nil
	}
	// Intent is stored before anything is done.
	p.summarize(nil)
	if err := p.store(ctx); err != nil {
		return err
	}
	byMember := map[string][]plan.Action{}
	for _, action := range p.plan.Actions {
		byMember[action.Member] = append(byMember[action.Member], action)
	}
	var (
		wg       sync.WaitGroup
		mu       sync.Mutex
		failures []error
	)
	for _, actions := range byMember {
		wg.Go(func() {
			for _, action := range actions {
				if err := p.perform(ctx, action); err != nil {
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

func (p *pass) perform(ctx context.Context, action plan.Action) error {
	m := p.member(action.Member)
	switch action.Verb {
	case plan.Create:
		return p.createNode(ctx, action)
	case plan.Restart:
		return p.grantRestart(ctx, m)
	case plan.Delete:
		return p.deleteNode(ctx, m.node)
	case plan.Meet:
		return m.conn.Meet(ctx, action.IP, podfiles.ClientPort, podfiles.BusPort)
	case plan.Forget:
		return m.conn.Forget(ctx, action.ID)
	case plan.Replicate:
		return m.conn.Replicate(ctx, action.ID)
	case plan.Detach:
		return m.conn.Detach(ctx)
	case plan.AddSlots:
		return m.conn.AddSlots(ctx, action.Slots)
	case plan.Migrate:
		return m.conn.MigrateSlots(ctx, action.Slots, action.ID)
	case plan.Failover:
		return failOver(ctx, m, action.Mode)
	}
	return fmt.Errorf("the planner asked for the unknown action %q", action.Verb)
}

// failOver looks once more before it overrules a primary, since a silent member elsewhere
// can make an observation seconds old.
func failOver(ctx context.Context, m *member, mode topology.FailoverMode) error {
	if mode != topology.FailoverPlanned {
		now, err := m.conn.Observe(ctx)
		if err != nil {
			return err
		}
		if now.LinkUp || !now.Follows(m.server.PrimaryID) {
			return errors.New("the replica has a primary again")
		}
	}
	return m.conn.Failover(ctx, mode)
}

// noteFailure returns an error of Kubernetes for a retry. A server's is left to the next
// pass, which plans from what the server says then.
func (p *pass) noteFailure(ctx context.Context, action plan.Action, err error) error {
	switch action.Verb {
	case plan.Create, plan.Restart, plan.Delete:
		return p.noteStall(fmt.Errorf("ValkeyNode %s: %w", action.Member, err))
	case plan.Migrate:
		if valkey.Refused(err) {
			p.findings = append(p.findings, plan.Finding{Reason: plan.ReasonMigrationFailed, Message: action.Member + " refused to migrate slots: " + err.Error(), Fault: true})
		}
	default:
	}
	log.FromContext(ctx).Info("A step did not succeed", "verb", action.Verb, "node", action.Member, "cause", err.Error())
	return nil
}

// announce logs every action, and makes an event of those that a user would ask about.
func (p *pass) announce(ctx context.Context, action plan.Action) {
	log.FromContext(ctx).Info("Acted", "verb", action.Verb, "node", action.Member, "mode", action.Mode, "id", action.ID, "ip", action.IP, "slots", action.Slots.String())
	event := func(kind, reason, format string, args ...any) {
		// Events with the same reason and related object are merged, and only the first one's text is kept.
		p.events.Eventf(p.cluster, p.member(action.Member).node, kind, reason, string(action.Verb), "%s", owned.Brief(fmt.Sprintf(format, args...)))
	}
	switch {
	case action.Verb == plan.Restart:
		event(corev1.EventTypeNormal, "Restarting", "Restarting %s", action.Member)
	case action.Verb == plan.Delete:
		event(corev1.EventTypeNormal, "NodeRemoved", "Removing %s, which owns no slots", action.Member)
	case action.Verb == plan.Migrate:
		event(corev1.EventTypeNormal, plan.ReasonMigratingSlots, "Migrating slots %s from %s", action.Slots, action.Member)
	case action.Verb == plan.Failover && action.Mode == topology.FailoverPlanned:
		event(corev1.EventTypeNormal, "PlannedFailover", "Handing the shard over to %s", action.Member)
	case action.Verb == plan.Failover:
		event(corev1.EventTypeWarning, "Failover", "Promoting %s (%s), since its primary is dead", action.Member, action.Mode)
	}
}
