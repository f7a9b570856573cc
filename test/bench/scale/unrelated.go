//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

// measureUnrelated compares the operator's memory without and with other people's objects, of 4 KiB each.
func measureUnrelated() {
	const count, size = 5000, 4 << 10
	server := verdict.Must(apiserver.Start(ctx, apiserver.Options{ShippedRBAC: true}))
	defer func() { verdict.Check(server.Stop()) }()
	o := startOperator(server)
	defer func() { o.Kill() }()
	probes := 0
	peak := func() float64 {
		// A new node has a status only once the caches are full.
		probes++
		node := &v1alpha2.ValkeyNode{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("probe", probes)}}
		verdict.Check(server.Client.Create(ctx, node))
		gomega.Eventually(ctx, func() int64 {
			verdict.Check(server.Client.Get(ctx, client.ObjectKeyFromObject(node), node))
			return node.Status.ObservedGeneration
		}).Should(gomega.Equal(node.Generation))
		return o.mebibytes("VmHWM")
	}
	alone := peak()
	figure("Peak RSS with no others", "%.0f MiB", alone)
	report := func(when string) {
		// The objects' content alone is 39 MiB.
		among := peak()
		figure("Peak RSS "+when, "%.0f MiB; %s", among, verdict.Target("within a tenth", among <= 1.1*alone))
	}

	inParallel(count, func(i int) error {
		named := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("other-", i)}
		if err := server.Client.Create(ctx, &corev1.Secret{ObjectMeta: named, Data: map[string][]byte{"key": bytes.Repeat([]byte("x"), size)}}); err != nil {
			return err
		}
		return server.Client.Create(ctx, &corev1.Pod{ObjectMeta: named, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: "example.com/app", Args: []string{strings.Repeat("x", size)}}},
		}})
	})
	report(fmt.Sprintf("after %d Secrets and pods", count))
	o.Kill()
	o = startOperator(server)
	report("when started among them")
}

func inParallel(count int, work func(i int) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	verdict.Check(group.Wait())
}
