package clusters_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

// history is every version of every cluster, node, pod and event since the last check, and every password so far.
var history struct {
	sync.Mutex
	objects   []client.Object
	passwords []string
}

func watchContract(ctx context.Context) {
	informers, err := cache.New(server.Config, cache.Options{Scheme: server.Scheme, DefaultTransform: cache.TransformStripManagedFields()})
	Expect(err).NotTo(HaveOccurred())
	for _, kind := range []client.Object{&v1alpha2.Valkey{}, &v1alpha2.ValkeyCluster{}, &v1alpha2.ValkeyNode{}, &corev1.Pod{}, &corev1.Event{}, &corev1.Secret{}} {
		informer, err := informers.GetInformer(ctx, kind)
		Expect(err).NotTo(HaveOccurred())
		Expect(informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: remember, UpdateFunc: func(_, object any) { remember(object) },
		})).Error().NotTo(HaveOccurred())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	DeferCleanup(stop)
	go func() {
		defer GinkgoRecover()
		Expect(informers.Start(running)).To(Succeed())
	}()
	Expect(informers.WaitForCacheSync(ctx)).To(BeTrue())
}

func remember(object any) {
	history.Lock()
	defer history.Unlock()
	secret, isSecret := object.(*corev1.Secret)
	if !isSecret {
		history.objects = append(history.objects, object.(client.Object))
		return
	}
	for key, value := range secret.Data {
		if !slices.Contains([]string{"users.acl", "host", "port", "username", "uri", "type", "provider", "mode"}, key) && !slices.Contains(history.passwords, string(value)) {
			history.passwords = append(history.passwords, string(value))
		}
	}
}

// The contract holds for every status that was ever stored, not only for the last.
var _ = JustAfterEach(func(ctx SpecContext) {
	if !CurrentSpecReport().Failed() {
		for s := range sitesInUse {
			Eventually(expectObserved).WithArguments(s).WithContext(ctx).WithTimeout(90 * time.Second).Should(Succeed())
		}
	}
	history.Lock()
	objects, passwords := history.objects, slices.Clone(history.passwords)
	history.objects = nil
	history.Unlock()

	for _, object := range objects {
		if set, ok := object.(v1alpha2.NodeSet); ok && set.Summary().ObservedGeneration > 0 {
			expectConsistent(set)
		}
	}
	published, err := json.Marshal(objects)
	Expect(err).NotTo(HaveOccurred())
	for _, text := range []string{string(published), operatorLog.String()} {
		for _, password := range passwords {
			if at := strings.Index(text, password); at >= 0 {
				Fail("a password was published: " + text[max(0, at-200):at+len(password)])
			}
		}
	}
	Expect(operatorLog.String()).NotTo(MatchRegexp(`Observed a panic|is forbidden: User `))
})

func expectObserved(g Gomega, ctx context.Context, s site) { //nolint:revive // Gomega passes itself first
	var clusters v1alpha2.ValkeyClusterList
	var nodes v1alpha2.ValkeyNodeList
	g.Expect(server.Client.List(ctx, &clusters, s.in())).To(Succeed())
	g.Expect(server.Client.List(ctx, &nodes, s.in())).To(Succeed())
	for _, cluster := range clusters.Items {
		g.Expect(cluster.Status.ObservedGeneration).To(Equal(cluster.Generation), cluster.Name)
	}
	for _, node := range nodes.Items {
		g.Expect(node.Status.ObservedGeneration).To(Equal(node.Generation), node.Name)
		g.Expect(node.Status.Conditions).To(ContainElement(And(HaveField("Type", "Ready"), HaveField("ObservedGeneration", node.Generation))), node.Name)
	}
}

func expectConsistent(set v1alpha2.NodeSet) {
	status := set.Summary()
	shown, _ := json.Marshal(set)
	holds := func(kind string) bool { return meta.IsStatusConditionTrue(status.Conditions, kind) }
	for _, kind := range []string{v1alpha2.ConditionReady, v1alpha2.ConditionProgressing, v1alpha2.ConditionDegraded} {
		Expect(meta.FindStatusCondition(status.Conditions, kind)).To(HaveField("ObservedGeneration", status.ObservedGeneration), "%s in %s", kind, shown)
	}
	ready, progressing, degraded := holds(v1alpha2.ConditionReady), holds(v1alpha2.ConditionProgressing), holds(v1alpha2.ConditionDegraded)
	paused, failed := status.Reason == "Paused", status.State == v1alpha2.StateFailed
	rules := map[string]bool{
		"observedGeneration is not ahead":   status.ObservedGeneration <= set.GetGeneration(),
		"there is a reason and a message":   status.Reason != "" && status.Message != "",
		"Ready carries the reason":          meta.FindStatusCondition(status.Conditions, v1alpha2.ConditionReady).Reason == status.Reason,
		"Ready is the state Ready":          ready == (status.State == v1alpha2.StateReady),
		"Ready is at rest":                  !ready || (!progressing && !degraded),
		"Degraded is Degraded or Failed":    degraded == (status.State == v1alpha2.StateDegraded || failed),
		"Failed is not progressing":         !failed || !progressing,
		"whatever else is progressing":      ready || degraded || paused || progressing,
		"Stalled is Failed":                 holds(v1alpha2.ConditionStalled) == failed,
		"Reconciling is neither of the two": holds(v1alpha2.ConditionReconciling) == (!ready && !failed),
	}
	// An object that is recovering has served no client yet, although its servers are ready.
	forming := status.State == v1alpha2.StateInitializing && !render.Recovering(set)
	switch own := set.(type) {
	case *v1alpha2.ValkeyCluster:
		maps.Copy(rules, map[string]bool{
			"Ready is ClusterHealthy":              paused || ready == (status.Reason == v1alpha2.ReasonClusterHealthy),
			"Ready has every shard whole":          !ready || (own.Status.Shards > 0 && own.Status.ReadyShards == own.Status.Shards && own.Status.SlotsToMove == 0),
			"no spec here loses a shard's data":    len(status.Losses) == 0,
			"a formed cluster is not Initializing": !forming || !holds(v1alpha2.ConditionClusterFormed),
		})
	case *v1alpha2.Valkey:
		maps.Copy(rules, map[string]bool{
			"Ready is Healthy":                      paused || ready == (status.Reason == v1alpha2.ReasonHealthy),
			"Ready has a primary and every replica": !ready || (own.Status.Primary != "" && own.Status.ReadyReplicas == own.Status.Replicas),
			"Initializing has had no primary":       !forming || own.Status.Primary == "",
		})
	}
	for rule, kept := range rules {
		Expect(kept).To(BeTrue(), "the status breaks the rule %q: %s", rule, shown)
	}
}
