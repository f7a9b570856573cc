//go:build e2e

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
)

const (
	clients       = 20
	admissionTime = 10 * time.Second
)

func (f *fleet) measureAdmission() {
	mixed := func(n int) error { return []func(int) error{f.dryUpdate, f.dryCreate}[n%2](n / 2) }
	f.sendDryRuns("mixed, each once a second", time.Second, mixed)
	f.sendDryRuns("updates, with no rest", 0, f.dryUpdate)
	// A create also waits for the API server to say that no Valkey has the name.
	f.sendDryRuns("creates, with no rest", 0, f.dryCreate)
}

// sendDryRuns has the clients send requests, while one cluster after another takes a change.
func (f *fleet) sendDryRuns(what string, rest time.Duration, send func(n int) error) {
	before := f.operator.reviewTimes()
	sending, stop := context.WithTimeout(ctx, admissionTime)
	defer stop()
	var (
		sent         atomic.Int64
		firstFailure atomic.Pointer[error]
		senders      sync.WaitGroup
	)
	for i := range clients {
		senders.Go(func() {
			for time.Sleep(rest * time.Duration(i) / clients); sending.Err() == nil; time.Sleep(rest) {
				if err := send(int(sent.Add(1))); err != nil {
					firstFailure.CompareAndSwap(nil, &err)
				}
			}
		})
	}
	for i := 0; sending.Err() == nil; i = (i + 1) % f.clusters {
		f.awaitReady(i, f.reconfigure(i))
	}
	senders.Wait()
	if failure := firstFailure.Load(); failure != nil {
		verdict.Check(*failure)
	}

	counts := f.operator.reviewTimes()
	for bound := range counts {
		counts[bound] -= before[bound]
	}
	bounds := slices.Sorted(maps.Keys(counts))
	total := counts[bounds[len(bounds)-1]]
	quantile := func(share float64) float64 {
		return 1000 * bounds[slices.IndexFunc(bounds, func(bound float64) bool { return counts[bound] >= share*total })]
	}
	figure("Admission: "+what, "%d requests, none failed; p50 at most %g ms, p99 at most %g ms, %.1f%% within 10 ms; %s",
		sent.Load(), quantile(0.5), quantile(0.99), 100*counts[0.01]/total, verdict.Target("p99 10 ms", quantile(0.99) <= 10))
}

func (f *fleet) dryUpdate(n int) error {
	cluster := &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: clusterKey(n % f.clusters).Name}}
	return f.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"podLabels": {"a": "b"}}}`)), client.DryRunAll)
}

// dryCreate sends a good spec and a bad one in turn, and reports any answer but the right one.
func (f *fleet) dryCreate(n int) error {
	cluster := &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "dry"}}
	cluster.Spec.Shards, cluster.Spec.Replicas = 3, new(int32(1))
	cluster.Spec.Config = v1alpha2.Config{"maxmemory-policy": v1alpha2.ConfigString("allkeys-lru")}
	if n%2 == 0 {
		return f.Client.Create(ctx, cluster, client.DryRunAll)
	}
	cluster.Spec.TerminationGracePeriodSeconds = new(int64(1))
	if answer := fmt.Sprint(f.Client.Create(ctx, cluster, client.DryRunAll)); !strings.Contains(answer, "spec.terminationGracePeriodSeconds") {
		return fmt.Errorf("a short grace period got the answer %s", answer)
	}
	return nil
}

// reviewTimes maps each bound of the handlers' histogram, in seconds, to the reviews that took no longer.
func (o *operator) reviewTimes() map[float64]float64 {
	counts := map[float64]float64{}
	for _, metric := range o.series("valkey_operator_admission_duration_seconds") {
		if metric.GetLabel()[0].GetValue() != "/validate-valkeycluster" {
			continue // the others judge the operator's own writes
		}
		for _, bucket := range metric.GetHistogram().GetBucket() {
			counts[bucket.GetUpperBound()] += float64(bucket.GetCumulativeCount())
		}
	}
	return counts
}
