package render_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone

func temporary(shard, index int) render.Member {
	member := at(shard, index)
	member.Temporary = true
	return member
}

// selected tries a selector on rendered pods: a 2x1 cluster's, a temporary replica's and another cluster's.
func selected(selector *metav1.LabelSelector) (names []string) {
	matcher := must(metav1.LabelSelectorAsSelector(selector))
	for _, name := range []string{"db", "other"} {
		cluster := clusterOf("{}")
		cluster.Name = name
		for _, member := range []render.Member{at(0, 0), at(0, 1), at(1, 0), at(1, 1), temporary(1, 2)} {
			if matcher.Matches(labels.Set(must(render.NodePod(render.MemberNode(cluster, member))).Template.Labels)) {
				names = append(names, topology.Naming{Owner: name}.NodeName(member.Position))
			}
		}
	}
	return names
}

// rules lists a pod's spreading rules, each with the pods that it counts.
func rules(scheduling string, member render.Member) (found []string) {
	pod := memberPod("scheduling: "+scheduling, member).Template.Spec
	for _, c := range pod.TopologySpreadConstraints {
		found = append(found, fmt.Sprintln(c.WhenUnsatisfiable, c.MaxSkew, c.TopologyKey, selected(c.LabelSelector)))
	}
	if pod.Affinity != nil && pod.Affinity.PodAntiAffinity != nil {
		for _, term := range pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			found = append(found, fmt.Sprintln("apart", term.TopologyKey, selected(term.LabelSelector)))
		}
		for _, weighted := range pod.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			found = append(found, fmt.Sprintln("rather apart", weighted.PodAffinityTerm.TopologyKey, selected(weighted.PodAffinityTerm.LabelSelector)))
		}
	}
	return found
}

var _ = Describe("Placement", func() {
	const shard, firsts, all = "[db-1-0 db-1-1]", "[db-0-0 db-1-0]", "[db-0-0 db-0-1 db-1-0 db-1-1]"
	const hard, soft = "DoNotSchedule 1", "ScheduleAnyway 1"

	DescribeTable("spreads", func(scope, rule, required, preferred, key, pods string) {
		in := func(mode string) string { return fmt.Sprintf("{%s: {spread: {%s: {mode: %s}}}}", scope, rule, mode) }
		Expect(rules(in("Required"), at(1, 0))).To(ConsistOf(fmt.Sprintln(required, key, pods)))
		Expect(rules(in("Preferred"), at(1, 0))).To(ConsistOf(fmt.Sprintln(preferred, key, pods)))
		Expect(rules(in("Disabled"), at(1, 0))).To(BeEmpty())
		Expect(rules(in(`""`), at(1, 0))).To(BeEmpty())
		Expect(rules(in("Required"), temporary(1, 2))).NotTo(ContainElement(HavePrefix(required)), "a temporary replica is exempt")
		if rule == "primaries" {
			Expect(rules(in("Required"), at(1, 1))).To(BeEmpty())
		}
	},
		EntryDescription("%[2]s by %[1]s"),
		Entry(nil, "node", "shard", "apart", "rather apart", host, shard),
		Entry(nil, "node", "primaries", hard, soft, host, firsts),
		Entry(nil, "node", "pods", hard, soft, host, all),
		Entry(nil, "zone", "shard", hard, soft, zone, shard),
		Entry(nil, "zone", "primaries", hard, soft, zone, firsts),
		Entry(nil, "zone", "pods", hard, soft, zone, all),
	)

	It("scopes a constraint with no selector to the pod's shard, and passes the others through", func() {
		Expect(rules(`{topologySpreadConstraints: [{maxSkew: 2, topologyKey: rack, whenUnsatisfiable: DoNotSchedule},
			{maxSkew: 1, topologyKey: row, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/instance: other-0-0}}}]}`, at(1, 1),
		)).To(ConsistOf("DoNotSchedule 2 rack "+shard+"\n", soft+" row [other-0-0]\n"))
	})

	It("adds to a person's anti-affinity, from whose required part a temporary replica is exempt too", func() {
		const scheduling = `{node: {spread: {shard: {mode: Required}}}, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}}`
		Expect(rules(scheduling, at(1, 0))).To(ConsistOf("apart rack []\n", fmt.Sprintln("apart", host, shard)))
		Expect(rules(scheduling, temporary(1, 2))).To(ConsistOf(fmt.Sprintln("rather apart", host, shard)))
	})

	It("pins to zones in turn, beside a person's selector", func() {
		for member, want := range map[render.Member]string{at(0, 0): "a", at(0, 1): "b", at(1, 0): "b", at(1, 1): "c", at(2, 1): "a"} {
			pod := memberPod(`scheduling: {nodeSelector: {disk: fast}, zone: {pinning: {zones: [a, b, c]}}}`, member)
			Expect(pod.Template.Spec.NodeSelector).To(Equal(map[string]string{"disk": "fast", zone: want}))
		}
	})
})
