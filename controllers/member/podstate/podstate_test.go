package podstate_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func TestPodState(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "PodState")
}

const (
	started    = `startTime: "2026-01-01T00:00:00Z", podIP: 127.0.0.2, `
	neverReady = `conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T00:00:00Z"}], `
	onceReady  = `conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T01:00:00Z"}], `
	serving    = started + `conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: server, ready: true, state: {running: {}}}]`
	crashing   = `containerStatuses: [{name: server, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]`
)

func pod(status string) *corev1.Pod {
	GinkgoHelper()
	if status == "none" {
		return nil
	}
	p := &corev1.Pod{}
	Expect(yaml.UnmarshalStrict([]byte("{"+status+"}"), &p.Status)).To(Succeed())
	return p
}

func deleted(p *corev1.Pod) *corev1.Pod {
	p.DeletionTimestamp = new(metav1.Now())
	return p
}

var _ = DescribeTable("What holds for a pod", func(status string, want ...string) {
	var holding []string
	for name, holds := range map[string]func(*corev1.Pod) bool{
		"Ready": podstate.Ready, "ServerDown": podstate.ServerDown, "NeverStarted": podstate.NeverStarted, "NeverServed": podstate.NeverServed,
	} {
		if holds(pod(status)) {
			holding = append(holding, name)
		}
	}
	Expect(holding).To(ConsistOf(want))
},
	Entry("that does not exist", "none", "ServerDown", "NeverStarted", "NeverServed"),
	Entry("that is pending", "", "ServerDown", "NeverStarted", "NeverServed"),
	Entry("whose sidecar alone runs", started+neverReady+`containerStatuses: [{name: other, state: {running: {}}}]`, "ServerDown", "NeverStarted", "NeverServed"),
	Entry("that is loading", started+neverReady+`containerStatuses: [{name: server, state: {running: {}}}]`, "NeverServed"),
	Entry("that serves", serving, "Ready"),
	Entry("whose server is ready and whose sidecar never was", started+neverReady+`containerStatuses: [{name: server, ready: true, state: {running: {}}}]`),
	Entry("that stopped answering its probe", started+onceReady+`containerStatuses: [{name: server, state: {running: {}}}]`),
	Entry("that crashed from the start", started+neverReady+crashing, "ServerDown", "NeverServed"),
	Entry("that crashed after serving", started+onceReady+crashing, "ServerDown"),
	Entry("whose silent kubelet last reported a crash", started+crashing+`, conditions: [{type: DisruptionTarget, status: "True", reason: DeletionByTaintManager},
		{type: Ready, status: "False", lastTransitionTime: "2026-01-01T01:00:00Z"}]`),
)

var _ = It("A pod that is being deleted is not ready, not down, and no problem", func() {
	Expect(podstate.Ready(deleted(pod(serving)))).To(BeFalse())
	Expect(podstate.ServerDown(deleted(pod(serving)))).To(BeFalse())
	Expect(podstate.Problem(deleted(pod(crashing)))).To(BeZero())
})

var _ = DescribeTable("Problem", func(status, reason, message string) {
	Expect(podstate.Problem(pod(status))).To(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
},
	Entry("no pod", "none", "", ""),
	Entry("a healthy pod", serving, "", ""),
	Entry("a finished init container", `initContainerStatuses: [{name: install-agent, restartCount: 1, state: {terminated: {exitCode: 0}}}]`, "", ""),
	Entry("one crash", `containerStatuses: [{name: server, state: {terminated: {exitCode: 1}}}]`, "", ""),
	Entry("no room", `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: 0/3 nodes}]`, "Unschedulable", "0/3 nodes"),
	Entry("a missing image", `initContainerStatuses: [{name: install-agent, image: gone, state: {waiting: {reason: ImagePullBackOff}}}]`, "ImagePullFailed", "install-agent cannot pull gone"),
	Entry("a missing key", `containerStatuses: [{name: other, state: {waiting: {reason: CreateContainerConfigError, message: no key}}}]`, "ContainerInvalid", "no key"),
	Entry("a crash loop", crashing, "CrashLoop", "OOMKilled, code 137"),
	Entry("a crash loop between back-offs", `containerStatuses: [{name: server, restartCount: 1, state: {terminated: {exitCode: 1}}}]`, "CrashLoop", "code 1"),
)

var _ = DescribeTable("A real server's last words give the cause and no password", func(config, users, cause string) {
	_, err := loopback.StartServer(loopback.ServerOptions{Config: config, Files: map[string]string{"users.acl": users}})
	Expect(err).To(MatchError(ContainSubstring("hunter2")))
	crashed := pod(crashing)
	crashed.Status.ContainerStatuses[0].LastTerminationState.Terminated.Message = err.Error() + `level=ERROR msg="valkey-server: exit status 1"`
	Expect(podstate.Problem(crashed).Message).To(And(ContainSubstring(cause), Not(ContainSubstring("hunter2"))))
},
	Entry("a misspelt directive", `tls-key-file-passs "hunter2"`, "", "tls-key-file-passs"),
	Entry("a refused ACL file", "aclfile users.acl", "user app on +hunter2\n", "ACL file was refused"),
)

var _ = Describe("Current", func() {
	aged := func(name string, minutes int, phase string) *corev1.Pod {
		p := pod("phase: " + phase)
		p.Name, p.CreationTimestamp = name, metav1.NewTime(time.Now().Add(-time.Duration(minutes)*time.Minute))
		return p
	}
	expect := func(name string, lingering bool, pods ...corev1.Pod) {
		GinkgoHelper()
		current, others := podstate.Current(pods)
		Expect([]any{current.Name, others}).To(Equal([]any{name, lingering}))
	}

	It("passes over pods that have ended", func() {
		Expect(podstate.Current([]corev1.Pod{*aged("evicted", 9, "Failed")})).To(BeNil())
		expect("new", false, *aged("evicted", 9, "Failed"), *aged("new", 1, "Pending"))
	})
	It("prefers a pod that stays, and then the oldest", func() {
		expect("new", true, *deleted(aged("old", 9, "Running")), *aged("new", 1, "Pending"))
		expect("old", true, *aged("new", 1, "Running"), *aged("old", 9, "Running"))
	})
})

var _ = It("A pod that waits for its claim names the storage class", func() {
	claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: new("fats")}}
	unbound := podstate.Cause{Reason: "Unschedulable", Message: "pod has unbound immediate PersistentVolumeClaims"}
	Expect(unbound.OfClaim(claim).Message).To(ContainSubstring(`storage class "fats"`))
	tooLarge := podstate.Cause{Reason: "Unschedulable", Message: "Insufficient memory"}
	Expect(tooLarge.OfClaim(claim)).To(Equal(tooLarge))
})
