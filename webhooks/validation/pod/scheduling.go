package pod

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

const pinningPath = "spec.scheduling.zone.pinning"

// InvalidPlacement finds scheduling fields that the API server would refuse.
func InvalidPlacement(w *workload.Workload, faults *fault.List) {
	placement, path := placementOf(w)
	check := podspec.Into(faults)
	check.Labels(path+".nodeSelector", placement.NodeSelector)
	check.Tolerations(path+".tolerations", placement.Tolerations)
	labels := sets.KeySet(w.Pod.Labels).Insert(controllerLabels(w)...)
	check.Affinity(path+".affinity", placement.Affinity, labels)
	// The pod has the user's constraints first, with their selectors filled in.
	check.SpreadConstraints(path+".topologySpreadConstraints", w.Pod.Spec.TopologySpreadConstraints[:len(placement.TopologySpreadConstraints)], labels)
}

// UnmatchablePlacement finds what the API server takes, though no Kubernetes node can ever match it.
func UnmatchablePlacement(w *workload.Workload, faults *fault.List) {
	placement, path := placementOf(w)
	for i, constraint := range placement.TopologySpreadConstraints {
		if constraint.TopologyKey != "" {
			podspec.Into(faults).LabelKey(fault.Item(path+".topologySpreadConstraints", i)+".topologyKey", constraint.TopologyKey)
		}
	}
	if placement.Affinity == nil || placement.Affinity.NodeAffinity == nil {
		return
	}
	comparisons := func(path string, term corev1.NodeSelectorTerm) {
		for i, e := range term.MatchExpressions {
			if len(e.Values) != 1 || e.Operator != corev1.NodeSelectorOpGt && e.Operator != corev1.NodeSelectorOpLt {
				continue
			}
			if _, err := strconv.ParseInt(e.Values[0], 10, 64); err != nil {
				faults.Add(fault.Item(path+".matchExpressions", i)+".values[0]", e.Values[0], `operator %s compares whole numbers; give one, such as "4"`, e.Operator)
			}
		}
	}
	affinity, path := placement.Affinity.NodeAffinity, path+".affinity.nodeAffinity"
	terms := ptr.Deref(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms
	for i, term := range terms {
		comparisons(fault.Item(path+podspec.Required+".nodeSelectorTerms", i), term)
	}
	if len(terms) > 0 && !slices.ContainsFunc(terms, func(t corev1.NodeSelectorTerm) bool { return len(t.MatchExpressions)+len(t.MatchFields) > 0 }) {
		faults.Add(path+podspec.Required+".nodeSelectorTerms", nil, "an empty term matches no Kubernetes node; add matchExpressions, or remove the required node affinity")
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		comparisons(fault.Item(path+podspec.Preferred, i)+".preference", term.Preference)
	}
}

// spreadSetting is a spread rule that is turned on and becomes a constraint.
type spreadSetting struct {
	path string
	mode v1alpha2.SpreadMode
	key  string
	// primaries is true where it keeps the primaries of several shards apart.
	primaries bool
}

// spreadSettings leaves out those that render nothing.
func spreadSettings(set *workload.Set) []spreadSetting {
	return slices.DeleteFunc(writtenSpreadSettings(set), func(s spreadSetting) bool { return s.primaries && set.Mode != agent.ModeCluster })
}

func writtenSpreadSettings(set *workload.Set) []spreadSetting {
	byNode, byZone := render.Spreads(set.Scheduling())
	// node.spread.shard is missing because it becomes anti-affinity.
	return slices.DeleteFunc([]spreadSetting{
		{"spec.scheduling.node.spread.primaries.mode", byNode.Primaries.EffectiveMode(), corev1.LabelHostname, true},
		{"spec.scheduling.node.spread.pods.mode", byNode.Pods.EffectiveMode(), corev1.LabelHostname, false},
		{"spec.scheduling.zone.spread.shard.mode", byZone.Shard.EffectiveMode(), corev1.LabelTopologyZone, false},
		{"spec.scheduling.zone.spread.primaries.mode", byZone.Primaries.EffectiveMode(), corev1.LabelTopologyZone, true},
		{"spec.scheduling.zone.spread.pods.mode", byZone.Pods.EffectiveMode(), corev1.LabelTopologyZone, false},
	}, func(s spreadSetting) bool { return s.mode == v1alpha2.SpreadDisabled })
}

// IneffectiveSpread warns of spreading the primaries of a Valkey, which has only one.
func IneffectiveSpread(set *workload.Set, faults *fault.List) {
	for _, s := range writtenSpreadSettings(set) {
		if s.primaries && set.Mode != agent.ModeCluster {
			faults.Add(s.path, nil, "does nothing, since a Valkey has one primary; remove it, and use spread.shard to keep the primary and its replicas apart")
		}
	}
}

// SpreadConflicts finds two settings that render the same topology spread constraint.
func SpreadConflicts(set *workload.Set, faults *fault.List) {
	const why = "a pod can have one constraint of each strength on %s"
	settings := spreadSettings(set)
	first := func(key string, mode v1alpha2.SpreadMode) int {
		return slices.IndexFunc(settings, func(s spreadSetting) bool { return s.key == key && s.mode == mode })
	}
	for i, s := range settings {
		if j := first(s.key, s.mode); j < i {
			faults.Add(s.path, s.mode, "%s is %s too, and "+why+"; give one of them another mode", settings[j].path, s.mode, s.key)
		}
	}
	modes := map[corev1.UnsatisfiableConstraintAction]v1alpha2.SpreadMode{
		corev1.DoNotSchedule: v1alpha2.SpreadRequired, corev1.ScheduleAnyway: v1alpha2.SpreadPreferred,
	}
	for i, c := range set.Scheduling().TopologySpreadConstraints {
		if j := first(c.TopologyKey, modes[c.WhenUnsatisfiable]); j >= 0 {
			faults.Add(fault.Item("spec.scheduling.topologySpreadConstraints", i)+".whenUnsatisfiable", c.WhenUnsatisfiable,
				"%s is %s, which adds the same constraint, and "+why+"; remove one, or change its strength", settings[j].path, settings[j].mode, c.TopologyKey)
		}
	}
}

func pinnedZones(set *workload.Set) []string {
	if zone := set.Scheduling().Zone; zone != nil && zone.Pinning != nil {
		return zone.Pinning.Zones
	}
	return nil
}

// PinningConflicts finds a repeated zone, and other settings that choose a pinned pod's zone.
func PinningConflicts(set *workload.Set, faults *fault.List) {
	zones := pinnedZones(set)
	if len(zones) == 0 {
		return
	}
	for _, s := range spreadSettings(set) {
		if s.key == corev1.LabelTopologyZone {
			faults.Add(s.path, s.mode, "cannot be combined with %s, which decides each pod's zone; set it to Disabled, or remove the pinning", pinningPath)
		}
	}
	if zone, set := set.Scheduling().NodeSelector[corev1.LabelTopologyZone]; set {
		faults.Add(fault.Item("spec.scheduling.nodeSelector", corev1.LabelTopologyZone), zone,
			"cannot be combined with %s, which sets this key for each pod; remove one of them", pinningPath)
	}
	for i, zone := range zones {
		if slices.Index(zones, zone) < i {
			faults.Add(fault.Item(pinningPath+".zones", i), zone, "is listed twice; keep one")
		}
	}
}

// PinningChanged refuses another list of zones, since volumes cannot follow their pods.
func PinningChanged(before, after *workload.Workload, faults *fault.List) {
	if before.Set == nil {
		return
	}
	old, zones := pinnedZones(before.Set), pinnedZones(after.Set)
	if len(old) == 0 || len(zones) == 0 || slices.Equal(old, zones) {
		return
	}
	// With no server and no volume, nothing is tied to a zone yet.
	if h := before.Status(); h.NoServer() && h.NoClaim() {
		return
	}
	faults.Add(pinningPath+".zones", zones,
		"cannot be changed while pinning is set, since pods would move and volumes cannot follow; keep %s, or remove the pinning in one apply and add the new list in the next",
		fault.JSON(old))
}

// SpreadWithoutSelector warns of a topology spread constraint with no labelSelector.
func SpreadWithoutSelector(w *workload.Workload, faults *fault.List) {
	placement, path := placementOf(w)
	effect := "matches no pod and spreads nothing; add one"
	switch w.Mode {
	case agent.ModeCluster:
		effect = "spreads the pods of each shard on their own; add one to count other pods"
	case agent.ModeReplication:
		effect = "counts only the pods of this Valkey; add one to count other pods"
	}
	for i, constraint := range placement.TopologySpreadConstraints {
		if constraint.LabelSelector == nil {
			faults.Add(fault.Item(path+".topologySpreadConstraints", i)+".labelSelector", nil, "with no labelSelector, the constraint on %s %s", constraint.TopologyKey, effect)
		}
	}
}

// placementOf is the scheduling fields as the user wrote them, and the path of their parent.
func placementOf(w *workload.Workload) (v1alpha2.Placement, string) {
	if w.Set == nil {
		return w.Node.Spec.Placement, "spec"
	}
	return w.Set.Scheduling().Placement, "spec.scheduling"
}
