package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/agent"
)

// Agent says where a pod's agent comes from. That is no reason to restart, so it is not part of the revision.
type Agent struct {
	Image string
	// ImageVolume means that the pod mounts the image, and so needs no init container to copy the agent.
	ImageVolume bool
}

// AgentOf is zero for a pod with no agent.
func AgentOf(pod *corev1.PodSpec) Agent {
	if i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == agentVolume && v.Image != nil }); i >= 0 {
		return Agent{Image: pod.Volumes[i].Image.Reference, ImageVolume: true}
	}
	if i := slices.IndexFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == AgentContainer }); i >= 0 {
		return Agent{Image: pod.InitContainers[i].Image}
	}
	return Agent{}
}

func (p *Pod) withAgent(from Agent) corev1.PodTemplateSpec {
	template := *p.Template.DeepCopy()
	template.Annotations[AnnotationAgentImage], template.Spec.InitContainers[0].Image = from.Image, from.Image
	if from.ImageVolume {
		volume := &template.Spec.Volumes[slices.IndexFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == agentVolume })]
		volume.VolumeSource = corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: from.Image, PullPolicy: corev1.PullIfNotPresent}}
		template.Spec.InitContainers = nil
	}
	return template
}

// agentContainer asks for the server's resources, which changes neither the pod's total nor its QoS class.
func agentContainer(server corev1.Container) corev1.Container {
	return corev1.Container{
		Name:            AgentContainer,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{"/" + agent.AgentFile, "install", agent.AgentDir},
		Resources:       *server.Resources.DeepCopy(),
		VolumeMounts:    []corev1.VolumeMount{{Name: agentVolume, MountPath: agent.AgentDir}},
		SecurityContext: restricted(),
	}
}
