package valkeynode

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

var _ = DescribeTable("A pod that mounts its agent is replaced", func(now render.Agent, waiting string, replaced bool) {
	node := &v1alpha2.ValkeyNode{}
	rendered, err := render.NodePod(node)
	Expect(err).NotTo(HaveOccurred())
	template := render.StatefulSet(node, rendered, render.Agent{Image: "operator:1", ImageVolume: true}).Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	for _, volume := range pod.Spec.Volumes {
		if volume.Image != nil {
			volume.Image.Reference = "mirror.example.com/operator:1"
		}
	}
	state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waiting}}
	if waiting == "" {
		state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: render.ServerContainer, State: state}}
	p := &pass{agent: now, pod: pod}
	Expect(p.agentUnavailable()).To(Equal(replaced))
},
	Entry("if it has not started, and image volumes were turned off", render.Agent{Image: "operator:1"}, "ContainerCreating", true),
	Entry("but not if it runs", render.Agent{Image: "operator:2"}, "", false),
	Entry("if it cannot pull, and the operator has another image", render.Agent{Image: "operator:2", ImageVolume: true}, "ErrImagePull", true),
	Entry("but not for a name that a webhook rewrote", render.Agent{Image: "operator:1", ImageVolume: true}, "ErrImagePull", false),
)
