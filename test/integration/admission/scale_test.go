package admission_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

var _ = DescribeTable("/scale answers as a change of spec.replicas does", func(ctx SpecContext, nameLength int, spec string, replicas int, accepted bool, says string) {
	name := strings.Repeat("v", nameLength)
	patch := fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas)
	var answers []string
	for _, command := range [][]string{
		{"patch", "--type=merge", "-p", patch},
		{"patch", "--type=merge", "-p", patch, "--subresource=scale"},
		{"scale", fmt.Sprint("--replicas=", replicas)},
		// With a precondition, kubectl sends a PUT.
		{"scale", fmt.Sprint("--replicas=", replicas), "--current-replicas=2"},
	} {
		namespace := newNamespace(ctx)
		Expect(example{Kind: "Valkey", Name: name}.apply(ctx, namespace, "v1alpha2", fields("{replicas: 2, "+spec+"}"))).Error().NotTo(HaveOccurred())
		output, err := server.Kubectl(ctx, "", append(command, "-n", namespace, "valkey/"+name)...)
		Expect(err == nil).To(Equal(accepted), "%v: %s", command, output.Stderr)
		answers = append(answers, output.Stderr)

		var stored v1alpha2.Valkey
		Expect(server.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &stored)).To(Succeed())
		Expect(stored.Spec.Replicas).To(HaveValue(BeEquivalentTo(map[bool]int{true: replicas, false: 2}[accepted])))
	}
	Expect(answers[0]).To(MatchRegexp(says))
	Expect(answers).To(HaveEach(answers[0]))
},
	Entry("that is harmless", 43, "", 9, true, "^$"),
	Entry("past the limit", 1, "", 51, false, "spec.replicas: asks for 51 replicas"),
	Entry("that makes a name too long", 43, "", 10, false, "metadata.name: .*at most 9 replicas"),
	Entry("that leaves too few connections", 1, "config: {maxclients: 5}", 3, false, `spec.config\[maxclients\]: .*at least 6`),
	Entry("to a sole copy that takes no writes", 1, "config: {min-replicas-to-write: 1}", 0, true, "^Warning: .*no replica and no volume.*\nWarning: .*NOREPLICAS"),
)

var _ = It("/scale meets the schema too", func(ctx SpecContext) {
	for _, flags := range [][]string{nil, {"--subresource=scale"}} {
		_, err := patchStored(ctx, "vk/twin", "spec: {replicas: -1}", flags...)
		Expect(err).To(refusedFor("spec.replicas"))
	}
})
