package render_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

const fullSpec = `
shards: 3
replicas: 1
image: valkey/valkey:9.0.3
imagePullSecrets: [{name: registry}]
resources: {limits: {memory: 1Gi}, requests: {cpu: 500m}}
config: {databases: 4, timeout: 300, shutdown-timeout: 40}
containers: [{name: server, env: [{name: TZ, value: UTC}]}, {name: logs, image: logs}]
persistence: {size: 1Gi}
podSecurityContext: {fsGroup: 2000}
serviceAccountName: valkey
podLabels: {team: shop}
podAnnotations: {note: hello}
exporter: {enabled: true, args: [--debug]}
networking: {tls: {certificates: {server: {secretName: tls}}}, discovery: {preferredEndpointType: Hostname}}
scheduling:
  priorityClassName: high
  tolerations: [{key: dedicated, operator: Exists}]
  topologySpreadConstraints: [{maxSkew: 2, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}]
  node: {spread: {shard: {mode: Required}, primaries: {mode: Preferred}}}
  zone: {spread: {pods: {mode: Required}}, pinning: {zones: [a, b]}}`

var _ = Describe("A pod's revision", func() {
	revision := func(spec string) string { return memberPod(spec, at(1, 0)).Revision }

	// Changing one of these values restarts users' pods when they upgrade the operator. Keep the
	// old rendering for specs that do not ask for something new, or announce the restart.
	It("is the same in every release", func() {
		Expect(map[string]string{
			"bare": must(render.NodePod(bareNode("{}"))).Revision, "minimal": revision("{exporter: {enabled: true}}"), "full": revision(fullSpec),
		}).To(Equal(map[string]string{"bare": "1a287ab92ab7187f", "minimal": "c02a0d5ce8e04382", "full": "120a4d15bd9fbd1c"}))
	})

	DescribeTable("does not depend on", func(spec string) { Expect(revision(spec)).To(Equal(revision("{}"))) },
		Entry("defaults that are spelt out", `{image: "valkey/valkey:9.1.0", terminationGracePeriodSeconds: 30, config: {databases: 16}, exporter: {enabled: false}}`),
		Entry("empty values", `{resources: {}, containers: [], imagePullSecrets: [], podLabels: {}, networking: {}, scheduling: {affinity: {}, nodeSelector: {}, tolerations: []}}`),
		Entry("live config", `{config: {timeout: 5, maxmemory: 1gb, appendonly: true}}`),
		Entry("users", `{users: [{name: app}]}`),
		Entry("the cluster's shape", `{shards: 9, replicas: 4}`),
	)

	DescribeTable("changes with", func(spec string) { Expect(revision(spec)).NotTo(Equal(revision("{}"))) },
		Entry("the image", `{image: "valkey/valkey:9.0.3"}`),
		Entry("a restart-only directive", `{config: {databases: 4}}`),
		Entry("a module's directive", `{config: {search.threads: 4}}`),
		Entry("a timeout that raises the grace period", `{config: {shutdown-timeout: 60}}`),
		Entry("the restart annotation", `{podAnnotations: {valkey.io/restart: now}}`),
	)

	It("does not depend on the agent's image, and leaves the spec as it was", func() {
		cluster := clusterOf(fullSpec)
		node := render.MemberNode(cluster, at(1, 0))
		before := node.DeepCopy()
		pod := must(render.NodePod(node))
		for _, image := range []string{"operator:1", "operator:2"} {
			Expect(render.StatefulSet(node, pod, render.Agent{Image: image}).Spec.Template).To(And(
				HaveField("Spec.InitContainers", ConsistOf(HaveField("Image", image))),
				HaveField("ObjectMeta.Annotations", HaveKeyWithValue(v1alpha2.AnnotationRevision, revision(fullSpec))),
			))
		}
		mounted := render.Agent{Image: "operator:3", ImageVolume: true}
		template := render.Deployment(node, pod, mounted).Spec.Template
		Expect(template.Spec.InitContainers).To(BeEmpty())
		Expect(render.AgentOf(&template.Spec)).To(Equal(mounted))
		Expect(template.Annotations).To(HaveKeyWithValue(v1alpha2.AnnotationRevision, revision(fullSpec)))
		Expect(node).To(Equal(before))
		Expect(cluster).To(Equal(clusterOf(fullSpec)))
	})
})

var _ = DescribeTable("The grace period reaches the pod and its agent", func(spec string, seconds int) {
	pod := memberPod(spec, at(0, 0)).Template.Spec
	Expect(pod.TerminationGracePeriodSeconds).To(HaveValue(BeEquivalentTo(seconds)))
	Expect(pod.Containers[0].Command).To(ContainElement(fmt.Sprintf("--grace-period=%ds", seconds)))
},
	Entry("by default", "{}", 30),
	Entry("from the failover timeout, rounded up", "{config: {Cluster-Manual-Failover-Timeout: 25001}}", 36),
	Entry("from the shutdown timeout", "{config: {shutdown-timeout: 60}}", 65),
	Entry("as written, even if too short", "{terminationGracePeriodSeconds: 3}", 3),
	Entry("as written, even if zero", "{terminationGracePeriodSeconds: 0}", 0),
)

var _ = Describe("Containers", func() {
	containers := func(spec string) []corev1.Container { return memberPod(spec, at(0, 0)).Template.Spec.Containers }

	It("use the default image", func() {
		Expect(containers("{}")).To(ConsistOf(HaveField("Image", "valkey/valkey:9.1.0")))
	})

	It("merge by name, and keep what the patch does not mention", func() {
		want := containers("{}")[0]
		want.Args, want.ReadinessProbe.PeriodSeconds = []string{"--loadmodule", "/json.so"}, 7
		want.Env = append(want.Env, corev1.EnvVar{Name: "TZ", Value: "UTC"})
		Expect(containers(`{containers: [{name: server, args: [--loadmodule, /json.so], env: [{name: TZ, value: UTC}], readinessProbe: {periodSeconds: 7}}]}`)).To(ConsistOf(want))
	})

	It("replace a probe's handler and a variable's source, of which there may be only one", func() {
		merged := containers(`{exporter: {enabled: true}, containers: [
			{name: server, livenessProbe: {exec: {command: [check]}}}, {name: metrics-exporter, env: [{name: REDIS_PASSWORD, value: given}]}]}`)
		Expect(merged[0].LivenessProbe.ProbeHandler).To(Equal(corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"check"}}}))
		Expect(merged[1].Env).To(ContainElement(corev1.EnvVar{Name: "REDIS_PASSWORD", Value: "given"}))
	})

	It("add other names as restricted sidecars, and drop a patch for an exporter that is off", func() {
		Expect(containers(`{containers: [{name: metrics-exporter, args: [--debug]}, {name: logs, image: logs}]}`)).To(HaveExactElements(
			HaveField("Name", "server"), And(HaveField("Name", "logs"), HaveField("SecurityContext.AllowPrivilegeEscalation", HaveValue(BeFalse()))),
		))
	})

	It("derive maxmemory from a limit that a patch gives", func() {
		Expect(memberPod(`{containers: [{name: server, resources: {limits: {memory: 1G}}}]}`, at(0, 0)).Directives.Live).To(HaveKeyWithValue("maxmemory", "750000000"))
	})
})

var _ = It("podLabels cannot put a pod into another's selector", func() {
	const labels = `{podLabels: {team: shop, valkey.io/cluster: other, valkey.io/peer-service: other, app.kubernetes.io/instance: other}}`
	for _, pod := range []*render.Pod{memberPod(labels, at(0, 0)), must(render.NodePod(bareNode(labels)))} {
		Expect(pod.Template.Labels).To(And(HaveKeyWithValue("team", "shop"), Not(ContainElement("other"))))
	}
})

var _ = It("Services leave the address family to the cluster, so that IPv6 works", func() {
	cluster := clusterOf("{}")
	Expect([]*corev1.Service{render.ClusterService(cluster), render.PeerService(cluster, 0), render.NodeService(bareNode("{}"))}).To(HaveEach(
		And(HaveField("Spec.IPFamilies", BeEmpty()), HaveField("Spec.ClusterIP", corev1.ClusterIPNone)),
	))
	Expect(memberPod(fullSpec, at(0, 0)).Directives.File()).NotTo(MatchRegexp(`(?m)^bind|\d+\.\d+\.\d+\.\d+`))
})
