package podstate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

var _ = DescribeTable("A pod whose third generation asks for 512Mi", func(limit, status string, has bool) {
	amounts := corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")}}
	p := pod("containerStatuses: [{name: server, resources: {limits: {memory: " + limit + "}}}], " + status)
	p.Generation, p.Spec.Containers = 3, []corev1.Container{{Name: "server", Resources: amounts}}
	Expect(podstate.Has(p, render.Size{Amounts: map[string]corev1.ResourceRequirements{"server": amounts}})).To(Equal(has))
},
	Entry("has it once the kubelet says so", "512Mi", "observedGeneration: 3", true),
	Entry("has it by the word of a kubelet that gives no generation", "512Mi", "", true),
	Entry("lacks it while the status shows less", "256Mi", "observedGeneration: 3", false),
	Entry("lacks it by a status from before a resize that was taken back", "512Mi", "observedGeneration: 1", false),
	Entry("lacks it while the kubelet is still resizing", "512Mi", `observedGeneration: 3, conditions: [{type: PodResizeInProgress, status: "True"}]`, false),
)
