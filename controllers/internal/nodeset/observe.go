package nodeset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/member/eviction"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
)

// partingPatience is for a stopping server that served no writes. Its address goes silent
// before its pod's status shows that, and a full wait would outlast the start of its successor.
const partingPatience = 200 * time.Millisecond

// observe asks every member's server, side by side, and describes the set for the planner.
func (p *Pass) observe(ctx context.Context) plan.Observed {
	observed := plan.Observed{Members: make([]plan.Member, len(p.Members)), Strays: slices.Clone(p.nameConflicts), AwaitingCollection: p.awaitingCollection}
	for _, s := range p.strays {
		observed.Strays = append(observed.Strays, s.node.Name)
	}
	began := time.Now()
	var wg sync.WaitGroup
	for i, m := range p.Members {
		wg.Go(func() {
			silence := p.ask(ctx, m)
			m.Asked = time.Now()
			observed.Members[i] = m.describe(silence)
			observed.Members[i].Evicting = p.evicting(m)
		})
	}
	wg.Wait()
	p.noteAnswers(began)
	for i, m := range p.Members {
		if observed.Members[i].Outdated && p.spareSoleCopy(ctx, m) {
			observed.Members[i].Outdated = false
		}
	}
	return observed
}

// noteAnswers keeps what the next pass needs in order to wait no longer than it must.
func (p *Pass) noteAnswers(began time.Time) {
	before := p.notes.idle
	p.notes.idle, p.notes.pace.observing = map[types.UID]bool{}, 0
	for _, m := range p.Members {
		if m.Server != nil {
			p.notes.pace.observing = max(p.notes.pace.observing, m.Asked.Sub(began))
			p.notes.idle[m.Pod.UID] = !m.Server.Primary || (m.Server.Replication == nil && m.Server.Slots.Empty())
		} else if m.Pod != nil {
			p.notes.idle[m.Pod.UID] = before[m.Pod.UID]
		}
	}
}

// spareSoleCopy keeps an inherited pod out of the roll where the planner would trust its volume in vain.
// With no volume, or with a replica, the planner hands the data over instead.
func (p *Pass) spareSoleCopy(ctx context.Context, m *Member) bool {
	if !takeover.Is(m.Pod) || p.spec.Persistence == nil || p.replicas() > 0 || m.Shard >= int(p.spec.Shards) {
		return false
	}
	why, err := takeover.LossOnRestart(ctx, p.Writer, m.Node, m.Pod)
	switch {
	case err != nil:
		p.findings = append(p.findings, plan.Finding{Reason: v1alpha2.ReasonReconcileFailed, Message: err.Error(), Fault: true})
	case why != "":
		p.findings = append(p.findings, plan.Finding{Reason: takeover.ReasonWouldLoseData, Fault: true, Message: fmt.Sprintf(
			"%s keeps its pod from upstream's operator, since %s; set replicas to 1 until it has rolled, or set the annotation %s to restart it without its data",
			m.Node.Name, why, takeover.Consent)})
	}
	return err != nil || why != ""
}

// ask fills in the member's server, or says why it is Unknown. Pods are dialled whether they are ready or not.
func (p *Pass) ask(ctx context.Context, m *Member) (silence string) {
	switch {
	case m.Pod == nil:
		return "it has no pod"
	case m.Pod.Status.PodIP == "":
		return "its pod has no address yet"
	}
	endpoint, err := p.secrets.Endpoint(ctx, m.Node, m.Pod)
	if err != nil {
		return err.Error()
	}
	defer func() { m.Heard = p.Pool.Heard(endpoint) }()
	// Waiting for it again would hold up the whole pass. The observer goes on trying, and wakes us.
	if p.Observer.Hung(client.ObjectKeyFromObject(m.Node), endpoint) {
		return servers.CauseTimeout
	}
	if m.Pod.DeletionTimestamp != nil && p.notes.idle[m.Pod.UID] {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, partingPatience)
		defer cancel()
	}
	conn, err := p.Pool.Get(ctx, endpoint)
	if err != nil {
		return servers.Cause(err)
	}
	server, err := p.kind.Observe(ctx, conn)
	if err != nil {
		m.loading = errors.Is(err, servers.ErrLoading)
		return servers.Cause(err)
	}
	// Under upstream's operator a spec could give its servers any name.
	if server.Name != "" && server.Name != m.Node.Name && (!takeover.Is(m.Pod) || p.Member(server.Name) != nil) {
		return fmt.Sprintf("%s now has its pod's address", server.Name)
	}
	m.Conn, m.Server = conn, server
	return ""
}

func (m *Member) describe(silence string) plan.Member {
	_, temporary := m.Node.Labels[v1alpha2.LabelTemporary]
	// Without a revision nothing is known to be outdated, and so nothing restarts.
	granted := m.revision == "" || m.Node.Spec.WorkloadRevision == m.revision
	described := plan.Member{
		Name:       m.Node.Name,
		Position:   m.Position,
		Deleting:   m.Node.DeletionTimestamp != nil,
		Temporary:  temporary,
		Outdated:   !granted,
		Restarting: m.Pod != nil && m.Node.Spec.WorkloadRevision != "" && podstate.Revision(m.Pod) != m.Node.Spec.WorkloadRevision,
		Server:     m.Server,
		Silence:    silence,
		Loading:    m.loading,
		Pod: plan.Pod{
			Ready:       podstate.Ready(m.Pod),
			ServerDown:  podstate.ServerDown(m.Pod),
			NeverServed: podstate.NeverServed(m.Pod),
			Blank:       m.unbound && podstate.NeverStarted(m.Pod),
			Lingering:   m.lingering,
			Problem:     plan.Problem(m.problem()),
		},
	}
	if m.Pod != nil {
		described.Restarting = described.Restarting || eviction.Of(m.Pod).Imminent()
		described.Pod.IP, described.Pod.Terminating = m.Pod.Status.PodIP, m.Pod.DeletionTimestamp != nil
		described.Pod.Placed = m.Pod.Spec.NodeName != ""
	}
	return described
}

// problem is the pod's own, or else the one that keeps the node controller from making the pod.
func (m *Member) problem() podstate.Cause {
	if cause := podstate.Problem(m.Pod); cause.Reason != "" || !podstate.NeverStarted(m.Pod) {
		return cause
	}
	return m.obstacle()
}

// obstacle is the node controller's report that it cannot bring the node to its present spec.
func (m *Member) obstacle() podstate.Cause {
	ready := meta.FindStatusCondition(m.Node.Status.Conditions, v1alpha2.ConditionReady)
	if ready == nil || ready.Status == metav1.ConditionTrue || ready.ObservedGeneration != m.Node.Generation {
		return podstate.Cause{}
	}
	switch ready.Reason {
	case v1alpha2.ReasonPodRefused, v1alpha2.ReasonSecretMissing, v1alpha2.ReasonInvalidSpec, v1alpha2.ReasonOwnershipClash, v1alpha2.ReasonReconcileFailed:
		return podstate.Cause{Reason: ready.Reason, Message: ready.Message}
	}
	return podstate.Cause{}
}
