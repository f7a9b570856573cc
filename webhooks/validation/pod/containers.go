// Package pod judges the pod that a spec renders: its containers, images, metadata and scheduling.
package pod

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// InvalidContainers finds what the API server would refuse in the merged containers.
func InvalidContainers(w *workload.Workload, faults *fault.List) {
	if stalled, ok := errors.AsType[*render.StalledError](w.MergeError); ok {
		faults.Add(stalled.Field, nil, "%s; correct that entry", stalled.Problem)
	}
	checker := podspec.ContainersOf(&w.Pod.Spec)
	for i := range w.Containers {
		c := &w.Containers[i]
		for _, problem := range checker.Check(&c.Container) {
			problem.Path = c.Locate(problem.Path)
			faults.Append(problem)
		}
	}
}

// UnstartableContainers finds what the API server takes, and the kubelet then never brings to Ready.
func UnstartableContainers(w *workload.Workload, faults *fault.List) {
	pod := w.Pod.Spec.SecurityContext
	const root = "runs as root, which runAsNonRoot forbids; choose another user, or set runAsNonRoot to false beside it"
	if ptr.Deref(pod.RunAsNonRoot, false) && ptr.Deref(pod.RunAsUser, 1) == 0 {
		faults.Add("spec.podSecurityContext.runAsUser", 0, root)
	}
	for i := range w.Containers {
		c := &w.Containers[i]
		own := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
		if ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), false) && ptr.Deref(cmp.Or(own.RunAsUser, pod.RunAsUser), 1) == 0 {
			if own.RunAsUser != nil {
				faults.Add(c.Locate(".securityContext.runAsUser"), 0, root)
			} else if own.RunAsNonRoot != nil {
				faults.Add(c.Locate(".securityContext.runAsNonRoot"), true, "the pod runs as root; set another runAsUser, or remove this field")
			}
		}
		for j, device := range c.VolumeDevices {
			faults.Add(c.Locate(fault.Item(".volumeDevices", j)), device.Name, "the pod has no block volume; use volumeMounts")
		}
		if limit := c.Resources.Limits.Memory(); limit.Sign() > 0 && limit.CmpInt64(workload.MinContainerMemory) < 0 {
			faults.Add(c.Locate(".resources.limits[memory]"), limit.String(), "no container starts with less than 6Mi; check the unit, since m is a thousandth of a byte and Mi a mebibyte")
		}
		undeclaredProbePorts(c, faults)
		takenPorts(w, c, faults)
	}
}

// takenPorts finds a sidecar on a port that the operator's own containers listen on.
func takenPorts(w *workload.Workload, c *workload.Container, faults *fault.List) {
	if c.Name == render.ServerContainer || c.Name == render.ExporterContainer {
		return
	}
	for i, port := range c.Ports {
		path := c.Locate(fault.Item(".ports", i) + ".containerPort")
		switch number := port.ContainerPort; {
		case cmp.Or(port.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP:
		case number == agent.ClientPort, number == agent.ProbePort, number == agent.BusPort && w.Mode == agent.ModeCluster,
			(number == agent.InnerTLSPort || number == agent.InnerPlaintextPort) && render.TLSStageOf(w.Sample.Spec.TLS) == topology.TLSAccepted:
			faults.Add(path, number, "the container server listens on this port; choose another")
		case number == agent.ExporterPort && w.Sample.Spec.Exporter.IsEnabled() && len(w.Sample.Spec.Exporter.Args) == 0:
			faults.Add(path, number, "the exporter listens on this port; choose another, or set exporter.enabled to false")
		}
	}
}

// undeclaredProbePorts leaves out the liveness probe: the kubelet passes over one that it cannot run.
func undeclaredProbePorts(c *workload.Container, faults *fault.List) {
	declared := func(path string, port intstr.IntOrString) {
		if port.Type == intstr.String && !slices.ContainsFunc(c.Ports, func(own corev1.ContainerPort) bool { return own.Name == port.StrVal }) {
			faults.Add(c.Locate(path), port.StrVal, "the container has no port of this name; declare it under ports, or give the number without quotes")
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

// ServerOverridden finds a command or a mount that replaces the operator's own.
func ServerOverridden(w *workload.Workload, faults *fault.List) {
	server := &w.Containers[0]
	for _, entry := range server.Entries {
		if len(entry.Command) > 0 {
			// Only the program is shown, since its arguments may hold a password.
			program, _, _ := strings.Cut(entry.Command[0], " ")
			faults.Add(entry.Path+".command", program, "would start the server without its agent, which guards the data and answers the probes; remove it, and give valkey-server's arguments in args")
		}
	}
	_, ownMounts := render.Volumes(w.Sample)
	for _, own := range ownMounts {
		for i, mount := range server.VolumeMounts {
			// A subdirectory serves as well for what the server only writes.
			moved := own.ReadOnly && mount.SubPath+mount.SubPathExpr != ""
			if strings.TrimSuffix(mount.MountPath, "/") == own.MountPath && (mount.Name != own.Name || moved || mount.ReadOnly && !own.ReadOnly) {
				faults.Add(server.Locate(fault.Item(".volumeMounts", i)), own.MountPath, "would change the operator's own mount of volume %s; choose another mountPath", own.Name)
			}
		}
	}
}

// ExporterOff warns of settings that do nothing, where nobody asked for the exporter to be off.
func ExporterOff(w *workload.Workload, faults *fault.List) {
	exporter := w.Sample.Spec.Exporter
	if w.Set != nil {
		exporter = w.Set.Spec.Exporter
	}
	switch {
	case exporter == nil || exporter.Enabled != nil || w.Sample.Spec.Exporter.IsEnabled():
	case w.Set != nil:
		faults.Append(fault.Fault{Path: "spec.exporter.enabled", Identity: fault.JSON(exporter), Detail: "is absent, and the annotation " +
			v1alpha2.AnnotationExporterOff + " keeps the exporter off as it was before the upgrade; set it to true, or to false if that is meant"})
	case exporter.Image != "" || len(exporter.Args) > 0 || exporter.Resources != nil || exporter.SecurityContext != nil:
		faults.Add("spec.exporter.enabled", nil, "spec.exporter is set without it, so a node's exporter is off; set it to true, or to false if that is meant")
	}
}
