package nodeset

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/plan/replication"
)

// StoreIntent writes the status as planned, so that an operator that restarts knows what this one had begun.
func (p *Pass) StoreIntent(ctx context.Context) error {
	p.summarize(nil)
	return p.store(ctx)
}

// Act stores the intent, and then takes each member's actions in order, and the members side by side.
// It takes the steps of the lifecycle itself, and gives a kind's own to send.
func (p *Pass) Act(ctx context.Context, send func(context.Context, plan.Action) error) error {
	if len(p.Plan.Actions) == 0 {
		return nil
	}
	if err := p.StoreIntent(ctx); err != nil {
		return err
	}
	byMember := map[string][]plan.Action{}
	for _, action := range p.Plan.Actions {
		byMember[action.Member] = append(byMember[action.Member], action)
		if m := p.Member(action.Member); m != nil && m.Pod != nil {
			delete(p.notes.idle, m.Pod.UID) // the action may give it writes to serve
		}
	}
	var wg sync.WaitGroup
	for _, actions := range byMember {
		wg.Go(func() {
			for _, action := range actions {
				logger := log.FromContext(ctx).WithValues("verb", action.Verb(), "node", action.Member, "step", action.Step)
				shared, err := p.perform(ctx, action)
				if !shared {
					err = send(ctx, action)
				}
				if err != nil {
					// The next pass plans from what the server says then.
					if !errors.Is(err, execute.ErrUnderWay) {
						logger.Info("A step did not succeed", "cause", err.Error())
					}
					return
				}
				if _, quiet := action.Step.(replication.Disconnect); !quiet { // that one is repeated several times a second
					logger.Info("Acted")
				}
			}
		})
	}
	wg.Wait()
	return nil
}

// perform reports whether the step is one of the lifecycle's. A failure in Kubernetes also calls for a retry.
func (p *Pass) perform(ctx context.Context, action plan.Action) (shared bool, err error) {
	name, m, reason, message := action.Member, p.Member(action.Member), "", ""
	switch step := action.Step.(type) {
	case plan.Save:
		return true, m.Conn.Save(ctx)
	case plan.Create:
		err = p.createNode(ctx, action.Member, step)
	case plan.Restart:
		reason, message, err = "Restarting", "Restarting "+name, p.grant(ctx, m, m.revision)
		if _, obstacle := p.resizeState(m); obstacle != "" {
			message += ", which cannot be resized in place: " + obstacle
		}
	case plan.Resize:
		err = p.resize(ctx, m)
	case plan.FinishResize:
		reason, message, err = "Resized", "Resized "+name+" in place", p.finishResize(ctx, m)
	case plan.Replace:
		reason, message, err = "Replacing", "Replacing "+name+", since spec.persistence has changed", p.removeMember(ctx, m)
	case plan.DeleteClaim:
		reason, message = "ClaimDeleted", "Deleted the claim of "+name+", whose machine is gone and whose data is served elsewhere"
		err = client.IgnoreNotFound(p.Client.Delete(ctx, m.claim, client.Preconditions{UID: &m.claim.UID}))
	case plan.Remount:
		reason, message = "Restarting", "Restarting "+name+", since its volume grows only when it is mounted"
		err = client.IgnoreNotFound(p.Client.Delete(ctx, m.Pod, client.Preconditions{UID: &m.Pod.UID}))
	case plan.Delete:
		reason, message, err = "NodeRemoved", "Removing "+name+", whose data is served elsewhere", p.removeMember(ctx, m)
	case plan.DeleteStray:
		reason, message, err = "StrayDeleted", "Deleted the stray "+name+", whose data is served elsewhere", p.deleteNode(ctx, p.node(action.Member))
	default:
		return false, nil
	}
	if err != nil {
		p.Note(fmt.Errorf("ValkeyNode %s: %w", action.Member, err))
	} else if reason != "" {
		p.Event(corev1.EventTypeNormal, reason, action, "%s", message)
	}
	return true, err
}

// CountFailover counts a promotion once, however often its replica has to be told. attempt is comparable, and tells one from the next.
func (p *Pass) CountFailover(member string, attempt any, planned bool) {
	if last, _ := p.notes.failovers.Swap(member, attempt); last != attempt {
		metrics.CountFailover(p.Set, planned)
	}
}
