package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"valkey.io/valkey-operator/api/v1alpha2"
)

const (
	// AnnotationResizeBase holds a pod's Size.Base.
	AnnotationResizeBase = "valkey.io/resize-base"
	// AnnotationResizing marks a pod whose amounts may no longer be those of its revision.
	AnnotationResizing = "valkey.io/resizing"
)

// Size is what Kubernetes can change in a running pod.
type Size struct {
	// Base is the hash of the rest of the revision. Pods with the same one differ only in amounts of CPU and memory.
	Base string
	// Amounts holds those amounts by container, with the request that a limit implies.
	Amounts map[string]corev1.ResourceRequirements
	QoS     corev1.PodQOSClass
}

var resizable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// Size takes the amounts out of the pod. The base keeps which of them are set, and the QoS class, since a resize can change neither.
func (p *Pod) Size() Size {
	rest := p.Template.DeepCopy()
	delete(rest.Annotations, v1alpha2.AnnotationRevision)
	rest.Spec.InitContainers[0].Resources = corev1.ResourceRequirements{} // it has ended
	size, guaranteed := Size{Amounts: map[string]corev1.ResourceRequirements{}}, true
	for i := range rest.Spec.Containers {
		container := &rest.Spec.Containers[i]
		amounts := amountsOf(container.Resources)
		guaranteed = guaranteed && len(amounts.Limits) == len(resizable) && holds(amounts.Requests, amounts.Limits)
		if len(amounts.Requests) == 0 {
			continue
		}
		size.Amounts[container.Name] = amounts
		// Under such a policy the kubelet would restart every server at once.
		if !slices.ContainsFunc(container.ResizePolicy, func(p corev1.ContainerResizePolicy) bool { return p.RestartPolicy == corev1.RestartContainer }) {
			container.Resources.Limits, container.Resources.Requests = blanked(container.Resources.Limits, amounts.Limits), blanked(container.Resources.Requests, amounts.Requests)
		}
	}
	switch {
	case guaranteed:
		size.QoS = corev1.PodQOSGuaranteed
	case len(size.Amounts) > 0:
		size.QoS = corev1.PodQOSBurstable
	default:
		size.QoS = corev1.PodQOSBestEffort
	}
	size.Base = Hash(rest, p.Directives.Boot, size.QoS)
	return size
}

func amountsOf(given corev1.ResourceRequirements) corev1.ResourceRequirements {
	amounts := corev1.ResourceRequirements{Limits: corev1.ResourceList{}, Requests: corev1.ResourceList{}}
	for _, name := range resizable {
		if limit, set := given.Limits[name]; set {
			amounts.Limits[name], amounts.Requests[name] = limit, limit
		}
		if request, set := given.Requests[name]; set {
			amounts.Requests[name] = request
		}
	}
	return amounts
}

func blanked(all, amounts corev1.ResourceList) corev1.ResourceList {
	if all == nil {
		all = corev1.ResourceList{}
	}
	for name := range amounts {
		all[name] = resource.Quantity{}
	}
	return all
}

func holds(have, want corev1.ResourceList) bool {
	for name, amount := range want {
		if !amount.Equal(have[name]) {
			return false
		}
	}
	return true
}

// MetBy reports whether a container has its amounts. It may have others too, from a LimitRange.
func (s Size) MetBy(container string, have corev1.ResourceRequirements) bool {
	return holds(have.Limits, s.Amounts[container].Limits) && holds(have.Requests, s.Amounts[container].Requests)
}

// Obstacle is why a pod with this base and QoS class cannot be given the size in place; empty if it can.
func (s Size) Obstacle(workload v1alpha2.WorkloadType, base string, qos corev1.PodQOSClass) string {
	switch {
	case workload == v1alpha2.WorkloadDeployment:
		return "a Deployment replaces its pod for any change"
	case base == s.Base:
		return ""
	case base == "":
		return "the pod is from an earlier release"
	case qos != s.QoS:
		return "the QoS class would change from " + string(qos) + " to " + string(s.QoS)
	}
	return "more changes than the amounts of CPU and memory that are already set"
}
