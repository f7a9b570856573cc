package nodeset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	"valkey.io/valkey-operator/controllers/topology"
)

// partingPatience is for a stopping server that served no writes. Its address goes silent
// before its pod's status shows that, and a full wait would outlast the start of its successor.
const partingPatience = 200 * time.Millisecond

// Server is what a server of either kind says about itself.
type Server interface {
	Common() *topology.Server
	TakesWrites() bool
}

// Observe asks every member's server with read, side by side. It describes the set for the planner, and returns the answers by member.
func Observe[S Server](ctx context.Context, p *Pass, read func(*servers.Conn, context.Context) (S, error)) (plan.Observed, map[string]S) {
	observed := plan.Observed{
		Members: make([]plan.Member, len(p.Members)), Strays: slices.Clone(p.nameConflicts), AwaitingCollection: p.awaitingCollection, ForeignSecrets: p.foreignSecrets,
	}
	for _, s := range p.strays {
		observed.Strays = append(observed.Strays, s.node.Name)
		// A node under any other name was made by a person.
		if s.node.Annotations[v1alpha2.AnnotationCreatedAs] == s.node.Name && metav1.IsControlledBy(s.node, p.Set) && s.node.DeletionTimestamp == nil {
			observed.OwnStrays = append(observed.OwnStrays, s.node.Name)
		}
	}
	began, all := time.Now(), make([]S, len(p.Members))
	var wg sync.WaitGroup
	for i, m := range p.Members {
		wg.Go(func() {
			var err error
			all[i], err = ask(ctx, p, m, read)
			m.Probe.Ended, observed.Members[i] = time.Now(), p.describe(ctx, m, err)
		})
	}
	wg.Wait()

	answers, wasIdle := map[string]S{}, p.notes.idle
	p.notes.idle, p.notes.pace.observing = map[types.UID]bool{}, 0
	for i, m := range p.Members {
		if m.Server != nil {
			answers[m.Node.Name], p.notes.idle[m.Pod.UID] = all[i], !all[i].TakesWrites()
			p.notes.pace.observing = max(p.notes.pace.observing, m.Probe.Ended.Sub(began))
		} else if m.Pod != nil {
			p.notes.idle[m.Pod.UID] = wasIdle[m.Pod.UID]
		}
	}
	return observed, answers
}

// restartObstacle is for a sole copy from upstream's operator, whose volume may not hold its data.
// With no volume, or with a replica, the planner hands the data over instead.
func (p *Pass) restartObstacle(ctx context.Context, m *Member) plan.Problem {
	if !takeover.Is(m.Pod) || p.spec.Persistence == nil || p.replicas() > 0 || m.Shard >= int(p.spec.Shards) {
		return plan.Problem{}
	}
	switch why, err := takeover.LossOnRestart(ctx, p.Writer, m.Node, m.Pod); {
	case err != nil:
		return plan.Problem{Reason: v1alpha2.ReasonReconcileFailed, Message: err.Error()}
	case why != "":
		return plan.Problem{Reason: takeover.ReasonWouldLoseData, Message: fmt.Sprintf(
			"%s keeps its pod from upstream's operator, since %s; set replicas to 1 until it has rolled, or set the annotation %s to restart it without its data",
			m.Node.Name, why, takeover.Consent)}
	}
	return plan.Problem{}
}

// ask fills in the member's server, unless that is Unknown. Pods are dialled whether they are ready or not.
func ask[S Server](ctx context.Context, p *Pass, m *Member, read func(*servers.Conn, context.Context) (S, error)) (server S, err error) {
	switch {
	case m.Pod == nil:
		return server, errors.New("it has no pod")
	case m.Pod.Status.PodIP == "":
		return server, errors.New("its pod has no address yet")
	}
	endpoint, err := p.secrets.Endpoint(ctx, m.Node, m.Pod)
	if err != nil {
		return server, err
	}
	defer func() { m.Probe.Heard = p.Pool.Heard(endpoint) }()
	// Waiting for it again would hold up the whole pass. The observer goes on trying, and wakes us.
	if p.Observer.Hung(client.ObjectKeyFromObject(m.Node), endpoint) {
		return server, os.ErrDeadlineExceeded
	}
	if m.Pod.DeletionTimestamp != nil && p.notes.idle[m.Pod.UID] {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, partingPatience)
		defer cancel()
	}
	conn, err := p.Pool.Get(ctx, endpoint)
	if err != nil {
		return server, err
	}
	if server, err = read(conn, ctx); err != nil {
		return server, err
	}
	// Under upstream's operator a spec could give its servers any name.
	if name := server.Common().Name; name != "" && name != m.Node.Name && (!takeover.Is(m.Pod) || p.Member(name) != nil) {
		return server, fmt.Errorf("%s now has its pod's address", name)
	}
	m.Conn, m.Server = conn, server.Common()
	return server, nil
}

func (p *Pass) describe(ctx context.Context, m *Member, silence error) plan.Member {
	_, temporary := m.Node.Labels[v1alpha2.LabelTemporary]
	// Without a revision nothing is known to be outdated, and so nothing restarts.
	granted := m.revision == "" || m.Node.Spec.WorkloadRevision == m.revision
	described := plan.Member{
		Name:          m.Node.Name,
		Position:      m.Position,
		Deleting:      m.Node.DeletionTimestamp != nil,
		Temporary:     temporary,
		AwaitsRestart: !granted,
		Restarting:    m.Pod != nil && m.Node.Spec.WorkloadRevision != "" && podstate.Revision(m.Pod) != m.Node.Spec.WorkloadRevision,
		AwaitsRemount: m.awaitsRemount(),
		AwaitsVolume:  m.revision != "" && p.awaitsVolume(m),
		Pod: plan.Pod{
			Ready:       podstate.Ready(m.Pod),
			ServerDown:  podstate.ServerDown(m.Pod),
			NeverServed: podstate.NeverServed(m.Pod),
			Blank:       m.unbound && podstate.NeverStarted(m.Pod),
			Lingering:   m.lingering,
			Problem:     plan.Problem(m.problem()),
		},
	}
	if silence != nil {
		described.Silence = servers.SilenceOf(silence)
	}
	if described.AwaitsRestart {
		described.Resize, described.ResizeObstacle = p.resizeState(m)
		described.AwaitsRestart, described.RestartObstacle = described.Resize == plan.ResizeNone, p.restartObstacle(ctx, m)
	}
	if err := p.noteTiedVolume(ctx, m, &described.Pod); !apierrors.IsForbidden(err) { // a role of the user's own may lack those rights
		p.Note(err)
	}
	if m.Pod != nil {
		described.Evicting = m.Pod.DeletionTimestamp == nil && p.guardsEvictions() && eviction.Of(m.Pod).Wanted()
		described.Evicted = eviction.Of(m.Pod).Imminent()
		described.Pod.IP, described.Pod.Terminating = m.Pod.Status.PodIP, m.Pod.DeletionTimestamp != nil
		described.Pod.Machine, described.Pod.Abandoned = m.Pod.Spec.NodeName, podstate.Abandoned(m.Pod)
	}
	return described
}

// problem is the pod's own, or else the one that keeps the node controller from making the pod.
func (m *Member) problem() podstate.Cause {
	if cause := podstate.Problem(m.Pod).OfClaim(m.claim); cause.Reason != "" || !podstate.NeverStarted(m.Pod) {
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
