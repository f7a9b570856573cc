package podspec

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Containers checks the containers of one pod in turn, and remembers what only one of them may have.
type Containers struct {
	pod       *corev1.PodSpec
	names     map[string]bool
	hostPorts map[corev1.ContainerPort]bool
}

// ContainersOf starts the check of a pod's containers. Its init containers are taken as valid.
func ContainersOf(pod *corev1.PodSpec) *Containers {
	all := &Containers{pod: pod, names: map[string]bool{}, hostPorts: map[corev1.ContainerPort]bool{}}
	for _, c := range pod.InitContainers {
		all.names[c.Name] = true
	}
	return all
}

// Check returns a container's faults, with paths that are relative to it, such as ".image".
func (all *Containers) Check(c *corev1.Container) (faults fault.List) {
	p := Into(&faults)
	p.ShortName(".name", "container", c.Name)
	if all.names[c.Name] {
		p.Add(".name", c.Name, "the pod has another container of this name; rename this one")
	}
	all.names[c.Name] = true
	if c.Image == "" {
		p.Add(".image", nil, `required for a sidecar; set it or, to change one of the pod's own containers, use the name "server" or "metrics-exporter"`)
	} else if strings.TrimSpace(c.Image) != c.Image {
		p.Add(".image", c.Image, "has a space at its start or end; remove it")
	}
	oneOf(p, ".imagePullPolicy", c.ImagePullPolicy, "", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(p, ".terminationMessagePolicy", c.TerminationMessagePolicy, "", corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	all.ports(p, c.Ports)
	all.mounts(p, c)
	for i, v := range c.Env {
		p.variable(fault.Item(".env", i), v)
	}
	for i, source := range c.EnvFrom {
		p.variableSource(fault.Item(".envFrom", i), source)
	}
	p.Resources(".resources", &c.Resources)
	p.resizePolicy(c.ResizePolicy)
	p.probe(".livenessProbe", c.LivenessProbe, false)
	p.probe(".readinessProbe", c.ReadinessProbe, true)
	p.probe(".startupProbe", c.StartupProbe, false)
	if c.Lifecycle != nil {
		period := ptr.Deref(all.pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		p.hook(".lifecycle.postStart", c.Lifecycle.PostStart, period)
		p.hook(".lifecycle.preStop", c.Lifecycle.PreStop, period)
	}
	p.security(".securityContext", c.SecurityContext)
	return faults
}

func (all *Containers) ports(p Problems, ports []corev1.ContainerPort) {
	names := map[string]bool{}
	for i, port := range ports {
		at := fault.Item(".ports", i)
		if port.Name != "" {
			p.portName(at+".name", port.Name)
			if names[port.Name] {
				p.Add(at+".name", port.Name, "the container has another port of this name; rename this one")
			}
			names[port.Name] = true
		}
		p.portNumber(at+".containerPort", port.ContainerPort)
		oneOf(p, at+".protocol", port.Protocol, "", corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		if port.HostPort != 0 {
			p.portNumber(at+".hostPort", port.HostPort)
			host := corev1.ContainerPort{HostPort: port.HostPort, HostIP: port.HostIP, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)}
			if all.hostPorts[host] {
				p.Add(at+".hostPort", port.HostPort, "the pod takes this host port already; choose another")
			}
			all.hostPorts[host] = true
		}
	}
}

func (all *Containers) mounts(p Problems, c *corev1.Container) {
	volumes := make([]string, len(all.pod.Volumes))
	for i, volume := range all.pod.Volumes {
		volumes[i] = volume.Name
	}
	paths := map[string]bool{}
	for i, mount := range c.VolumeMounts {
		at := fault.Item(".volumeMounts", i)
		if !slices.Contains(volumes, mount.Name) {
			p.Add(at+".name", mount.Name, "the pod has no such volume; use one of: %s", strings.Join(volumes, ", "))
		}
		if mount.MountPath == "" || paths[mount.MountPath] {
			p.Add(at+".mountPath", mount.MountPath, "must be a path that no other mount of the container has")
		}
		paths[mount.MountPath] = true
		p.relativePath(at+".subPath", mount.SubPath)
		p.relativePath(at+".subPathExpr", mount.SubPathExpr)
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			p.Add(at+".subPathExpr", mount.SubPathExpr, "cannot be combined with subPath; keep one of them")
		}
		p.mountModes(at, mount, c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false))
	}
}

func (p Problems) mountModes(path string, mount corev1.VolumeMount, privileged bool) {
	propagation := ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone)
	oneOf(p, path+".mountPropagation", propagation, corev1.MountPropagationNone, corev1.MountPropagationHostToContainer, corev1.MountPropagationBidirectional)
	if propagation == corev1.MountPropagationBidirectional && !privileged {
		p.Add(path+".mountPropagation", propagation, "is only for a privileged container; use HostToContainer, or remove it")
	}
	recursive := ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled)
	oneOf(p, path+".recursiveReadOnly", recursive, corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyIfPossible, corev1.RecursiveReadOnlyEnabled)
	if recursive != corev1.RecursiveReadOnlyDisabled && (!mount.ReadOnly || propagation != corev1.MountPropagationNone) {
		p.Add(path+".recursiveReadOnly", recursive, "needs readOnly true and no mountPropagation; set them so, or remove it")
	}
}

func (p Problems) resizePolicy(policies []corev1.ContainerResizePolicy) {
	seen := map[corev1.ResourceName]bool{}
	for i, policy := range policies {
		at := fault.Item(".resizePolicy", i)
		oneOf(p, at+".resourceName", policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		oneOf(p, at+".restartPolicy", policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
		if seen[policy.ResourceName] {
			p.Add(at+".resourceName", policy.ResourceName, "is given twice; keep one")
		}
		seen[policy.ResourceName] = true
	}
}
