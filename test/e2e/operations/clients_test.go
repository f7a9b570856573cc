//go:build e2e

package operations_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

const issuedTLS = "tls: {certificates: {server: {issuerRef: {name: ca}}}}"

func appUser(keys string) string {
	return "users: [{name: app, preset: ReadWrite, passwordSecret: {generate: true, keys: [" + keys + "]}, connectionSecret: {name: app}}]"
}

// formSecure forms either kind with the user app and an issued certificate. networking is more of that field, or empty.
func formSecure(plain bool, spec, networking string) *cluster {
	GinkgoHelper()
	apply(issuers)
	c := &cluster{name: "c", plain: plain}
	c.apply(fmt.Sprintf("%s, %s, networking: {%s, %s}", spec, appUser("first"), issuedTLS, networking))
	c.trust("valkey-c-tls")
	c.awaitReady()
	return c
}

// switchOver moves the first shard's primary to another member.
func (c *cluster) switchOver() {
	GinkgoHelper()
	primary, pods := c.primary(0), c.shardPods(0)
	successor := podstate.NodeName(&pods[0])
	if pods[0].Name == primary.Name {
		successor = podstate.NodeName(&pods[1])
	}
	request := fmt.Sprint(successor, "@", time.Now().UnixNano())
	kubectl("annotate", "--overwrite", c.object().KindName(), c.name, v1alpha2.AnnotationFailover+"="+request)
	Eventually(c.summary).Should(HaveField("FailoverRequest", Equal(&v1alpha2.FailoverRequestStatus{Value: request})))
	c.awaitReady()
}

func (c *cluster) roll() {
	GinkgoHelper()
	before := c.processes()
	c.restart()
	c.awaitRolled(before)
}

func (c *cluster) drainPrimary() {
	GinkgoHelper()
	primary := c.primary(0)
	DeferCleanup(func() { kubectl("uncordon", primary.Spec.NodeName) })
	kubectl("drain", primary.Spec.NodeName, "--pod-selector", render.SetLabel(c.object()), "--delete-emptydir-data", "--timeout", "3m")
	c.awaitRolled([]string{serverContainerID(primary)})
	kubectl("uncordon", primary.Spec.NodeName)
}

func (c *cluster) deletePrimary() {
	GinkgoHelper()
	primary := c.primary(0)
	kubectl("delete", "pod", primary.Name, "--wait=false")
	c.awaitRolled([]string{serverContainerID(primary)})
}

func (c *cluster) reshard(shards int) {
	GinkgoHelper()
	c.patch(fmt.Sprint("shards: ", shards))
	c.awaitReady()
}

// resends are the libraries that send a write again once they have reconnected. In the others, a call fails if it meets a closed connection.
var resends = []string{"BullMQ", "ioredis", "go-redis"}

var closedConnection = regexp.MustCompile(`EOF|reset by peer|broken pipe|closed network connection|Socket closed unexpectedly|ECONNRESET|EPIPE`)

// expectUndisturbed allows such a failure only on a Valkey, since a cluster redirects its clients and disconnects none that is in use.
func (c *cluster) expectUndisturbed(reports map[string]appReport) {
	GinkgoHelper()
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		report := reports[name]
		figure("%s: %d calls, %d error replies, %d failed calls, longest gap %.2f s, %d jobs lost, %d repeated",
			name, report.Calls, len(report.ErrorReplies), len(report.FailedCalls), report.LongestGap, report.LostJobs, report.Repeated)
		for _, failure := range slices.Concat(report.ErrorReplies, report.FailedCalls) {
			GinkgoWriter.Println(name, failure)
		}
	}
	for name, report := range reports {
		Expect(report.Calls).To(BeNumerically(">", 20), name)
		Expect(report.ErrorReplies).To(BeEmpty(), name)
		Expect(report.LostJobs).To(BeZero(), name)
		Expect(report.Repeated).To(BeZero(), name)
		if c.plain && !slices.Contains(resends, name) {
			report.FailedCalls = slices.DeleteFunc(report.FailedCalls, closedConnection.MatchString)
		}
		Expect(report.FailedCalls).To(BeEmpty(), name)
	}
}

// rotatePassword does as the manual says, and restarts the applications as their Deployment would.
func (c *cluster) rotatePassword(stop func() map[string]appReport) (next func() map[string]appReport) {
	GinkgoHelper()
	old := bindingOf("app")["password"]
	c.patch(appUser("second, first"))
	Eventually(bindingOf).WithArguments("app").WithPolling(10 * time.Millisecond).ShouldNot(HaveKeyWithValue("password", old))
	next = runApps("app")
	c.expectUndisturbed(stop())
	c.patch(appUser("second"))
	c.awaitReady()
	stale := c.Login
	stale.Username, stale.Password = "app", old
	Expect(stale.Ask(c.primary(0), "PING")).Error().To(MatchError(ContainSubstring("WRONGPASS")))
	return next
}

var _ = Describe("Client libraries at their defaults get no error reply", Label("clients"), func() {
	DescribeTable("through all planned work", func(plain bool, spec string) {
		c := formSecure(plain, spec, "")
		stop := runApps("app")
		for range 3 {
			By("switching over")
			c.switchOver()
		}
		By("rolling")
		c.roll()
		By("rotating the password")
		stop = c.rotatePassword(stop)
		By("draining the primary's node")
		c.drainPrimary()
		By("deleting the primary's pod")
		c.deletePrimary()
		if !plain {
			By("adding a shard")
			c.reshard(4)
			By("removing it")
			c.reshard(3)
			time.Sleep(3 * time.Second)
		}
		c.expectUndisturbed(stop())
	},
		Entry("on a Valkey", Label("instance"), true, "replicas: 2"),
		Entry("on a cluster", false, "shards: 3, replicas: 1"),
	)

	It("through a Valkey's switchover and the deletion of its primary's pod", Label("instance", "short"), func() {
		c := formInstance("replicas: 1, " + appUser("first"))
		stop := runApps("app")
		c.switchOver()
		c.deletePrimary()
		c.expectUndisturbed(stop())
	})

	It("through a cluster's switchover and a change of shards", Label("short"), func() {
		c := form("shards: 2, replicas: 1, " + appUser("first"))
		stop := runApps("app")
		c.switchOver()
		c.reshard(3)
		c.reshard(2)
		c.expectUndisturbed(stop())
	})
})
