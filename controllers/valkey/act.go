package valkey

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/plan/replication"
)

func (p *pass) act(ctx context.Context) error {
	conns := map[string]execute.ReplicatedConn{}
	for _, m := range p.Members {
		conns[m.Node.Name] = m.Conn
	}
	return p.Act(ctx, func(ctx context.Context, action plan.Action) error {
		err := p.executor.Perform(ctx, conns, action)
		if err == nil {
			p.announce(action)
		}
		return err
	})
}

// announce makes an event of each change of primary.
func (p *pass) announce(action plan.Action) {
	switch step := action.Step.(type) {
	case replication.SwitchOver:
		p.CountFailover(action.Member, step.Config, true)
		p.Event(corev1.EventTypeNormal, "PlannedFailover", action, "Handing over to %s", action.Member)
	case replication.Promote:
		if step.Former == action.Member {
			p.Event(corev1.EventTypeNormal, "PrimaryResumed", action, "%s has the newest data, and is the primary again", action.Member)
		} else if step.Former != "" {
			p.CountFailover(action.Member, step.Config, false)
			p.Event(corev1.EventTypeWarning, "Failover", action, "Promoted %s in place of %s, which is dead or fenced", action.Member, step.Former)
		}
	}
}
