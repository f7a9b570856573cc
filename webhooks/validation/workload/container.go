package workload

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Container is a container after merging, and the places in the spec that it comes from.
type Container struct {
	corev1.Container
	// base is the parent of the typed fields that one of the pod's own containers starts from. A sidecar has none.
	base string
	// Entries are its entries in spec.containers, last first.
	Entries []Entry
}

// Entry is one item of spec.containers.
type Entry struct {
	*corev1.Container
	Path string
}

// containersOf lists the pod's containers, with the server first.
func containersOf(node *v1alpha2.ValkeyNode, pod *corev1.PodTemplateSpec) []Container {
	all := []Container{{Container: pod.Spec.Containers[0], base: "spec"}}
	if node.Spec.Exporter.IsEnabled() {
		all = append(all, Container{Container: pod.Spec.Containers[1], base: "spec.exporter"})
	}
	for i := range node.Spec.Containers {
		entry := Entry{&node.Spec.Containers[i], fault.Item("spec.containers", i)}
		if own := slices.IndexFunc(all, func(c Container) bool { return c.base != "" && c.Name == entry.Name }); own >= 0 {
			all[own].Entries = slices.Insert(all[own].Entries, 0, entry)
		} else if entry.Name != render.ExporterContainer || entry.Image != "" {
			all = append(all, Container{Container: pod.Spec.Containers[len(all)], Entries: []Entry{entry}})
		}
	}
	for i := range all {
		if c := &all[i]; c.base != "" && len(c.Entries) > 0 {
			// A merge puts the user's ports first, and a repeated name must be blamed on theirs.
			c.Ports = slices.Clone(c.Ports)
			namedBy := func(port corev1.ContainerPort) int {
				return slices.IndexFunc(c.Entries, func(entry Entry) bool {
					return slices.ContainsFunc(entry.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port.ContainerPort && p.Name != "" })
				})
			}
			slices.SortStableFunc(c.Ports, func(a, b corev1.ContainerPort) int { return namedBy(a) - namedBy(b) })
		}
	}
	return all
}

var (
	mergedItem    = regexp.MustCompile(`^\.(env|ports|volumeMounts|volumeDevices)\[(\d+)\](.*)$`)
	resourceEntry = regexp.MustCompile(`(?s)^\.resources\.(limits|requests)\[(.*)\]$`)
)

// Locate turns a path within the merged container into the path of the field that the user wrote.
func (c *Container) Locate(path string) string {
	if c.base == "" {
		return c.Entries[0].Path + path
	}
	if item := mergedItem.FindStringSubmatch(path); item != nil {
		index, _ := strconv.Atoi(item[2]) // the pattern admits only digits
		for _, entry := range c.Entries {
			if i := entry.indexOf(c, item[1], index); i >= 0 {
				return fault.Item(entry.Path+"."+item[1], i) + item[3]
			}
		}
		if item[1] == "env" {
			return "spec.systemPasswordsSecretName" // the only field that reaches one of the operator's variables
		}
	}
	for _, entry := range c.Entries {
		if entry.sets(path) {
			return entry.Path + path
		}
	}
	return c.base + path
}

// indexOf finds an item of one of the merged container's lists in the entry's, by the key that merges them. It is -1 if there is none.
func (e Entry) indexOf(merged *Container, list string, item int) int {
	switch list {
	case "env":
		return slices.IndexFunc(e.Env, func(v corev1.EnvVar) bool { return v.Name == merged.Env[item].Name })
	case "ports":
		return slices.IndexFunc(e.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == merged.Ports[item].ContainerPort })
	case "volumeMounts":
		return slices.IndexFunc(e.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == merged.VolumeMounts[item].MountPath })
	}
	return slices.IndexFunc(e.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.DevicePath == merged.VolumeDevices[item].DevicePath })
}

// sets reports whether the entry gives the field at path, going no deeper than a typed field could.
func (e Entry) sets(path string) bool {
	if entry := resourceEntry.FindStringSubmatch(path); entry != nil {
		list := e.Resources.Limits
		if entry[1] == "requests" {
			list = e.Resources.Requests
		}
		_, set := list[corev1.ResourceName(entry[2])]
		return set
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(e.Container)
	if err != nil {
		return false
	}
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' })
	if names[0] != "resources" && names[0] != "securityContext" {
		return fields[names[0]] != nil
	}
	inner, _ := fields[names[0]].(map[string]any)
	return len(names) == 1 && len(inner) > 0 || len(names) > 1 && inner[names[1]] != nil
}

// MinContainerMemory is the least that container runtimes accept.
const MinContainerMemory = 6 << 20
