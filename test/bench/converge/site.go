//go:build e2e

package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

// rest lets the kubelets finish with the last scenario's pods, and a new cluster's timers run out.
const rest = 3 * time.Second

// ctx is never cancelled: every wait has its own limit.
var ctx = context.Background()

// site is the namespace that the benchmark works in.
type site struct {
	namespace string
	api       client.Client
	// seen is fed by watches, so that waiting takes no CPU from what is timed.
	seen  cache.Cache
	clock stopwatch
}

func openSite(trace bool) *site {
	ctrl.SetLogger(logr.Discard())
	gomega.Expect(testbed.Command("", "kubectl", "config", "current-context")).To(gomega.Equal("localkube"), "run this with: make bench")
	verdict.Check(v1alpha2.AddToScheme(scheme.Scheme))
	config := verdict.Must(ctrl.GetConfig())
	s := &site{api: verdict.Must(client.New(config, client.Options{}))}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}
	verdict.Check(s.api.Create(ctx, namespace))
	s.namespace = namespace.Name
	s.seen = verdict.Must(cache.New(config, cache.Options{DefaultNamespaces: map[string]cache.Config{s.namespace: {}}, DefaultUnsafeDisableDeepCopy: new(true)}))
	for _, kind := range []client.Object{&corev1.Pod{}, &v1alpha2.ValkeyCluster{}} {
		informer := verdict.Must(s.seen.GetInformer(ctx, kind))
		if trace {
			verdict.Must(informer.AddEventHandler(&tracer{clock: &s.clock, last: map[string]string{}}))
		}
	}
	verdict.Must(s.seen.GetInformer(ctx, &corev1.Secret{}))
	go func() { verdict.Check(s.seen.Start(ctx)) }()
	gomega.Expect(s.seen.WaitForCacheSync(ctx)).To(gomega.BeTrue())
	gomega.Eventually(func() error {
		return s.api.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: "default"}, &corev1.ServiceAccount{})
	}).Should(gomega.Succeed())
	return s
}

func (s *site) close() {
	if err := s.api.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}); err != nil {
		fmt.Fprintln(os.Stderr, "Could not delete the namespace:", err)
	}
}

// time runs a scenario on a rested machine.
func (s *site) time(scenario func()) time.Duration {
	time.Sleep(rest)
	s.clock.restart()
	scenario()
	return s.clock.read()
}

func (s *site) pods(labels client.MatchingLabels) []corev1.Pod {
	var pods corev1.PodList
	verdict.Check(s.seen.List(ctx, &pods, labels))
	return pods.Items
}

// clear deletes every object and workload, and waits until their pods have gone.
func (s *site) clear() {
	for _, kind := range []client.Object{&v1alpha2.ValkeyCluster{}, &v1alpha2.Valkey{}, &v1alpha2.ValkeyNode{}, &appsv1.StatefulSet{}} {
		verdict.Check(s.api.DeleteAllOf(ctx, kind, client.InNamespace(s.namespace)))
	}
	gomega.Eventually(func(g gomega.Gomega) {
		g.Expect(len(s.pods(nil))).To(gomega.BeZero(), "pods left") //nolint:ginkgolinter // the pods would drown the report
		g.Expect(testbed.Command("", "kubectl", "-n", s.namespace, "get", "-o", "name", "valkeynodes,statefulsets,services,secrets")).To(gomega.BeEmpty())
	}).WithPolling(500 * time.Millisecond).Should(gomega.Succeed())
}
