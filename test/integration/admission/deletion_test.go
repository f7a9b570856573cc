package admission_test

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("Deletion protection", func(ctx SpecContext, version, kind, spec string) {
	namespace := newNamespace(ctx)
	resource := fmt.Sprintf("%ss.%s.valkey.io", strings.ToLower(kind), version)
	kubectl := func(stdin string, args ...string) error {
		_, err := server.Kubectl(ctx, stdin, append([]string{"-n", namespace}, args...)...)
		return err
	}
	for name, protected := range map[string]bool{"kept": true, "plain": false} {
		Expect(kubectl(fmt.Sprintf("{apiVersion: valkey.io/%s, kind: %s, metadata: {name: %s}, spec: {%s, deletionProtection: %t}}", version, kind, name, spec, protected),
			"create", "-f", "-")).To(Succeed())
	}

	By("refusing every way to delete it, and its namespace")
	refused := MatchError(ContainSubstring(kind + " kept has spec.deletionProtection"))
	refusal := kubectl("", "delete", resource, "kept", "--cascade=orphan")
	Expect(refusal).To(refused)
	Expect(kubectl("", "delete", "namespace", namespace, "--wait=false")).To(refused)

	By("holding while no operator answers, which keeps no other object from being deleted")
	Expect(operator.Stop()).To(Succeed())
	down, other := kubectl("", "delete", kind, "kept"), kubectl("", "delete", kind, "plain")
	startOperator(ctx)
	Expect(down).To(MatchError(ContainSubstring("failed calling webhook")))
	Expect(other).To(Succeed())
	Expect(kubectl("", "delete", "--raw", fmt.Sprintf("/apis/valkey.io/%s/namespaces/%s/%ss", version, namespace, strings.ToLower(kind)))).To(refused)

	By("doing as the refusal says")
	advice := regexp.MustCompile(`kubectl (patch .*) '(.*)'`).FindStringSubmatch(refusal.Error())
	Expect(kubectl("", append(strings.Fields(advice[1]), advice[2])...)).To(Succeed())
	Expect(kubectl("", "delete", "namespace", namespace, "--dry-run=server")).To(Succeed())
	Expect(kubectl("", "delete", resource, "kept")).To(Succeed())
},
	Entry("of a cluster, through v1alpha1", "v1alpha1", "ValkeyCluster", "shards: 1"),
	Entry("of a Valkey", "v1alpha2", "Valkey", "replicas: 1"),
)
