package valkeynode

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
)

func TestNode(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Node")
}

var _ = DescribeTable("The status of a node whose pod is starting", func(news func(*pass), waits bool) {
	p := &pass{node: &v1alpha2.ValkeyNode{}, pod: &corev1.Pod{}, status: &v1alpha2.ValkeyNodeStatus{}, retry: owned.Resync}
	p.pod.CreationTimestamp = metav1.Now()
	p.setCondition(v1alpha2.ConditionReady, false, "PodNotReady", "")
	p.node.Status = *p.status.DeepCopy()
	p.status.PodIP, p.status.Role = "192.0.2.1", v1alpha2.RoleReplica
	p.setCondition(v1alpha2.ConditionACLApplied, true, "Applied", "")

	news(p)
	Expect(p.canWait()).To(Equal(waits))
	if waits {
		Expect(p.retry).To(BeNumerically("<=", startPatience), "a status that waits is looked at again")
	}
},
	Entry("waits with the steps of the start", func(*pass) {}, true),
	Entry("tells that it is ready", func(p *pass) { p.status.Ready = true }, false),
	Entry("tells of a slow start", func(p *pass) { p.pod.CreationTimestamp = metav1.NewTime(time.Now().Add(-startPatience)) }, false),
	Entry("tells of a problem", func(p *pass) { p.setCondition(v1alpha2.ConditionReady, false, v1alpha2.ReasonCrashLoop, "") }, false),
	Entry("tells of a refused setting", func(p *pass) { p.setCondition(v1alpha2.ConditionLiveConfigApplied, false, v1alpha2.ReasonRefused, "") }, false),
	Entry("tells of a new generation", func(p *pass) { p.status.ObservedGeneration++ }, false),
	Entry("keeps the directives that it manages", func(p *pass) { p.status.ManagedDirectives = []string{"timeout"} }, false),
	Entry("drops the last pod's role", func(p *pass) { p.node.Status.Role = v1alpha2.RolePrimary }, false),
)

var _ = It("A bare node's DataLost outlasts a later start, until it is acknowledged", func() {
	p := &pass{node: &v1alpha2.ValkeyNode{}, status: &v1alpha2.ValkeyNodeStatus{}}
	p.noteLoss(true, time.Now().Add(-time.Minute))
	p.noteLoss(false, time.Now())
	Expect(p.status.Conditions).To(ConsistOf(HaveField("Type", v1alpha2.ConditionDataLost)))
	p.node.Annotations = map[string]string{v1alpha2.AnnotationAcknowledgeLoss: time.Now().Format(time.RFC3339)}
	p.noteLoss(false, time.Now())
	Expect(p.status.Conditions).To(BeEmpty())
})
