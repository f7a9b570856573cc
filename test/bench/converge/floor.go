//go:build e2e

package main

import (
	"fmt"
	"time"

	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

// floor is the time that Kubernetes needs for this many one-pod StatefulSets, until every server answers PING.
func (s *site) floor(count int) time.Duration {
	defer s.clear()
	return s.time(func() {
		for i := range count {
			verdict.Check(s.api.Create(ctx, s.bareServer(fmt.Sprintf("bare-%d", i))))
		}
		answered := map[string]bool{}
		gomega.Eventually(func() int {
			for _, pod := range s.pods(nil) {
				if pod.Status.PodIP == "" || answered[pod.Name] {
					continue
				}
				if answer, _ := (testbed.Login{}).Ask(pod, "PING"); answer == "PONG" {
					answered[pod.Name] = true
				}
			}
			return len(answered)
		}).Should(gomega.Equal(count), "servers that answer PING")
	})
}

func (s *site) bareServer(name string) *appsv1.StatefulSet {
	labels := map[string]string{"app": name}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "server", Image: v1alpha2.DefaultImage, Command: []string{"valkey-server", "--protected-mode", "no"},
				}}},
			},
		},
	}
}
