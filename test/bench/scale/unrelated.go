//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	report := func(when string) {
		time.Sleep(5 * time.Second) // for the caches to fill
		figure("Peak RSS "+when, "%.0f MiB", o.mebibytes("VmHWM"))
	}
	report("with nothing stored")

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
