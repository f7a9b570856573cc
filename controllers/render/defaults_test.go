package render_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

const limited = "resources: {limits: {memory: 1000M}}"

var _ = DescribeTable("The defaults, as a real server reads them", func(spec string, want map[string]string) {
	server := boot(loopback.ServerOptions{Config: must(render.NodeDirectives(bareNode(spec))).File()})
	for name, value := range want {
		Expect(loopback.Config(server, name)).To(MatchRegexp(value), name)
	}
},
	Entry("store nothing with no volume", "{}",
		map[string]string{"appendonly": "no", "save": "^$", "repl-diskless-load": "on-empty-db", "rdbcompression": "no", "maxmemory": "^0$"}),
	Entry("keep an append-only file on a volume", "persistence: {size: 1Gi}", map[string]string{"appendonly": "yes", "save": "^$"}),
	Entry("keep snapshots where that file is turned off", "{persistence: {size: 1Gi}, config: {appendonly: no}}",
		map[string]string{"appendonly": "no", "save": "^3600 1 "}),
	Entry("divide the memory limit", limited, map[string]string{
		"maxmemory": "^750000000$", "repl-backlog-size": "^20000000$", "maxmemory-clients": "^200000000$", "client-output-buffer-limit": " 100000000 0 0 pubsub",
	}),
	Entry("keep the replicas' share beside a limit for another class", "{"+limited+", config: {client-output-buffer-limit: pubsub 1 2 3}}",
		map[string]string{"client-output-buffer-limit": " 100000000 0 0 pubsub 1 2 3$"}),
	Entry("leave all but maxmemory to a config file of the user's", "{"+limited+", serverConfigMapName: mine}",
		map[string]string{"maxmemory": "^750000000$", "maxmemory-clients": "^0$", "rdbcompression": "yes"}),
)

var _ = Describe("A pod's defaults", func() {
	withDefaults := func(spec string) corev1.PodSpec {
		cluster := clusterOf(spec)
		node := render.MemberNode(cluster, at(0, 0))
		plain := must(render.NodePod(node))
		pod := plain.WithDefaults(node, cluster)
		Expect(pod.Revision).To(Equal(plain.Revision), "an upgrade restarts nothing")
		return pod.Template.Spec
	}

	It("prefer different machines, then different zones", func() {
		terms := withDefaults("{shards: 1, replicas: 1}").Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		Expect(terms).To(HaveExactElements(
			HaveField("PodAffinityTerm.TopologyKey", corev1.LabelHostname), HaveField("PodAffinityTerm.TopologyKey", corev1.LabelTopologyZone)))
		Expect(terms[0].Weight).To(BeNumerically(">", terms[1].Weight))
	})

	It("give no base for a resize to a Deployment, which any new annotation restarts", func() {
		annotations := func(workload string) map[string]string {
			cluster := clusterOf("{shards: 1, workloadType: " + workload + "}")
			node := render.MemberNode(cluster, at(0, 0))
			return must(render.NodePod(node)).WithDefaults(node, cluster).Template.Annotations
		}
		Expect(annotations("StatefulSet")).To(HaveKey(render.AnnotationResizeBase))
		Expect(annotations("Deployment")).NotTo(HaveKey(render.AnnotationResizeBase))
	})

	It("turn off the exporter's route to other addresses", func() {
		Expect(withDefaults("{shards: 1, exporter: {enabled: true}}").Containers[1].Env).To(ContainElement(corev1.EnvVar{Name: "REDIS_EXPORTER_DISABLE_SCRAPE_ENDPOINT", Value: "true"}))
	})
})
