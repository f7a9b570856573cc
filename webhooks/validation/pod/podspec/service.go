package podspec

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// ServiceAnnotations checks the given annotations of a Service, among them those that Kubernetes itself reads.
func (p Problems) ServiceAnnotations(path string, given map[string]string, service *corev1.Service) {
	p.annotationsSize(path, service.Annotations)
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

func (p Problems) annotationsSize(path string, rendered map[string]string) {
	if apivalidation.ValidateAnnotationsSize(rendered) != nil {
		p.Add(path, nil, "must hold at most %d KiB together with the operator's own; move large values to a ConfigMap",
			apivalidation.TotalAnnotationSizeLimitB>>10)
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
