//go:build e2e

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/integration/apiserver"
	"valkey.io/valkey-operator/test/integration/podrunner"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// nodeTimeout is Valkey's own default. At the operator's, the gossip of 240 servers would take up one machine.
const nodeTimeout = "15000"

// shape is a number of equal clusters, with one replica to a shard.
type shape struct{ clusters, shards int }

type fleet struct {
	shape
	*apiserver.Server
	operator *operator
	// seen is fed by a watch, so that waiting takes little CPU.
	seen client.Reader
	// timeout is the last value given to that directive.
	timeout int
}

func (s shape) measure() {
	f := &fleet{shape: s, Server: verdict.Must(apiserver.Start(ctx, apiserver.Options{ShippedRBAC: true})), timeout: 1000}
	defer func() { verdict.Check(f.Stop()) }()
	f.operator = startOperator(f.Server)
	defer f.operator.Kill()
	runner := verdict.Must(podrunner.StartAtPace(ctx, f.Config, f.Scheme, time.Second))
	defer func() { verdict.Check(runner.Stop()) }()
	seen := verdict.Must(cache.New(f.Config, cache.Options{Scheme: f.Scheme, DefaultUnsafeDisableDeepCopy: new(true)}))
	watching, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = seen.Start(watching) }() // a failure shows in the reads
	gomega.Expect(seen.WaitForCacheSync(ctx)).To(gomega.BeTrue())
	f.seen = seen

	f.form()
	f.idle()
	figure("Connections to servers", "%d", f.sum(func(ip string) int {
		return strings.Count(verdict.Must(loopback.Ask(ip, "CLIENT", "LIST")), " name=valkey-operator ")
	}))
	figure("Peak RSS", "%.0f MiB", f.operator.mebibytes("VmHWM"))
	if s.clusters == 1 {
		return
	}
	f.measureAdmission()
	f.measureHang()
	peak := f.operator.mebibytes("VmHWM")
	figure("Peak RSS after all that", "%.0f MiB; %s", peak, verdict.Target("half of the chart's 512 MiB", peak <= 256))
}

func clusterKey(i int) types.NamespacedName {
	return types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("c", i)}
}

func (f *fleet) form() {
	began, before := time.Now(), f.operator.usage()
	for i := range f.clusters {
		cluster := &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: clusterKey(i).Namespace, Name: clusterKey(i).Name}}
		cluster.Spec.Shards, cluster.Spec.Replicas = int32(f.shards), new(int32(1))
		cluster.Spec.Config = v1alpha2.Config{"cluster-node-timeout": v1alpha2.ConfigString(nodeTimeout)}
		// Counting the operator's connections takes CLIENT LIST, which the closed default user may not run.
		cluster.Spec.Users = []v1alpha2.User{{Name: "default", NoPass: new(true), Permissions: "~* &* +@all"}}
		verdict.Check(f.Client.Create(ctx, cluster))
	}
	for i := range f.clusters {
		f.awaitReady(i, 1)
	}
	figure("Forming", "%.0f s, %s", time.Since(began).Seconds(), f.operator.usage().since(before))
	gomega.Expect(f.sum(func(ip string) int {
		return strings.Count(verdict.Must(loopback.Ask(ip, "CLUSTER", "INFO")), "cluster_state:ok")
	})).To(gomega.Equal(2*f.clusters*f.shards), "servers that say ok")
}

func (f *fleet) idle() {
	time.Sleep(5 * time.Second) // for the last events of forming
	views, before := f.viewsRead(), f.operator.usage()
	time.Sleep(*idleTime)
	figure("Idle for "+idleTime.String(), "%s, %d CLUSTER NODES", f.operator.usage().since(before), f.viewsRead()-views)
}

func (f *fleet) viewsRead() int {
	return f.sum(func(ip string) int { return verdict.Must(loopback.Calls(ip, "cluster|nodes")) })
}

func (f *fleet) sum(count func(ip string) int, only ...client.ListOption) (total int) {
	var pods corev1.PodList
	verdict.Check(f.Client.List(ctx, &pods, only...))
	for _, pod := range pods.Items {
		total += count(pod.Status.PodIP)
	}
	return total
}

func (f *fleet) awaitReady(i int, generation int64) {
	gomega.Eventually(func(g gomega.Gomega) {
		var cluster v1alpha2.ValkeyCluster
		g.Expect(f.seen.Get(ctx, clusterKey(i), &cluster)).To(gomega.Succeed())
		g.Expect(cluster.Status.ObservedGeneration).To(gomega.Equal(generation))
		g.Expect(cluster.Status.State).To(gomega.Equal(v1alpha2.StateReady), "%s: %s", cluster.Name, cluster.Status.Message)
	}).WithContext(ctx).Should(gomega.Succeed())
}

// reconfigure changes a run-time setting, and returns the new generation.
func (f *fleet) reconfigure(i int) int64 {
	f.timeout++
	cluster := &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: clusterKey(i).Namespace, Name: clusterKey(i).Name}}
	verdict.Check(f.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"config": {"timeout": "%d"}}}`, f.timeout))))
	return cluster.Generation
}
