//go:build e2e

package operations_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
)

var _ = Describe("A ValkeyNode", func() {
	It("with no labels is a plain server", Label("short"), func() {
		apply("{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, metadata: {name: bare}, spec: {}}")
		kubectl("wait", "--for", "condition=Ready", "valkeynode/bare", "--timeout", "2m")
		session := "SELECT 1\nMULTI\nSET a 1\nSET b 2\nEXEC\nMGET a b\n"
		Expect(tryKubectl(session, "exec", "-i", "valkey-bare-0", "--", "valkey-cli")).To(Equal("OK\nOK\nQUEUED\nQUEUED\nOK\nOK\n1\n2"))
	})

	It("that claims a cluster is refused if its labels are malformed, and otherwise left out", func() {
		c := form("shards: 3, replicas: 1")
		b := c.write()
		node := `{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, spec: {},
  metadata: {name: extra, labels: {valkey.io/cluster: c, valkey.io/shard-index: %q, valkey.io/node-index: "7"}}}`
		Expect(tryKubectl(fmt.Sprintf(node, "zero"), "apply", "-f", "-")).Error().To(MatchError(ContainSubstring(v1alpha2.LabelShardIndex)))
		apply(fmt.Sprintf(node, "0"))
		Eventually(c.status).Should(HaveField("Conditions", ContainElement(And(
			HaveField("Type", v1alpha2.ConditionStrayNodes), HaveField("Message", ContainSubstring("extra"))))))
		c.awaitReady()
		b.expectNothingLost()
		Expect(kubectl("get", "statefulsets", "-o", "name")).NotTo(ContainSubstring("extra"))
	})
})
