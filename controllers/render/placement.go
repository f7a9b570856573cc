package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// placement turns a set's scheduling into one member's flat fields.
func placement(set v1alpha2.NodeSet, member Member) v1alpha2.Placement {
	scheduling := ptr.Deref(set.SharedSpec().Scheduling.DeepCopy(), v1alpha2.Scheduling{})
	zone := ptr.Deref(scheduling.Zone, v1alpha2.ZoneScheduling{})
	byNode, byZone := Spreads(scheduling)
	labels := positionLabels(set, member.Position)
	shard := permanentPods(labels, v1alpha2.LabelShardIndex)

	p := scheduling.Placement
	keepApart(&p, byNode.Shard.EffectiveMode(), shard, member.Temporary)
	spread(&p, byZone.Shard.EffectiveMode(), corev1.LabelTopologyZone, shard)
	for _, rules := range []struct {
		key string
		v1alpha2.Spread
	}{{corev1.LabelHostname, byNode}, {corev1.LabelTopologyZone, byZone}} {
		if member.Index == 0 && ModeOfSet(set) == agent.ModeCluster {
			spread(&p, rules.Primaries.EffectiveMode(), rules.key, permanentPods(labels, v1alpha2.LabelNodeIndex))
		}
		spread(&p, rules.Pods.EffectiveMode(), rules.key, permanentPods(labels, v1alpha2.LabelCluster))
	}
	if zone.Pinning != nil && len(zone.Pinning.Zones) > 0 {
		pinned := zone.Pinning.Zones[(member.Shard+member.Index)%len(zone.Pinning.Zones)]
		p.NodeSelector = k8slabels.Merge(p.NodeSelector, k8slabels.Set{corev1.LabelTopologyZone: pinned})
	}
	if member.Temporary {
		dropRequiredSpreading(&p)
	}
	return p
}

// SpreadsPrimaries reports whether the pods of index 0 spread with this strength, by node or by zone.
func SpreadsPrimaries(cluster *v1alpha2.ValkeyCluster, mode v1alpha2.SpreadMode) bool {
	byNode, byZone := Spreads(ptr.Deref(cluster.Spec.Scheduling, v1alpha2.Scheduling{}))
	return byNode.Primaries.EffectiveMode() == mode || byZone.Primaries.EffectiveMode() == mode
}

// Spreads are the spread rules by node and by zone, or empty.
func Spreads(scheduling v1alpha2.Scheduling) (byNode, byZone v1alpha2.Spread) {
	return ptr.Deref(ptr.Deref(scheduling.Node, v1alpha2.NodeScheduling{}).Spread, v1alpha2.Spread{}),
		ptr.Deref(ptr.Deref(scheduling.Zone, v1alpha2.ZoneScheduling{}).Spread, v1alpha2.Spread{})
}

// permanentPods selects the pods that share a member's set and, in a cluster, one more of its labels.
// It leaves temporary replicas out: anti-affinity binds both ways, so being exempt from one's own rule is not enough.
func permanentPods(member map[string]string, shared string) *metav1.LabelSelector {
	labels := map[string]string{v1alpha2.LabelInstance: member[v1alpha2.LabelInstance]}
	if cluster := member[v1alpha2.LabelCluster]; cluster != "" {
		labels = map[string]string{v1alpha2.LabelCluster: cluster, shared: member[shared]}
	}
	return &metav1.LabelSelector{
		MatchLabels:      labels,
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha2.LabelTemporary, Operator: metav1.LabelSelectorOpDoesNotExist}},
	}
}

func keepApart(p *v1alpha2.Placement, mode v1alpha2.SpreadMode, pods *metav1.LabelSelector, temporary bool) {
	if mode == v1alpha2.SpreadDisabled {
		return
	}
	apart, term := antiAffinity(&p.Affinity), corev1.PodAffinityTerm{LabelSelector: pods, TopologyKey: corev1.LabelHostname}
	if mode == v1alpha2.SpreadRequired && !temporary {
		apart.RequiredDuringSchedulingIgnoredDuringExecution = append(apart.RequiredDuringSchedulingIgnoredDuringExecution, term)
	} else {
		apart.PreferredDuringSchedulingIgnoredDuringExecution = append(apart.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
	}
}

// antiAffinity makes what is missing on the way to an affinity's PodAntiAffinity.
func antiAffinity(affinity **corev1.Affinity) *corev1.PodAntiAffinity {
	*affinity = cmp.Or(*affinity, &corev1.Affinity{})
	(*affinity).PodAntiAffinity = cmp.Or((*affinity).PodAntiAffinity, &corev1.PodAntiAffinity{})
	return (*affinity).PodAntiAffinity
}

func spread(p *v1alpha2.Placement, mode v1alpha2.SpreadMode, key string, pods *metav1.LabelSelector) {
	if mode == v1alpha2.SpreadDisabled {
		return
	}
	strength := corev1.ScheduleAnyway
	if mode == v1alpha2.SpreadRequired {
		strength = corev1.DoNotSchedule
	}
	p.TopologySpreadConstraints = append(p.TopologySpreadConstraints,
		corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: strength, LabelSelector: pods})
}

func dropRequiredSpreading(p *v1alpha2.Placement) {
	p.TopologySpreadConstraints = slices.DeleteFunc(p.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
	if p.Affinity != nil && p.Affinity.PodAntiAffinity != nil {
		p.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}
}

// scopedToShard fills in missing selectors, which would otherwise match no pod at all.
func scopedToShard(node *v1alpha2.ValkeyNode, constraints []corev1.TopologySpreadConstraint) []corev1.TopologySpreadConstraint {
	for i := range constraints {
		if constraints[i].LabelSelector == nil && ModeOf(node) != agent.ModeStandalone {
			constraints[i].LabelSelector = permanentPods(node.Labels, v1alpha2.LabelShardIndex)
		}
	}
	return constraints
}
