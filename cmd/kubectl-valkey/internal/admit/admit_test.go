package admit_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/admit"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

func TestAdmit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Admit")
}

func object(version, kind, spec string) manifest.Object {
	GinkgoHelper()
	file := manifest.Parse("a.yaml", fmt.Appendf(nil, "apiVersion: valkey.io/%s\nkind: %s\nmetadata: {name: a}\nspec: {replicas: 1, %s}\n", version, kind, spec))
	Expect(file.Problems).To(BeEmpty())
	return file.Documents[0].Objects[0]
}

func finding(rule, field, says string) OmegaMatcher {
	return And(HaveField("Rule", rule), HaveField("Field", field), HaveField("Message", ContainSubstring(says)))
}

// The command's tests, and test/integration/cli, cover the other kinds.
var _ = Describe("A Valkey", func() {
	var server *admit.Server
	var instance, cluster manifest.Object
	BeforeEach(func() {
		var err error
		server, err = admit.NewServer()
		Expect(err).NotTo(HaveOccurred())
		instance, cluster = object("v1alpha2", "Valkey", "paused: false"), object("v1alpha1", "ValkeyCluster", "shards: 1")
	})

	It("meets the schema and the rules", func(ctx context.Context) {
		sent := object("v1alpha2", "Valkey", "shards: 3, failover: {mode: Sentinel}, affinity: {}, config: {cluster-enabled: yes}")
		Expect(server.Apply(ctx, sent, "one", nil)).To(ConsistOf(
			finding("UnknownField", "spec.shards", "only a ValkeyCluster has it"),
			finding("Schema", "spec.failover.mode", "Operator"),
			finding("LegacyFields", "spec.affinity", "spec.scheduling.affinity"),
			finding("OwnedDirective", "spec.config[cluster-enabled]", "cluster mode")))
		Expect(server.Apply(ctx, cluster, "one", nil)).To(BeEmpty(), "what was refused holds no name")
	})

	It("tells a misspelt field from a misplaced one", func(ctx context.Context) {
		Expect(server.Apply(ctx, object("v1alpha2", "Valkey", "scheduling: {tolreations: [], nodeAffinity: {}}"), "one", nil)).To(ConsistOf(
			finding("UnknownField", "spec.scheduling.tolreations", "did you mean tolerations?"),
			finding("UnknownField", "spec.scheduling.nodeAffinity", "it belongs under affinity")))
	})

	It("meets the rules on changes", func(ctx context.Context) {
		Expect(server.Apply(ctx, object("v1alpha2", "Valkey", "workloadType: Deployment"), "one", &instance)).To(ConsistOf(
			finding("WorkloadTypeChanged", "spec.workloadType", "cannot be changed")))
	})

	It("has no v1alpha1", func(ctx context.Context) {
		Expect(server.Apply(ctx, object("v1alpha1", "Valkey", "paused: false"), "one", nil)).To(ConsistOf(finding("UnknownKind", "apiVersion", "write valkey.io/v1alpha2")))
	})

	It("cannot share a name with a cluster in one namespace, unless both are stored", func(ctx context.Context) {
		Expect(server.Apply(ctx, instance, "one", nil)).To(BeEmpty())
		Expect(server.Apply(ctx, cluster, "one", nil)).To(ConsistOf(finding("NameTaken", "metadata.name", "a Valkey in this namespace")))
		Expect(server.Apply(ctx, instance, "one", nil)).To(BeEmpty())

		server.Hold(cluster, "two")
		Expect(server.Apply(ctx, instance, "two", nil)).To(ConsistOf(finding("NameTaken", "metadata.name", "a ValkeyCluster in this namespace")))
		Expect(server.Apply(ctx, instance, "two", &instance)).To(BeEmpty())
	})
})
