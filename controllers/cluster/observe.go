package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/podstate"
	"valkey.io/valkey-operator/controllers/valkey"
)

// observe asks every member's server, side by side, and describes the cluster for the planner.
func (p *pass) observe(ctx context.Context) plan.Observed {
	observed := plan.Observed{Members: make([]plan.Member, len(p.members)), Strays: slices.Clone(p.namesakes), Remnants: p.remnants}
	for _, s := range p.strays {
		observed.Strays = append(observed.Strays, s.node.Name)
	}
	var wg sync.WaitGroup
	for i, m := range p.members {
		wg.Go(func() {
			silence := p.ask(ctx, m)
			observed.Members[i] = m.describe(silence)
		})
	}
	wg.Wait()
	return observed
}

// ask fills in the member's server, or says why it is Unknown. Pods are dialled whether they are ready or not.
func (p *pass) ask(ctx context.Context, m *member) (silence string) {
	switch {
	case m.pod == nil:
		return "it has no pod"
	case m.pod.Status.PodIP == "":
		return "its pod has no address yet"
	}
	endpoint, err := p.secrets.Endpoint(ctx, m.node, m.pod)
	if err != nil {
		return err.Error()
	}
	conn, err := p.Pool.Get(ctx, endpoint)
	if err != nil {
		return valkey.Cause(err)
	}
	server, err := conn.Observe(ctx)
	if err != nil {
		return valkey.Cause(err)
	}
	if server.Name != "" && server.Name != m.node.Name {
		return fmt.Sprintf("%s now has its pod's address", server.Name)
	}
	m.conn, m.server = conn, server
	return ""
}

func (m *member) describe(silence string) plan.Member {
	_, temporary := m.node.Labels[v1alpha2.LabelTemporary]
	// Without a revision nothing is known to be outdated, and so nothing restarts.
	granted := m.revision == "" || m.node.Spec.WorkloadRevision == m.revision
	described := plan.Member{
		Name:       m.node.Name,
		Position:   m.Position,
		Deleting:   m.node.DeletionTimestamp != nil,
		Temporary:  temporary,
		Outdated:   !granted,
		Restarting: m.pod != nil && m.node.Spec.WorkloadRevision != "" && podstate.Revision(m.pod) != m.node.Spec.WorkloadRevision,
		Server:     m.server,
		Silence:    silence,
		Pod: plan.Pod{
			Ready:       podstate.Ready(m.pod),
			ServerDown:  podstate.ServerDown(m.pod),
			NeverServed: podstate.NeverServed(m.pod),
			Blank:       m.unbound && podstate.NeverStarted(m.pod),
			Lingering:   m.lingering,
			Problem:     plan.Problem(m.problem()),
		},
	}
	if m.pod != nil {
		described.Pod.IP, described.Pod.Terminating = m.pod.Status.PodIP, m.pod.DeletionTimestamp != nil
		described.Pod.Placed = m.pod.Spec.NodeName != ""
	}
	return described
}

// problem is the pod's own, or else the one that keeps the node controller from making the pod.
func (m *member) problem() podstate.Cause {
	if cause := podstate.Problem(m.pod); cause.Reason != "" || !podstate.NeverStarted(m.pod) {
		return cause
	}
	return m.obstacle()
}

// obstacle is the node controller's report that it cannot bring the node to its present spec.
func (m *member) obstacle() podstate.Cause {
	ready := meta.FindStatusCondition(m.node.Status.Conditions, v1alpha2.ConditionReady)
	if ready == nil || ready.Status == metav1.ConditionTrue || ready.ObservedGeneration != m.node.Generation {
		return podstate.Cause{}
	}
	switch ready.Reason {
	case v1alpha2.ReasonPodRefused, v1alpha2.ReasonSecretMissing, v1alpha2.ReasonInvalidSpec, v1alpha2.ReasonOwnershipClash, v1alpha2.ReasonReconcileFailed:
		return podstate.Cause{Reason: ready.Reason, Message: ready.Message}
	}
	return podstate.Cause{}
}
