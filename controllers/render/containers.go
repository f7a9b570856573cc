package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// The names of a pod's own containers.
const (
	ServerContainer   = "server"
	ExporterContainer = "metrics-exporter"
	AgentContainer    = "install-agent"
)

// containers are the server, the exporter and the sidecars, with spec.containers merged in by name.
func containers(node *v1alpha2.ValkeyNode) ([]corev1.Container, error) {
	own := []corev1.Container{serverContainer(node)}
	if node.Spec.Exporter.IsEnabled() {
		own = append(own, exporterContainer(node))
	}
	all := make([]corev1.Container, 0, len(own)+len(node.Spec.Containers))
	for _, base := range own {
		merged, err := patched(base, node.Spec.Containers)
		if err != nil {
			return nil, err
		}
		all = append(all, merged)
	}
	for _, sidecar := range node.Spec.Containers {
		isPatch := slices.ContainsFunc(own, func(c corev1.Container) bool { return c.Name == sidecar.Name })
		// A patch for an exporter that is turned off has nothing to apply to.
		if isPatch || (sidecar.Name == ExporterContainer && sidecar.Image == "") {
			continue
		}
		sidecar = *sidecar.DeepCopy()
		if sidecar.SecurityContext == nil {
			sidecar.SecurityContext = restricted()
			sidecar.SecurityContext.ReadOnlyRootFilesystem = nil
		}
		all = append(all, sidecar)
	}
	return all, nil
}

func patched(container corev1.Container, patches []corev1.Container) (corev1.Container, error) {
	for i, patch := range patches {
		if patch.Name != container.Name {
			continue
		}
		dropReplacedProbes(&container, patch)
		env := mergedEnv(container.Env, patch.Env)
		container.Env, patch.Env = nil, nil
		var merged corev1.Container
		if err := mergeInto(&merged, container, patch); err != nil {
			return container, stalled(fmt.Sprintf("spec.containers[%d]", i), "cannot be merged into container %q: %v", patch.Name, err)
		}
		merged.Env = env
		container = merged
	}
	return container, nil
}

// dropReplacedProbes removes a handler that a merge would keep beside the patch's, where only one may be set.
func dropReplacedProbes(container *corev1.Container, patch corev1.Container) {
	for base, given := range map[*corev1.Probe]*corev1.Probe{
		container.LivenessProbe: patch.LivenessProbe, container.ReadinessProbe: patch.ReadinessProbe,
	} {
		if base != nil && given != nil && given.ProbeHandler != (corev1.ProbeHandler{}) {
			base.ProbeHandler = corev1.ProbeHandler{}
		}
	}
}

// mergedEnv replaces variables by name and adds the rest at the end, where they can refer to the
// operator's. A strategic merge would take quadratic time, and admission renders on every write.
func mergedEnv(base, patch []corev1.EnvVar) []corev1.EnvVar {
	var merged []corev1.EnvVar
	places := map[string]int{}
	for _, variable := range slices.Concat(base, patch) {
		if i, seen := places[variable.Name]; seen {
			merged[i] = *variable.DeepCopy()
		} else {
			places[variable.Name], merged = len(merged), append(merged, *variable.DeepCopy())
		}
	}
	return merged
}

func mergeInto[T any](merged *T, base, patch T) error {
	baseJSON, baseErr := json.Marshal(base)
	patchJSON, patchErr := json.Marshal(patch)
	if err := cmp.Or(baseErr, patchErr); err != nil {
		return err
	}
	mergedJSON, err := strategicpatch.StrategicMergePatch(baseJSON, patchJSON, base)
	if err != nil {
		return err
	}
	return json.Unmarshal(mergedJSON, merged)
}

func serverContainer(node *v1alpha2.ValkeyNode) corev1.Container {
	ports := []corev1.ContainerPort{{Name: "client", ContainerPort: agent.ClientPort}}
	if ModeOf(node) == agent.ModeCluster {
		ports = append(ports, corev1.ContainerPort{Name: "cluster-bus", ContainerPort: agent.BusPort})
	}
	_, mounts := Volumes(node)
	command := []string{path.Join(agent.AgentDir, agent.AgentFile), "run", fmt.Sprintf("--grace-period=%ds", node.Spec.GracePeriodSeconds())}
	if allowsPlaintext(node) {
		command = append(command, "--"+agent.FlagAllowPlaintext)
	}
	return corev1.Container{
		Name:    ServerContainer,
		Image:   node.Spec.ServerImage(),
		Command: append(command, "--"),
		Env: []corev1.EnvVar{{
			Name:      agent.PodIPVariable,
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}},
		}},
		Ports:           append(ports, corev1.ContainerPort{Name: "probes", ContainerPort: agent.ProbePort}),
		Resources:       *cmp.Or(node.Spec.Resources, &corev1.ResourceRequirements{}).DeepCopy(),
		VolumeMounts:    mounts,
		LivenessProbe:   probe(agent.LivenessPath, 10),
		ReadinessProbe:  probe(agent.ReadinessPath, 1),
		SecurityContext: restricted(),
		// A bad directive is reported on the server's output, and status should show it.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func probe(path string, periodSeconds int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(agent.ProbePort)}},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   3,
		FailureThreshold: 3,
	}
}

// exporterContainer has no probes, so that a slow scrape never takes a server out of service.
func exporterContainer(node *v1alpha2.ValkeyNode) corev1.Container {
	exporter := node.Spec.Exporter
	return corev1.Container{
		Name:  ExporterContainer,
		Image: cmp.Or(exporter.Image, revisionExporterImage),
		Args:  slices.Clone(exporter.Args),
		Env: []corev1.EnvVar{
			// The socket needs no certificate, and so no restart when one is renewed.
			{Name: "REDIS_ADDR", Value: "unix://" + path.Join(agent.RunDir, agent.SocketFile)},
			{Name: "REDIS_USER", Value: agent.ExporterUser},
			{Name: "REDIS_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: PasswordsSecretOf(node)},
				Key:                  agent.ExporterUser,
			}}},
			{Name: "REDIS_EXPORTER_CONFIG_COMMAND", Value: "-"},
		},
		Ports:           []corev1.ContainerPort{{Name: "metrics", ContainerPort: agent.ExporterPort}},
		Resources:       *cmp.Or(exporter.Resources, &corev1.ResourceRequirements{}).DeepCopy(),
		VolumeMounts:    []corev1.VolumeMount{{Name: runVolume, MountPath: agent.RunDir}},
		SecurityContext: cmp.Or(exporter.SecurityContext.DeepCopy(), restricted()),
	}
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: ptr.To(false),
		ReadOnlyRootFilesystem:   ptr.To(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}
