package podspec

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// rounded is a quantity as the API server stores it.
func rounded(quantity resource.Quantity) *resource.Quantity {
	quantity = quantity.DeepCopy()
	quantity.RoundUp(resource.Milli)
	return &quantity
}

// Resources checks a container's requests and limits.
func (p Problems) Resources(path string, r *corev1.ResourceRequirements) {
	if r == nil {
		return
	}
	var hugePages, cpuOrMemory bool
	for i, list := range []corev1.ResourceList{r.Limits, r.Requests} {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			p.amount(fault.Item(path+[]string{".limits", ".requests"}[i], name), name, rounded(list[name]))
			hugePages = hugePages || isHugePages(name)
			cpuOrMemory = cpuOrMemory || name == corev1.ResourceCPU || name == corev1.ResourceMemory
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		request := rounded(r.Requests[name])
		limit, limited := r.Limits[name]
		switch order := request.Cmp(*rounded(limit)); {
		case (isExtended(name) || isHugePages(name)) && (!limited || order != 0):
			p.Add(fault.Item(path+".requests", name), request.String(), "this resource cannot be overcommitted; set the same amount under limits")
		case limited && order > 0:
			p.Add(fault.Item(path+".requests", name), request.String(), "must not be above the limit of %s; lower it, or raise the limit", limit.String())
			request.Sub(limit)
			(*p.List)[len(*p.List)-1].Excess = max(0, request.MilliValue())
		}
	}
	if hugePages && !cpuOrMemory {
		p.Add(path, nil, "huge pages need a request or a limit for cpu or memory; add one")
	}
	for i, claim := range r.Claims {
		p.Add(fault.Item(path+".claims", i), claim.Name, "the pod has no resource claims; remove it")
	}
}

func (p Problems) amount(path string, name corev1.ResourceName, quantity *resource.Quantity) {
	text := string(name)
	standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || isHugePages(name)
	badExtended := isExtended(name) && (strings.HasPrefix(text, corev1.DefaultResourceRequestsPrefix) ||
		len(content.IsLabelKey(corev1.DefaultResourceRequestsPrefix+text)) > 0)
	switch {
	case len(content.IsLabelKey(text)) > 0 || badExtended || !standard && !strings.Contains(text, "/"):
		p.Add(path, nil, "is no resource of a container; use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name such as example.com/device")
	case quantity.Sign() < 0:
		p.Add(path, quantity.String(), "must not be negative")
	case isExtended(name) && quantity.MilliValue()%1000 != 0:
		p.Add(path, quantity.String(), "must be a whole number")
	case isHugePages(name):
		page, err := resource.ParseQuantity(strings.TrimPrefix(text, corev1.ResourceHugePagesPrefix))
		if err != nil || page.Value() <= 0 || page.MilliValue()%1000 != 0 || quantity.Value()%page.Value() != 0 {
			p.Add(path, quantity.String(), "must be a multiple of the page size in its name, as in hugepages-2Mi: 64Mi")
		}
	}
}
