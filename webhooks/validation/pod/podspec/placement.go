package podspec

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Tolerations checks a pod's tolerations.
func (p Problems) Tolerations(path string, tolerations []corev1.Toleration) {
	for i, t := range tolerations {
		at := fault.Item(path, i)
		if t.Key != "" {
			p.LabelKey(at+".key", t.Key)
		} else if t.Operator != corev1.TolerationOpExists {
			p.Add(at+".operator", t.Operator, "must be Exists where there is no key; set it so, or give a key")
		}
		oneOf(p, at+".operator", t.Operator, "", corev1.TolerationOpEqual, corev1.TolerationOpExists)
		if t.Operator != corev1.TolerationOpExists {
			p.labelValue(at+".value", t.Value)
		} else if t.Value != "" {
			p.Add(at+".value", t.Value, "cannot be combined with operator Exists; remove it, or use Equal")
		}
		oneOf(p, at+".effect", t.Effect, "", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			p.Add(at+".tolerationSeconds", *t.TolerationSeconds, "needs effect NoExecute; set that, or remove this field")
		}
	}
}

// The fields of every kind of affinity.
const (
	Required  = ".requiredDuringSchedulingIgnoredDuringExecution"
	Preferred = ".preferredDuringSchedulingIgnoredDuringExecution"
)

// Affinity checks the affinity of a pod that will have labels with these keys.
func (p Problems) Affinity(path string, affinity *corev1.Affinity, podLabels sets.Set[string]) {
	if affinity == nil {
		return
	}
	if a := affinity.NodeAffinity; a != nil {
		p.nodeAffinity(path+".nodeAffinity", a)
	}
	if a := affinity.PodAffinity; a != nil {
		p.podAffinity(path+".podAffinity", a, podLabels)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		p.podAffinity(path+".podAntiAffinity", (*corev1.PodAffinity)(a), podLabels)
	}
}

func (p Problems) nodeAffinity(path string, affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		at := path + Required + ".nodeSelectorTerms"
		if len(required.NodeSelectorTerms) == 0 {
			p.Add(at, nil, "must have a term; add one, or remove the required node affinity")
		}
		for i, term := range required.NodeSelectorTerms {
			p.nodeTerm(fault.Item(at, i), term, true)
		}
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		p.weight(fault.Item(path+Preferred, i), term.Weight)
		p.nodeTerm(fault.Item(path+Preferred, i)+".preference", term.Preference, false)
	}
}

func (p Problems) weight(term string, weight int32) {
	if weight < 1 || weight > 100 {
		p.Add(term+".weight", weight, "must be from 1 to 100")
	}
}

func (p Problems) nodeTerm(path string, term corev1.NodeSelectorTerm, required bool) {
	for i, e := range term.MatchExpressions {
		at := fault.Item(path+".matchExpressions", i)
		oneOf(p, at+".operator", e.Operator, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
		p.requirement(at, e.Key, string(e.Operator), e.Values, required)
	}
	for i, e := range term.MatchFields {
		at := fault.Item(path+".matchFields", i)
		oneOf(p, at+".key", e.Key, metav1.ObjectNameField)
		oneOf(p, at+".operator", e.Operator, "In", "NotIn")
		if len(e.Values) != 1 {
			p.Add(at+".values", e.Values, "must hold exactly one name; give each node a term of its own")
		}
		for j, name := range e.Values {
			p.ObjectName(fault.Item(at+".values", j), "Node", name)
		}
	}
}

func (p Problems) requirement(path, key, operator string, values []string, checkValues bool) {
	p.LabelKey(path+".key", key)
	switch {
	case (operator == "In" || operator == "NotIn") && len(values) == 0:
		p.Add(path+".values", nil, "operator %s needs a value; add one, or use Exists or DoesNotExist", operator)
	case (operator == "Exists" || operator == "DoesNotExist") && len(values) > 0:
		p.Add(path+".values", values, "operator %s takes no values; remove them, or use In or NotIn", operator)
	case (operator == "Gt" || operator == "Lt") && len(values) != 1:
		p.Add(path+".values", values, "operator %s needs exactly one value", operator)
	}
	if checkValues {
		for i, value := range values {
			p.labelValue(fault.Item(path+".values", i), value)
		}
	}
}

func (p Problems) selector(path string, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	p.Labels(path+".matchLabels", selector.MatchLabels)
	for i, e := range selector.MatchExpressions {
		at := fault.Item(path+".matchExpressions", i)
		oneOf(p, at+".operator", e.Operator, "In", "NotIn", "Exists", "DoesNotExist")
		p.requirement(at, e.Key, string(e.Operator), e.Values, true)
	}
}

func (p Problems) podAffinity(path string, affinity *corev1.PodAffinity, podLabels sets.Set[string]) {
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		p.podTerm(fault.Item(path+Required, i), term, podLabels)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		p.weight(fault.Item(path+Preferred, i), term.Weight)
		p.podTerm(fault.Item(path+Preferred, i)+".podAffinityTerm", term.PodAffinityTerm, podLabels)
	}
}

func (p Problems) podTerm(path string, term corev1.PodAffinityTerm, podLabels sets.Set[string]) {
	p.LabelKey(path+".topologyKey", term.TopologyKey)
	p.selector(path+".labelSelector", term.LabelSelector)
	p.selector(path+".namespaceSelector", term.NamespaceSelector)
	for i, name := range term.Namespaces {
		p.ShortName(fault.Item(path+".namespaces", i), "Namespace", name)
	}
	p.matchLabelKeys(path+".matchLabelKeys", term.MatchLabelKeys, term.LabelSelector, podLabels)
	p.labelKeys(path+".mismatchLabelKeys", term.MismatchLabelKeys, term.LabelSelector)
	matched := sets.New(term.MatchLabelKeys...)
	for i, key := range term.MismatchLabelKeys {
		if matched.Has(key) {
			p.Add(fault.Item(path+".mismatchLabelKeys", i), key, "is in matchLabelKeys too; remove it from one of them")
		}
	}
}

func (p Problems) labelKeys(path string, keys []string, selector *metav1.LabelSelector) {
	if len(keys) > 0 && selector == nil {
		p.Add(path, keys, "needs a labelSelector; add one, or remove this field")
	}
	for i, key := range keys {
		p.LabelKey(fault.Item(path, i), key)
	}
}

// matchLabelKeys allows for the API server adding to the selector each key that the pod has, before it looks for repeats.
func (p Problems) matchLabelKeys(path string, keys []string, selector *metav1.LabelSelector, podLabels sets.Set[string]) {
	p.labelKeys(path, keys, selector)
	if selector == nil || len(keys) == 0 {
		return
	}
	uses := map[string]int{}
	for key := range selector.MatchLabels {
		uses[key]++
	}
	for _, e := range selector.MatchExpressions {
		uses[e.Key]++
	}
	for i, key := range keys {
		if podLabels.Has(key) {
			uses[key]++
		}
		if uses[key] > 1 {
			p.Add(fault.Item(path, i), key, "the pod's labelSelector has this key already; remove it here")
		}
	}
}

// SpreadConstraints checks the spread constraints of a pod that will have labels with these keys.
func (p Problems) SpreadConstraints(path string, constraints []corev1.TopologySpreadConstraint, podLabels sets.Set[string]) {
	seen := map[[2]string]bool{}
	for i, c := range constraints {
		at := fault.Item(path, i)
		if c.MaxSkew < 1 {
			p.Add(at+".maxSkew", c.MaxSkew, "must be 1 or more")
		}
		if c.TopologyKey == "" {
			p.Add(at+".topologyKey", nil, "required; name a label of the Kubernetes nodes, such as %s", corev1.LabelTopologyZone)
		}
		oneOf(p, at+".whenUnsatisfiable", c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		pair := [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}
		if seen[pair] {
			p.Add(at+".topologyKey", c.TopologyKey, "an earlier constraint has this key with %s too; keep one of them", c.WhenUnsatisfiable)
		}
		seen[pair] = true
		if c.MinDomains != nil && (*c.MinDomains < 1 || c.WhenUnsatisfiable != corev1.DoNotSchedule) {
			p.Add(at+".minDomains", *c.MinDomains, "must be 1 or more, and needs whenUnsatisfiable DoNotSchedule; correct or remove it")
		}
		policies := []corev1.NodeInclusionPolicy{corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore}
		oneOfIfSet(p, at+".nodeAffinityPolicy", c.NodeAffinityPolicy, policies...)
		oneOfIfSet(p, at+".nodeTaintsPolicy", c.NodeTaintsPolicy, policies...)
		p.selector(at+".labelSelector", c.LabelSelector)
		p.matchLabelKeys(at+".matchLabelKeys", c.MatchLabelKeys, c.LabelSelector, podLabels)
	}
}
