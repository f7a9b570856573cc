package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/controllers/member/membership"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/topology"
)

// Requests at once: for objects, and for the pods of each. Their product stays within an API server's share for one user.
// The work is not cut short when the context ends, since each request's error is shown as a gap.
const (
	setsAtOnce = 4
	podsAtOnce = 32
)

// Member is what could be read of one of a set's nodes.
type Member struct {
	topology.Position
	Node *v1alpha2.ValkeyNode
	// Pod is nil where there is none.
	Pod *corev1.Pod

	// state is nil where the agent gave none, and noAnswer says why.
	state    *agent.State
	noAnswer string
	zone     zone
}

// zone is a Kubernetes node's zone, or why that is not known.
type zone struct {
	name *string
	why  string
}

// Reader makes overviews. It remembers zones, so one Reader should serve a whole watch.
type Reader struct {
	client *live.Client
	// zones holds a func() zone for each Kubernetes node's name.
	zones sync.Map
}

// NewReader makes no request.
func NewReader(client *live.Client) *Reader { return &Reader{client: client} }

// ReadAll reads several overviews side by side, and keeps their order.
func (r *Reader) ReadAll(ctx context.Context, sets []v1alpha2.NodeSet) []*Overview {
	overviews := make([]*Overview, len(sets))
	workqueue.ParallelizeUntil(context.Background(), setsAtOnce, len(sets), func(i int) { overviews[i] = r.Read(ctx, sets[i]) })
	return overviews
}

// Read never fails: what cannot be read becomes a gap.
func (r *Reader) Read(ctx context.Context, set v1alpha2.NodeSet) *Overview {
	members, err := readNodes(ctx, r.client, set)
	if err != nil {
		return compose(set, nil, Gap{What: GapNodes, Why: explain(err, "list valkeynodes")})
	}
	if err := readPods(ctx, r.client, set, members); err != nil {
		return compose(set, members, Gap{What: GapPods, Why: explain(err, "list pods")})
	}
	// Offsets are compared, so the agents are asked as closely together as they can be.
	workqueue.ParallelizeUntil(context.Background(), podsAtOnce, len(members), func(i int) { members[i].state, members[i].noAnswer = askAgent(ctx, r.client, members[i]) })
	workqueue.ParallelizeUntil(context.Background(), podsAtOnce, len(members), func(i int) {
		if pod := members[i].Pod; pod != nil && pod.Spec.NodeName != "" {
			members[i].zone = r.zoneOf(ctx, pod.Spec.NodeName)
		}
	})
	return compose(set, members)
}

// ReadMembers reads a set's nodes, in order, with their pods. Strays are left out.
func ReadMembers(ctx context.Context, client *live.Client, set v1alpha2.NodeSet) ([]Member, error) {
	members, err := readNodes(ctx, client, set)
	if err != nil {
		return nil, err
	}
	return members, readPods(ctx, client, set, members)
}

func readNodes(ctx context.Context, client *live.Client, set v1alpha2.NodeSet) ([]Member, error) {
	nodes, err := client.Nodes(ctx, set)
	var members []Member
	for i := range nodes {
		if verdict := membership.Judge(set, &nodes[i]); verdict.Standing == membership.Member {
			members = append(members, Member{Position: verdict.Position, Node: &nodes[i]})
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(a.Shard-b.Shard, a.Index-b.Index) })
	return members, err
}

func readPods(ctx context.Context, client *live.Client, set v1alpha2.NodeSet, members []Member) error {
	pods, err := client.Kubernetes.CoreV1().Pods(set.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: live.Selector(set)})
	if err != nil {
		return err
	}
	byNode := map[string][]corev1.Pod{}
	for _, pod := range pods.Items {
		name := podstate.NodeName(&pod)
		byNode[name] = append(byNode[name], pod)
	}
	for i := range members {
		members[i].Pod, _ = podstate.Current(byNode[members[i].Node.Name])
	}
	return nil
}

func (r *Reader) zoneOf(ctx context.Context, name string) zone {
	read, _ := r.zones.LoadOrStore(name, sync.OnceValue(func() zone {
		node, err := r.client.Kubernetes.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		switch {
		case err == nil:
			return zone{name: new(node.Labels[corev1.LabelTopologyZone])}
		case apierrors.IsForbidden(err):
			// Remembered, so that a watch does not fill the audit log.
		case apierrors.IsNotFound(err):
			r.zones.Delete(name)
			return zone{why: "the Kubernetes node no longer exists"}
		default:
			r.zones.Delete(name)
		}
		return zone{why: explain(err, "get nodes")}
	}))
	return read.(func() zone)()
}

// explain words a refusal alike for every object, so that it is reported once.
func explain(err error, right string) string {
	if apierrors.IsForbidden(err) {
		return fmt.Sprintf("you may not %s", right)
	}
	return err.Error()
}
