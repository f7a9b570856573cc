//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const (
	pipelineDepth = 256
	// The two servers take many short turns, so that a drift of the machine touches both.
	turns, turnLength = 100, 100 * time.Millisecond
)

// throughputLacking is by how many percent a Valkey's server is slower than a bare one with the same limits and no snapshots.
func (s *site) throughputLacking() float64 {
	defer s.clear()
	valkey := &v1alpha2.Valkey{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "run"}}
	valkey.Spec.Replicas, valkey.Spec.Resources = new(int32(0)), &corev1.ResourceRequirements{Limits: memoryLimit}
	verdict.Check(s.api.Create(ctx, valkey))
	bare := s.bareServer("bare")
	server := &bare.Spec.Template.Spec.Containers[0]
	server.Command, server.Resources.Limits = append(server.Command, "--save", "", "--maxmemory", "384mb", "--maxmemory-clients", "102mb"), memoryLimit
	verdict.Check(s.api.Create(ctx, bare))
	gomega.Eventually(func() (v1alpha2.ClusterState, error) {
		err := s.api.Get(ctx, client.ObjectKeyFromObject(valkey), valkey)
		return valkey.Status.State, err
	}).Should(gomega.Equal(v1alpha2.StateReady))
	gomega.Eventually(s.readyPods).Should(gomega.HaveLen(2))
	time.Sleep(rest)

	ours := openPipeline(s.pods(client.MatchingLabels{v1alpha2.LabelPeerService: "valkey-run"})[0], verdict.Must(testbed.Connection(ctx, s.seen, s.namespace, valkey.Name)).Password)
	theirs := openPipeline(s.pods(client.MatchingLabels{"app": "bare"})[0], "")
	ratios := make([]float64, turns)
	for i := range ratios {
		ratios[i] = ours.rate() / theirs.rate()
	}
	verdict.Check(ours.Close())
	verdict.Check(theirs.Close())
	slices.Sort(ratios)
	return 100 * (1 - ratios[turns/2])
}

// pipeline sends prepared bytes, so that the server and not a client library is what limits it.
type pipeline struct {
	net.Conn
	commands, replies []byte
}

func openPipeline(pod corev1.Pod, password string) pipeline {
	p := pipeline{Conn: verdict.Must((&net.Dialer{}).DialContext(ctx, "tcp", servers.Address(pod.Status.PodIP, agent.ClientPort)))}
	if password != "" {
		pipeline{p.Conn, fmt.Appendf(nil, "AUTH %s\r\n", password), []byte("+OK\r\n")}.send()
	}
	for i := range pipelineDepth / 2 {
		p.commands = fmt.Appendf(p.commands, "*3\r\n$3\r\nSET\r\n$6\r\nk%05d\r\n$5\r\nvalue\r\n*2\r\n$3\r\nGET\r\n$6\r\nk%05[1]d\r\n", i)
		p.replies = append(p.replies, "+OK\r\n$5\r\nvalue\r\n"...)
	}
	return p
}

func (p pipeline) send() {
	got := make([]byte, len(p.replies))
	verdict.Must(p.Write(p.commands))
	verdict.Must(io.ReadFull(p, got))
	gomega.Expect(bytes.Equal(got, p.replies)).To(gomega.BeTrue(), "the server's replies")
}

// rate is in pipelines a second, over one turn.
func (p pipeline) rate() float64 {
	count, began := 0, time.Now()
	for ; time.Since(began) < turnLength; count++ {
		p.send()
	}
	return float64(count) / time.Since(began).Seconds()
}
