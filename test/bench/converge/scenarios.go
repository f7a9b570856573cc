//go:build e2e

package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
	"valkey.io/valkey-operator/test/ledger"
)

const (
	keys    = 16_000
	writers = 8
)

var memoryLimit = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")}

// cluster is a ValkeyCluster as last written.
type cluster struct {
	*site
	object *v1alpha2.ValkeyCluster
}

func (s *site) oneCluster(taken samples) {
	defer s.clear()
	var c cluster
	taken.add(form, s.time(func() {
		c = s.declare("one")
		c.awaitDone()
	}).Seconds())

	before := c.processes()
	took, _ := c.underLoad(func() { c.change(`{"config": {"timeout": "300"}}`) })
	gomega.Expect(c.processes()).To(gomega.ConsistOf(before), "no server restarts")
	for _, pod := range c.members() {
		gomega.Expect(c.admin().Ask(pod, "CONFIG", "GET", "timeout")).To(gomega.ContainSubstring("300"), pod.Name)
	}
	taken.add(setting, took)

	took, _ = c.underLoad(func() { c.change(`{"shards": 4}`) })
	taken.add(grow, took)
	took, _ = c.underLoad(func() { c.change(`{"shards": 3}`) })
	taken.add(shrink, took)

	taken.add(roll, c.roll())

	_, gap := c.underLoad(c.deletePrimary)
	taken.add(deletionGap, gap)
}

func (s *site) resizeCluster(taken samples) {
	defer s.clear()
	c := s.declare("sized", func(spec *v1alpha2.ValkeyClusterSpec) {
		spec.Resources = &corev1.ResourceRequirements{Limits: memoryLimit, Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}}
	})
	c.awaitDone()
	before, primaries := c.processes(), c.primaries()
	took, _ := c.underLoad(func() { c.change(`{"resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": "20m"}}}`) })
	gomega.Expect(c.processes()).To(gomega.ConsistOf(before), "no server restarts")
	gomega.Expect(c.primaries()).To(gomega.ConsistOf(primaries), "no primary moves")
	for _, pod := range c.members() {
		gomega.Expect(c.login().Ask(pod, "INFO", "memory")).To(gomega.ContainSubstring("maxmemory_human:768.00M"), pod.Name)
	}
	taken.add(resize, took)
}

func (s *site) twelveShards(taken samples) {
	defer s.clear()
	c := s.declare("twelve", func(spec *v1alpha2.ValkeyClusterSpec) { spec.Shards = 12 })
	c.awaitDone()
	taken.add(rollTwelve, c.roll())
}

func (c cluster) roll() (took float64) {
	before := c.processes()
	took, _ = c.underLoad(func() { c.change(`{"podAnnotations": {"rolled": "yes"}}`) })
	gomega.Expect(c.processes()).NotTo(gomega.ContainElement(gomega.BeElementOf(before)), "every server restarts")
	return took
}

func (s *site) tenClusters(taken samples) {
	defer s.clear()
	operator := s.operator()
	operator.resetPeak()
	taken.add(formTen, s.time(func() {
		var clusters []cluster
		for i := range 10 {
			clusters = append(clusters, s.declare(fmt.Sprintf("ten-%d", i)))
		}
		for _, c := range clusters {
			c.awaitDone()
		}
		// One that was done early must still be.
		for _, c := range clusters {
			gomega.Eventually(c.verifyStatus).Should(gomega.Succeed())
		}
	}).Seconds())
	taken.add(peakMemory, operator.peakMiB())
}

func (s *site) declare(name string, edits ...func(*v1alpha2.ValkeyClusterSpec)) cluster {
	object := &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
	object.Spec.Shards, object.Spec.Replicas = 3, new(int32(1))
	object.Spec.Exporter = &v1alpha2.Exporter{Enabled: new(false)}
	for _, edit := range edits {
		edit(&object.Spec)
	}
	verdict.Check(s.api.Create(ctx, object))
	return cluster{site: s, object: object}
}

// login is the default user's.
func (c cluster) login() testbed.Login {
	return verdict.Must(testbed.Connection(ctx, c.seen, c.namespace, c.object.Name))
}

// admin is the operator's own user. Declaring another would add to the work that is timed.
func (c cluster) admin() testbed.Login {
	var secret corev1.Secret
	verdict.Check(c.seen.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: render.SystemPasswordsName(c.object.Name)}, &secret))
	return testbed.Login{Username: "_operator", Password: string(secret.Data["_operator"])}
}

func (c cluster) change(spec string) {
	verdict.Check(c.api.Patch(ctx, c.object, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`))))
	c.awaitDone()
}

func (c cluster) primaries() (names []string) {
	for _, pod := range c.members() {
		if strings.Contains(verdict.Must(c.login().Ask(pod, "INFO", "replication")), "role:master") {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (c cluster) deletePrimary() {
	var pod corev1.Pod
	verdict.Check(c.seen.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: c.primaries()[0]}, &pod))
	verdict.Check(c.api.Delete(ctx, &pod))
	gomega.Eventually(c.members).ShouldNot(gomega.ContainElement(gomega.HaveField("UID", pod.UID)))
	c.awaitDone()
}

// underLoad times a scenario on fresh keys with clients writing, and fails if a write is lost. Both results are in seconds.
func (c cluster) underLoad(scenario func()) (took, gap float64) {
	for _, pod := range c.members() {
		_, _ = c.login().Ask(pod, "FLUSHALL") // replicas refuse it
	}
	seed := fmt.Sprintf("%s.%s.svc.cluster.local:6379", render.ObjectName(c.object.Name), c.namespace)
	login := c.login()
	book := verdict.Must(ledger.Start(ctx, ledger.Options{
		Seeds: []string{seed}, Username: login.Username, Password: login.Password, Preload: keys, Writers: writers, StringsOnly: true,
	}))
	defer book.Stop()
	took = c.time(scenario).Seconds()
	report := verdict.Must(book.Finish(ctx))
	gomega.Expect(len(report.Lost)).To(gomega.BeZero(), "acknowledged writes lost") //nolint:ginkgolinter // the keys would drown the report
	return took, report.LongestGap.Length.Seconds()
}

// awaitDone waits until the status says Ready and the servers themselves bear that out.
func (c cluster) awaitDone() {
	gomega.Eventually(func(g gomega.Gomega) {
		c.verifyStatus(g)
		c.login().VerifyServers(g, c.members(), int(c.object.Spec.Shards), 1)
	}).WithPolling(50 * time.Millisecond).Should(gomega.Succeed())
}

func (c cluster) verifyStatus(g gomega.Gomega) {
	var now v1alpha2.ValkeyCluster
	g.Expect(c.seen.Get(ctx, client.ObjectKeyFromObject(c.object), &now)).To(gomega.Succeed())
	g.Expect(now.Status.ObservedGeneration).To(gomega.Equal(c.object.Generation))
	g.Expect(now.Status.State).To(gomega.Equal(v1alpha2.StateReady), "%s: %s", now.Status.Reason, now.Status.Message)
}

func (c cluster) members() []corev1.Pod {
	return c.pods(client.MatchingLabels{v1alpha2.LabelCluster: c.object.Name})
}

func (c cluster) processes() []string {
	var ids []string
	for _, pod := range c.members() {
		ids = append(ids, pod.Status.ContainerStatuses[0].ContainerID)
	}
	return ids
}
