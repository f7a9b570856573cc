//go:build e2e

package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const (
	applyingClients = 20
	requestsOfEach  = 20
)

var (
	handlerBucket = regexp.MustCompile(`valkey_operator_admission_duration_seconds_bucket\{webhook="/validate-valkeycluster",le="([^"]+)"\} (\d+)`)
	callBucket    = regexp.MustCompile(`apiserver_admission_webhook_admission_duration_seconds_bucket\{name="valkeycluster.valkey.io".*le="([^"]+)"\} (\d+)`)
)

// admit has clients send dry runs of updates and creates in turn, while one cluster after another takes a change.
func (s *site) admit(taken samples) {
	defer s.clear()
	var clusters []cluster
	for i := range 4 {
		clusters = append(clusters, s.declare(fmt.Sprint("applied-", i)))
	}
	for _, c := range clusters {
		c.awaitDone()
	}
	time.Sleep(rest)
	before, failures := s.metrics(), make([]error, applyingClients)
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

	after := s.metrics()
	taken.add(admission, p99(handlerBucket, before, after))
	taken.add(admissionCall, p99(callBucket, before, after))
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

// metrics are those of the API server and of every operator pod.
func (s *site) metrics() string {
	text := verdict.Must(testbed.Command("", "kubectl", "get", "--raw", "/metrics"))
	addresses := verdict.Must(testbed.Command("", "kubectl", "-n", os.Getenv("OPERATOR_NS"), "get", "pods", "-o", "jsonpath={.items[*].status.podIP}"))
	for ip := range strings.FieldsSeq(addresses) {
		text += verdict.Must(testbed.Command("", "kubectl", "--server", "https://"+servers.Address(ip, 8443), "--insecure-skip-tls-verify", "get", "--raw", "/metrics"))
	}
	return text
}

// p99 is the bound of a histogram's bucket, in milliseconds.
func p99(bucket *regexp.Regexp, before, after string) float64 {
	counts := map[float64]float64{}
	for sign, text := range map[float64]string{-1: before, 1: after} {
		for _, match := range bucket.FindAllStringSubmatch(text, -1) {
			counts[verdict.Must(strconv.ParseFloat(match[1], 64))] += sign * verdict.Must(strconv.ParseFloat(match[2], 64))
		}
	}
	bounds := slices.Sorted(maps.Keys(counts))
	all := counts[bounds[len(bounds)-1]]
	fmt.Fprintf(os.Stderr, "  Of %g reviews, %g took at most 5 ms, and %g at most 25 ms\n", all, counts[0.005], counts[0.025])
	return 1000 * bounds[slices.IndexFunc(bounds, func(bound float64) bool { return counts[bound] >= 0.99*all })]
}
