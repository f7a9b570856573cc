//go:build e2e

// Package testbed is what the suites on localkube share: running programs, talking to servers, and checking a cluster by its servers' word.
package testbed

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/onsi/gomega"
	valkeygo "github.com/valkey-io/valkey-go"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// Command runs a program and returns its trimmed output. An error holds what it wrote to stderr.
func Command(stdin, program string, args ...string) (string, error) {
	limited, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(limited, program, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// OnNode runs a command on a Kubernetes node, from a suite's folder.
func OnNode(node string, args ...string) (string, error) {
	return Command("", "../localkube", append([]string{"node", strings.TrimPrefix(node, "node")}, args...)...)
}

// OfferExporterAs gives localkube's exporter another name on Docker Hub too, since nothing can be pulled.
func OfferExporterAs(image string) {
	if image == v1alpha2.DefaultExporterImage {
		return
	}
	for _, node := range []string{"node1", "node2", "node3"} {
		gomega.Expect(OnNode(node, "ctr", "-n", "k8s.io", "images", "tag", "--force", "docker.io/"+v1alpha2.DefaultExporterImage, "docker.io/"+image)).
			Error().NotTo(gomega.HaveOccurred())
	}
}

// SignalContainer signals every process of one container, from outside it. The ID may be as a pod's status gives it.
func SignalContainer(node, containerID, signal string) (string, error) {
	return OnNode(node, "ctr", "-n", "k8s.io", "tasks", "kill", "--all", "--signal", signal, strings.TrimPrefix(containerID, "containerd://"))
}

// Login is a client's way in. Its zero value is the default user in plaintext.
type Login struct {
	Username, Password string
	TLS                *tls.Config
}

// Ask sends one command to a pod's server.
func (l Login) Ask(pod corev1.Pod, words ...string) (string, error) {
	answers, err := l.Converse(pod.Status.PodIP+":6379", words)
	if err != nil {
		return "", err
	}
	return answers[0], nil
}

// Converse sends commands over one new connection, and stops at the first error.
func (l Login) Converse(address string, commands ...[]string) (answers []string, err error) {
	conn, err := valkeygo.NewClient(valkeygo.ClientOption{
		InitAddress: []string{address}, PipelineMultiplex: -1, ForceSingleClient: true, DisableCache: true, DisableRetry: true,
		Username: l.Username, Password: l.Password, TLSConfig: l.TLS,
	})
	if conn != nil {
		defer conn.Close()
	}
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, words := range commands {
		answer, err := conn.Do(limited, conn.B().Arbitrary(words[0]).Args(words[1:]...).Build()).ToAny()
		if err != nil {
			return nil, err
		}
		answers = append(answers, strings.TrimPrefix(fmt.Sprint(answer), "txt:"))
	}
	return answers, nil
}

// View reads a pod's CLUSTER NODES.
func (l Login) View(pod corev1.Pod) (topology.View, error) {
	text, err := l.Ask(pod, "CLUSTER", "NODES")
	if err != nil {
		return nil, err
	}
	return topology.ParseView(text)
}

// VerifyServers checks that the pods' servers are a whole, even cluster of this shape, with no ghosts.
func (l Login) VerifyServers(g gomega.Gomega, pods []corev1.Pod, shards, replicas int) {
	g.Expect(len(pods)).To(gomega.Equal(shards*(1+replicas)), "number of pods") //nolint:ginkgolinter // the pods would drown the report
	shardOf, selves := map[string]string{}, map[string]topology.Peer{}
	for _, pod := range pods {
		g.Expect(pod.DeletionTimestamp).To(gomega.BeNil())
		g.Expect(l.Ask(pod, "CLUSTER", "INFO")).To(gomega.ContainSubstring("cluster_state:ok"), pod.Name)
		g.Expect(l.Ask(pod, "INFO", "replication")).To(gomega.MatchRegexp("role:master|master_link_status:up"), pod.Name)
		view, err := l.View(pod)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		g.Expect(view).To(gomega.HaveLen(len(pods)), "%s knows a ghost, or lacks a member", pod.Name)
		shardOf[view.Myself().ID], selves[pod.Name] = pod.Labels[v1alpha2.LabelShardIndex], view.Myself()
	}
	for name, self := range selves {
		if self.Primary {
			g.Expect(self.Slots.Count()).To(gomega.BeNumerically("~", topology.SlotCount/shards, 1), "slots of %s", name)
		} else {
			g.Expect(shardOf[self.PrimaryID]).To(gomega.Equal(shardOf[self.ID]), "the shard that %s follows", name)
		}
	}
}
