package validation

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

func invalidContainers(w *workload, p *podspec.Problems) {
	if stalled, ok := errors.AsType[*render.StalledError](w.mergeError); ok {
		p.Add(stalled.Field, nil, "%s; correct that entry", stalled.Problem)
	}
	checker := podspec.ContainersOf(&w.pod.Spec)
	for i := range w.containers {
		c := &w.containers[i]
		for _, problem := range checker.Check(&c.Container) {
			problem.Path = c.locate(problem.Path)
			*p = append(*p, problem)
		}
	}
}

// unstartableContainers finds what the API server takes, and the kubelet then never brings to Ready.
func unstartableContainers(w *workload, p *podspec.Problems) {
	pod := w.pod.Spec.SecurityContext
	const root = "runs as root, which runAsNonRoot forbids; choose another user, or set runAsNonRoot to false beside it"
	if ptr.Deref(pod.RunAsNonRoot, false) && ptr.Deref(pod.RunAsUser, 1) == 0 {
		p.Add("spec.podSecurityContext.runAsUser", 0, root)
	}
	for i := range w.containers {
		c := &w.containers[i]
		own := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
		if ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), false) && ptr.Deref(cmp.Or(own.RunAsUser, pod.RunAsUser), 1) == 0 {
			if own.RunAsUser != nil {
				p.Add(c.locate(".securityContext.runAsUser"), 0, root)
			} else if own.RunAsNonRoot != nil {
				p.Add(c.locate(".securityContext.runAsNonRoot"), true, "the pod runs as root; set another runAsUser, or remove this field")
			}
		}
		for j, device := range c.VolumeDevices {
			p.Add(c.locate(podspec.Item(".volumeDevices", j)), device.Name, "the pod has no block volume; use volumeMounts")
		}
		if limit := c.Resources.Limits.Memory(); limit.Sign() > 0 && limit.CmpInt64(minContainerMemory) < 0 {
			p.Add(c.locate(".resources.limits[memory]"), limit.String(), "no container starts with less than 6Mi; check the unit, since m is a thousandth of a byte and Mi a mebibyte")
		}
		undeclaredProbePorts(c, p)
		takenPorts(w, c, p)
	}
}

// takenPorts finds a sidecar on a port that the operator's own containers listen on.
func takenPorts(w *workload, c *podContainer, p *podspec.Problems) {
	if c.Name == render.ServerContainer || c.Name == render.ExporterContainer {
		return
	}
	for i, port := range c.Ports {
		path := c.locate(podspec.Item(".ports", i) + ".containerPort")
		switch number := port.ContainerPort; {
		case cmp.Or(port.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP:
		case number == agent.ClientPort, number == agent.ProbePort, number == agent.BusPort && render.ModeOf(w.sample) == agent.ModeCluster:
			p.Add(path, number, "the container server listens on this port; choose another")
		case number == agent.ExporterPort && w.sample.Spec.Exporter.IsEnabled() && len(w.sample.Spec.Exporter.Args) == 0:
			p.Add(path, number, "the exporter listens on this port; choose another, or set exporter.enabled to false")
		}
	}
}

// minContainerMemory is the least that container runtimes accept.
const minContainerMemory = 6 << 20

// undeclaredProbePorts leaves out the liveness probe: the kubelet passes over one that it cannot run.
func undeclaredProbePorts(c *podContainer, p *podspec.Problems) {
	declared := func(path string, port intstr.IntOrString) {
		if port.Type == intstr.String && !slices.ContainsFunc(c.Ports, func(own corev1.ContainerPort) bool { return own.Name == port.StrVal }) {
			p.Add(c.locate(path), port.StrVal, "the container has no port of this name; declare it under ports, or give the number without quotes")
		}
	}
	for i, probe := range []*corev1.Probe{c.ReadinessProbe, c.StartupProbe} {
		path := []string{".readinessProbe", ".startupProbe"}[i]
		if probe != nil && probe.HTTPGet != nil {
			declared(path+".httpGet.port", probe.HTTPGet.Port)
		}
		if probe != nil && probe.TCPSocket != nil {
			declared(path+".tcpSocket.port", probe.TCPSocket.Port)
		}
	}
}

func serverOverridden(w *workload, p *podspec.Problems) {
	server := &w.containers[0]
	mounts := false
	for _, entry := range server.entries {
		mounts = mounts || len(entry.VolumeMounts) > 0
		if len(entry.Command) > 0 {
			// Only the program is shown, since its arguments may hold a password.
			program, _, _ := strings.Cut(entry.Command[0], " ")
			p.Add(entry.path+".command", program, "would start the server without its agent, which guards the data and answers the probes; remove it, and give valkey-server's arguments in args")
		}
	}
	if !mounts {
		return
	}
	plain := *w.sample
	plain.Spec.Containers = nil
	pod, err := render.NodePod(&plain)
	if err != nil {
		return
	}
	for _, own := range pod.Template.Spec.Containers[0].VolumeMounts {
		for i, mount := range server.VolumeMounts {
			// A subdirectory serves as well for what the server only writes.
			moved := own.ReadOnly && mount.SubPath+mount.SubPathExpr != ""
			if strings.TrimSuffix(mount.MountPath, "/") == own.MountPath && (mount.Name != own.Name || moved || mount.ReadOnly && !own.ReadOnly) {
				p.Add(server.locate(podspec.Item(".volumeMounts", i)), own.MountPath, "would change the operator's own mount of volume %s; choose another mountPath", own.Name)
			}
		}
	}
}

// exporterOff warns of settings that do nothing, where nobody asked for the exporter to be off.
func exporterOff(w *workload, p *podspec.Problems) {
	exporter := w.sample.Spec.Exporter
	if exporter == nil || exporter.Enabled != nil {
		return
	}
	if w.set != nil || exporter.Image != "" || len(exporter.Args) > 0 || exporter.Resources != nil || exporter.SecurityContext != nil {
		p.Add("spec.exporter.enabled", nil, "spec.exporter is set without it, so the exporter is off; set it to true, or to false if that is meant")
	}
}
