package podspec

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Labels checks a map of labels, or a selector of that form.
func (p Problems) Labels(path string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		p.LabelKey(fault.Item(path, key), key)
		p.labelValue(fault.Item(path, key), labels[key])
	}
}

// Annotations checks the given annotations of a pod, among them those that Kubernetes itself reads. The caller bounds their size.
func (p Problems) Annotations(path string, given map[string]string, pod *corev1.PodTemplateSpec) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		at, value := fault.Item(path, key), given[key]
		p.LabelKey(at, strings.ToLower(key))
		switch key {
		case corev1.MirrorPodAnnotationKey:
			p.Add(at, nil, "only a kubelet sets this annotation; remove it")
		case corev1.PodDeletionCost:
			if _, err := strconv.ParseInt(value, 10, 32); err != nil || value[0] == '+' || value[0] == '0' && value != "0" {
				p.Add(at, value, `must be a 32-bit whole number with no '+' or leading zero, such as "100"`)
			}
		case corev1.TolerationsAnnotationKey:
			var tolerations []corev1.Toleration
			if value != "" && json.Unmarshal([]byte(value), &tolerations) != nil {
				p.Add(at, value, "must be a JSON list of tolerations; use the tolerations field instead")
			}
			p.Tolerations(at, tolerations)
		case corev1.SeccompPodAnnotationKey:
			p.seccompAnnotation(at, value, pod.Spec.SecurityContext.SeccompProfile)
		}
		if name, ok := strings.CutPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix); ok {
			security, _ := securityOf(pod, name)
			p.seccompAnnotation(at, value, security.SeccompProfile)
		}
		if name, ok := strings.CutPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix); ok {
			p.appArmorAnnotation(at, value, name, pod)
		}
	}
}

func securityOf(pod *corev1.PodTemplateSpec, container string) (security corev1.SecurityContext, found bool) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			return ptr.Deref(c.SecurityContext, security), true
		}
	}
	return security, false
}

// profileOf reads the annotation form of a seccomp or AppArmor profile. The type is empty if it is none.
func profileOf(value string) (profileType, local string) {
	if local, ok := strings.CutPrefix(value, "localhost/"); ok {
		return "Localhost", local
	}
	return map[string]string{"runtime/default": "RuntimeDefault", "unconfined": "Unconfined"}[value], ""
}

func (p Problems) seccompAnnotation(path, value string, field *corev1.SeccompProfile) {
	profileType, local := profileOf(value)
	if value == corev1.DeprecatedSeccompProfileDockerDefault {
		profileType = string(corev1.SeccompProfileTypeRuntimeDefault)
	}
	p.relativePath(path, local)
	if profileType == "" || field != nil && (string(field.Type) != profileType || ptr.Deref(field.LocalhostProfile, "") != local) {
		p.Add(path, value, "must be a seccomp profile, and the same as the security context's; remove it, and set seccompProfile there")
	}
}

func (p Problems) appArmorAnnotation(path, value, container string, pod *corev1.PodTemplateSpec) {
	security, found := securityOf(pod, container)
	if !found {
		p.Add(path, nil, "the pod has no container %q; correct the name, or remove the annotation", container)
	}
	profileType, local := profileOf(value)
	field := cmp.Or(security.AppArmorProfile, pod.Spec.SecurityContext.AppArmorProfile)
	if profileType == "" && value != "" || field != nil && (string(field.Type) != profileType || ptr.Deref(field.LocalhostProfile, "") != local) {
		p.Add(path, value, "must be an AppArmor profile, and the same as the security context's; remove it, and set appArmorProfile there")
	}
}

// ServiceAnnotations checks the given annotations of a Service, among them those that Kubernetes itself reads.
func (p Problems) ServiceAnnotations(path string, given map[string]string, service *corev1.Service) {
	if apivalidation.ValidateAnnotationsSize(service.Annotations) != nil {
		p.Add(path, nil, "must hold at most %d KiB together with the operator's own; move large values to a ConfigMap",
			apivalidation.TotalAnnotationSizeLimitB>>10)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		at, value := fault.Item(path, key), given[key]
		p.LabelKey(at, strings.ToLower(key))
		switch key {
		case corev1.DeprecatedAnnotationTopologyAwareHints:
			if mode, set := given[corev1.AnnotationTopologyMode]; set && mode != value {
				p.Add(at, value, "must equal %s where both are set; remove this one, which is deprecated", corev1.AnnotationTopologyMode)
			}
		case corev1.AnnotationLoadBalancerSourceRangesKey:
			p.sourceRanges(at, value, service.Spec.Type)
		}
	}
}

func (p Problems) sourceRanges(path, value string, serviceType corev1.ServiceType) {
	if serviceType != corev1.ServiceTypeLoadBalancer {
		p.Add(path, nil, "is only for a Service of type LoadBalancer; set that type, or remove the annotation")
	}
	if strings.TrimSpace(value) == "" {
		return
	}
	for cidr := range strings.SplitSeq(value, ",") {
		const strict = false
		if cidr = strings.TrimSpace(cidr); len(validation.IsValidCIDRForLegacyField(nil, cidr, strict, nil)) > 0 {
			p.Add(path, cidr, `must be address ranges with commas between them, such as "10.0.0.0/8,192.0.2.7/32"`)
		}
	}
}
