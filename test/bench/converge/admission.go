//go:build e2e

package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const (
	applyingClients = 20
	requestsOfEach  = 20
)

var reviewBucket = regexp.MustCompile(`apiserver_admission_webhook_admission_duration_seconds_bucket\{name="valkeycluster.valkey.io".*le="([^"]+)"\} (\d+)`)

// admissionP99 is in milliseconds. Clients send dry runs of updates and creates in turn, while one cluster after another takes a change.
func (s *site) admissionP99() float64 {
	defer s.clear()
	var clusters []cluster
	for i := range 4 {
		clusters = append(clusters, s.declare(fmt.Sprint("applied-", i)))
	}
	for _, c := range clusters {
		c.awaitDone()
	}
	time.Sleep(rest)
	before, failures := reviewTimes(), make([]error, applyingClients)
	var senders sync.WaitGroup
	for i := range applyingClients {
		senders.Go(func() {
			time.Sleep(time.Second * time.Duration(i) / applyingClients)
			for n := 0; n < requestsOfEach && failures[i] == nil; n++ {
				failures[i] = s.dryRun(i + n)
				time.Sleep(time.Second)
			}
		})
	}
	for i, end := 0, time.Now().Add(requestsOfEach*time.Second); time.Now().Before(end); i++ {
		clusters[i%len(clusters)].change(fmt.Sprintf(`{"config": {"timeout": %d}}`, 300+i))
	}
	senders.Wait()
	gomega.Expect(failures).To(gomega.HaveEach(gomega.Succeed()))

	counts := reviewTimes()
	bounds := slices.Sorted(maps.Keys(counts))
	within := func(bound float64) float64 { return counts[bound] - before[bound] }
	all := within(bounds[len(bounds)-1])
	fmt.Fprintf(os.Stderr, "  Of %g reviews, %g took at most 5 ms, and %g at most 25 ms\n", all, within(0.005), within(0.025))
	return 1000 * bounds[slices.IndexFunc(bounds, func(bound float64) bool { return within(bound) >= 0.99*all })]
}

func (s *site) dryRun(n int) error {
	object := &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "dry"}}
	if n%2 == 0 {
		object.Spec.Shards, object.Spec.Replicas = 3, new(int32(1))
		return s.api.Create(ctx, object, client.DryRunAll)
	}
	object.Name = fmt.Sprint("applied-", n/2%4)
	return s.api.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"podLabels": {"a": "b"}}}`)), client.DryRunAll)
}

// reviewTimes maps each bound of the API server's histogram, in seconds, to the calls of the webhook that took no longer.
func reviewTimes() map[float64]float64 {
	counts := map[float64]float64{}
	for _, bucket := range reviewBucket.FindAllStringSubmatch(verdict.Must(testbed.Command("", "kubectl", "get", "--raw", "/metrics")), -1) {
		counts[verdict.Must(strconv.ParseFloat(bucket[1], 64))] += verdict.Must(strconv.ParseFloat(bucket[2], 64))
	}
	return counts
}
