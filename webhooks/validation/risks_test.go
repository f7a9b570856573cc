package validation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/admission"
)

var _ = DescribeTable("An update", func(old, sent, path, pattern string) {
	admission.ExpectSaid(admission.SaidUnder(path, admission.Review(admission.Cluster("v1alpha2", old), admission.Cluster("v1alpha2", sent))), pattern)
}, EntryDescription("from {%s} to {%s}, under %s: %q"),
	Entry(nil, "users: [{name: default}]", "users: []", "spec.users", ""),
	Entry(nil, "", "users: [{name: default, nopass: true, permissions: +@all}]", "spec.users", "warns OpenDefaultUser"),
	Entry(nil, "replicas: 1", "replicas: 1, config: {min-replicas-to-write: 2}", "spec.config", "warns .*NOREPLICAS"),
	Entry(nil, "replicas: 1", "replicas: 1, config: {min-replicas-to-write: 1}", "spec.config", ""),
	Entry(nil, "", "exporter: {enabled: true}, containers: [{name: mine, image: a, ports: [{containerPort: 9121}]}]",
		"spec.containers[", "refuses ContainerCannotStart: .*exporter.enabled"),
	Entry(nil, "", "exporter: {enabled: false}, containers: [{name: mine, image: a, ports: [{containerPort: 9121}]}]", "spec.containers[", ""),
	Entry(nil, "resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}", "resources: {requests: {memory: 1500Mi}, limits: {memory: 1Gi}}",
		"spec.resources.requests", ""),
	Entry(nil, "resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}", "resources: {requests: {memory: 2Gi}, limits: {memory: 512Mi}}",
		"spec.resources.requests", "refuses InvalidContainer"),
)

var _ = It("Fewer databases draw a warning, and more do not", func() {
	many, few := admission.Cluster("v1alpha2", "config: {cluster-databases: 16}"), admission.Cluster("v1alpha2", "config: {}")
	Expect(admission.RulesOf(admission.Review(many, few).Warnings)).To(ContainElement("DatabasesRemoved"))
	Expect(admission.RulesOf(admission.Review(few, many).Warnings)).NotTo(ContainElement("DatabasesRemoved"))
	Expect(admission.RulesOf(admission.Review(admission.Node("v1alpha2", "config: {}"), admission.Node("v1alpha2", "config: {databases: 4}")).Warnings)).To(ContainElement("DatabasesRemoved"))
})
