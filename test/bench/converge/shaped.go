//go:build e2e

package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/test/bench/verdict"
)

// formShaped is the time that Kubernetes alone needs to make this many pods of the operator's shape ready.
func (s *site) formShaped(count int) time.Duration {
	defer s.clear()
	return s.time(func() { s.startShaped(count, nil) })
}

// rollShaped is the time that Kubernetes alone needs to replace such pods: one first, and then atOnce side by side.
func (s *site) rollShaped(count, atOnce int) time.Duration {
	defer s.clear()
	s.startShaped(count, nil)
	return s.time(func() {
		var deleted []string
		awaitOut := func(most int) {
			gomega.Eventually(func() int {
				return count - len(slices.DeleteFunc(s.readyPods(), func(uid string) bool { return slices.Contains(deleted, uid) }))
			}).Should(gomega.BeNumerically("<=", most))
		}
		for i, pod := range s.pods(nil) {
			verdict.Check(s.api.Delete(ctx, &pod))
			if deleted = append(deleted, string(pod.UID)); i == 0 || i == count-1 {
				awaitOut(0)
			} else {
				awaitOut(atOnce - 1)
			}
		}
	})
}

// resizeShaped is the time until the kubelets report that six such pods have a higher memory limit.
func (s *site) resizeShaped() time.Duration {
	defer s.clear()
	s.startShaped(6, memoryLimit)
	patch := client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec": {"containers": [{"name": "server", "resources": {"limits": {"memory": "1Gi"}}}]}}`))
	return s.time(func() {
		for _, pod := range s.pods(nil) {
			verdict.Check(s.api.SubResource("resize").Patch(ctx, pod.DeepCopy(), patch))
		}
		gomega.Eventually(func() bool {
			return slices.ContainsFunc(s.pods(nil), func(pod corev1.Pod) bool { return podstate.MemoryLimit(&pod) < 1<<30 })
		}).Should(gomega.BeFalse())
	})
}

func (s *site) startShaped(count int, limits corev1.ResourceList) {
	files := metav1.ObjectMeta{Namespace: s.namespace, GenerateName: "files-"}
	config, secret := &corev1.ConfigMap{ObjectMeta: files}, &corev1.Secret{ObjectMeta: files}
	verdict.Check(s.api.Create(ctx, config))
	verdict.Check(s.api.Create(ctx, secret))
	for i := range count {
		set := s.shapedServer(fmt.Sprintf("shaped-%d", i), config.Name, secret.Name)
		set.Spec.Template.Spec.Containers[0].Resources.Limits = limits
		verdict.Check(s.api.Create(ctx, set))
		if i > 0 {
			continue
		}
		// With an owner, the files go when the site is cleared.
		for _, object := range []client.Object{config, secret} {
			object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: set.Name, UID: set.UID}})
			verdict.Check(s.api.Update(ctx, object))
		}
	}
	gomega.Eventually(s.readyPods).Should(gomega.HaveLen(count))
}

func (s *site) readyPods() (uids []string) {
	for _, pod := range s.pods(nil) {
		if podstate.Ready(&pod) {
			uids = append(uids, string(pod.UID))
		}
	}
	return uids
}

// shapedServer is a bare server with what the operator's pods have besides: an init container or an image volume, six volumes and two probes.
func (s *site) shapedServer(name, configMap, secret string) *appsv1.StatefulSet {
	set := s.bareServer(name)
	pod := &set.Spec.Template.Spec
	server := &pod.Containers[0]
	pod.AutomountServiceAccountToken = new(false)
	scratch, secrets := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}
	config := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}}
	program := corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: server.Image}}
	if os.Getenv("IMAGE_VOLUMES") == "" {
		program, pod.InitContainers = scratch, []corev1.Container{{Name: "init", Image: server.Image, Command: []string{"valkey-server", "--version"}}}
	}
	for i, source := range []corev1.VolumeSource{program, scratch, scratch, secrets, secrets, config} {
		volume := fmt.Sprintf("volume-%d", i)
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
		server.VolumeMounts = append(server.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/mnt/" + volume})
	}
	listening := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(agent.ClientPort)}}
	server.ReadinessProbe, server.LivenessProbe = &corev1.Probe{ProbeHandler: listening, PeriodSeconds: 1}, &corev1.Probe{ProbeHandler: listening}
	return set
}
