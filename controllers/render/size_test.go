package render_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

var _ = DescribeTable("A resize in place", func(old, next, obstacle string) {
	sizeOf := func(spec string) (render.Size, v1alpha2.WorkloadType) {
		node := &v1alpha2.ValkeyNode{}
		Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &node.Spec)).To(Succeed())
		pod, err := render.NodePod(node)
		Expect(err).NotTo(HaveOccurred())
		return pod.Size(), node.Spec.WorkloadType
	}
	before, _ := sizeOf(old)
	after, workload := sizeOf(next)
	Expect(after.Obstacle(workload, before.Base, before.QoS)).To(MatchRegexp(obstacle))
},
	EntryDescription("from {%s} to {%s} meets %s"),
	Entry(nil, "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 2Gi}}", "^$"),
	Entry(nil, "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 1Gi}, requests: {memory: 512Mi}}", "^$"),
	Entry(nil, "resources: {limits: {memory: 1Gi, cpu: 1}}", "resources: {limits: {memory: 2Gi, cpu: 2}, requests: {cpu: 2000m}}", "^$"),
	Entry(nil, "exporter: {enabled: true, resources: {requests: {cpu: 1}}}", "exporter: {enabled: true, resources: {requests: {cpu: 2}}}", "^$"),
	Entry(nil, "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 2Gi}}, config: {hz: 20}", "^$"),
	Entry(nil, "", "resources: {limits: {memory: 1Gi}}", "from BestEffort to Burstable"),
	Entry(nil, "resources: {limits: {memory: 1Gi, cpu: 1}}", "resources: {limits: {memory: 1Gi, cpu: 2}, requests: {cpu: 1}}", "from Guaranteed to Burstable"),
	Entry(nil, "resources: {limits: {memory: 1Gi}, requests: {cpu: 1}}", "resources: {limits: {memory: 1Gi}}", "more changes"),
	Entry(nil, "resources: {limits: {memory: 1Gi, ephemeral-storage: 1Gi}}", "resources: {limits: {memory: 2Gi, ephemeral-storage: 2Gi}}", "more changes"),
	Entry(nil, "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 2Gi}}, config: {tcp-backlog: 9}", "more changes"),
	Entry(nil, "workloadType: Deployment, resources: {limits: {cpu: 1}}", "workloadType: Deployment, resources: {limits: {cpu: 2}}", "Deployment"),
	Entry(nil,
		"resources: {limits: {cpu: 1}}, containers: [{name: server, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]",
		"resources: {limits: {cpu: 2}}, containers: [{name: server, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]", "more changes"),
)
