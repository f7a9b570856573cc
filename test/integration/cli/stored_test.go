package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

const (
	restartPath = `.metadata.annotations.valkey\.io/restart`
	ownedPath   = `.metadata.managedFields[?(@.manager=="valkey-kubectl-plugin")].fieldsV1`
)

var _ = Describe("objects that no operator acts on", func() {
	var d desk
	BeforeEach(func(ctx SpecContext) { d = newDesk(ctx) })

	It("are found by every form of their name", func(ctx SpecContext) {
		Expect(d.run("status")).To(succeedSaying("no ValkeyCluster or Valkey in namespace"))
		Expect(d.run("status -o json").Stdout).To(MatchJSON(`{"items": []}`))
		d.apply(ctx, "ValkeyCluster", "shop", "shards: 3")
		d.apply(ctx, "Valkey", "sessions", "replicas: 1")
		for _, name := range []string{"shop", "vkc/shop", "ValkeyCluster shop", "valkeyclusters.v1alpha2.valkey.io/shop"} {
			Expect(d.run("status " + name)).To(succeedSaying("ValkeyCluster " + d.namespace + "/shop: Initializing"))
		}
		Expect(d.run("status sessions")).To(succeedSaying("NotObserved: the operator has not seen generation 1"))
		Expect(d.run("status valkey/shop")).To(failSaying(2, `has no Valkey called "shop"`))
		Expect(d.run("pause absent")).To(failSaying(2, `has no ValkeyCluster or Valkey called "absent"`))
		Expect(d.run("failover shop --shard 0")).To(failSaying(2, "has no nodes yet"))
		Expect(desk{server: server}.run("status -A")).To(And(succeedSaying(d.namespace+"/shop"), succeedSaying(d.namespace+"/sessions")))

		By("a user who may read one kind, and nothing else")
		d.grant(ctx, "narrow", "get,list", "valkeys")
		Expect(d.run("status sessions --as narrow")).To(succeedSaying("nodes: you may not list valkeynodes"))
		Expect(d.run("status shop --as narrow")).To(failSaying(2, "forbidden"))
		Expect(d.run("status --as narrow")).To(And(failSaying(2, "forbidden"), HaveField("Stdout", ContainSubstring("/sessions"))))
		Expect(d.run("pause sessions --as narrow")).To(failSaying(2, "cannot patch"))

		By("completion, as kubectl asks for it")
		for typed, want := range map[string][]string{
			"status ": {"sessions", "shop"}, "pause sh": {"shop"}, "restart vk/": {"vk/sessions"}, "resume vkc ": {"shop"},
			"status valkeyc": {"valkeycluster/shop"}, "status shop ": {}, "status -o ": {"text", "json"}, "status -n kube-s": {"kube-system"},
		} {
			Eventually(d.complete).WithArguments(typed).Should(ConsistOf(want), typed)
		}
	})

	for _, kind := range []string{"ValkeyCluster", "Valkey"} {
		object, spec := strings.ToLower(kind)+"/db", map[string]string{"ValkeyCluster": "shards: 3, replicas: 1", "Valkey": "replicas: 1"}[kind]

		It("keep a pause through the applies of a manifest that is silent on it, for a "+kind, func(ctx SpecContext) {
			d.apply(ctx, kind, "db", spec, "--server-side", "--field-manager", "gitops")
			Expect(d.run("pause db")).To(And(succeedSaying(object+" paused"), HaveField("Stderr", Not(ContainSubstring("manifest")))))
			Expect(d.run("pause db")).To(succeedSaying("already paused"))
			Expect(d.field(ctx, object, ownedPath)).To(MatchJSON(`{"f:spec": {"f:paused": {}}}`))
			d.apply(ctx, kind, "db", spec, "--server-side", "--field-manager", "gitops")
			Expect(d.run("status db")).To(succeedSaying("Paused: nothing is changed or repaired"))
			Expect(d.run("restart db")).To(failSaying(1, "is paused"))
			Expect(d.run("failover db")).To(failSaying(1, "is paused"))
			Expect(d.field(ctx, object, restartPath)).To(BeEmpty())

			Expect(d.run("resume db")).To(succeedSaying(object + " resumed"))
			Expect(d.run("resume db")).To(succeedSaying("is not paused"))
			Expect(d.field(ctx, object, ownedPath)).To(BeEmpty())
		})
	}

	DescribeTable("get a warning where a manifest would undo the command", func(ctx SpecContext, mode, applier string) {
		d.apply(ctx, "Valkey", "db", "paused: false", mode)
		Expect(d.run("pause db")).To(failSaying(0, "the manifest of "+applier+" also sets paused, so its next apply can resume it"))
		Expect(d.run("resume db")).To(And(HaveField("Code", 0), HaveField("Stderr", Not(ContainSubstring("manifest")))))
		By("applying again, with no conflict left behind")
		d.apply(ctx, "Valkey", "db", "paused: true", mode)
		Expect(d.run("resume db")).To(failSaying(0, "can pause it again"))
	},
		Entry(nil, "--server-side=false", "kubectl apply"),
		Entry(nil, "--server-side=true", "kubectl"),
	)

	It("end a wait at its timeout, at a newer request, or with their deletion", func(ctx SpecContext) {
		d.apply(ctx, "Valkey", "db", "")
		Expect(d.run("restart db --wait --timeout 300ms")).To(failSaying(1, "not done after 300ms"))
		Expect(d.field(ctx, "vk/db", restartPath)).NotTo(BeEmpty())

		first := d.begin("restart db --wait")
		Eventually(first).Should(gbytes.Say("restart requested"))
		second := d.begin("restart db --wait")
		Expect(ended(first)).To(failSaying(1, "someone changed the annotation valkey.io/restart"))
		d.kubectl(ctx, "", "delete", "vk/db")
		Expect(ended(second)).To(failSaying(1, "valkey/db was deleted"))
	})

	It("are watched through a change, a deletion and a return", func(ctx SpecContext) {
		Expect(d.run("status db --watch")).To(failSaying(2, `called "db"`))
		d.apply(ctx, "Valkey", "db", "")
		watch := d.begin("status db --watch --interval 100ms -o json")
		Eventually(watch).Should(gbytes.Say(`"paused": false`))
		d.run("pause db")
		Eventually(watch).Should(gbytes.Say(`"paused": true`))
		d.kubectl(ctx, "", "delete", "vk/db")
		Eventually(watch.Err).Should(gbytes.Say("still trying"))
		d.apply(ctx, "Valkey", "db", "")
		Eventually(watch).Should(gbytes.Say(`"paused": false`))
		Expect(strings.Count(string(watch.Out.Contents()), `"kind"`)).To(Equal(3), "one frame for each change")
		Expect(strings.Count(string(watch.Err.Contents()), "still trying")).To(Equal(1))
	})
})

// complete returns what kubectl offers for the last word of a line.
func (d desk) complete(line string) []string {
	GinkgoHelper()
	verb, rest, _ := strings.Cut(line, " ")
	offered := []string{}
	for choice := range strings.Lines(ended(d.start(append([]string{"__complete", "valkey", verb, "--namespace=" + d.namespace}, strings.Split(rest, " ")...)...)).Stdout) {
		if !strings.HasPrefix(choice, ":") {
			offered = append(offered, strings.Fields(choice)[0])
		}
	}
	return offered
}

var _ = Describe("version", func() {
	It("names the operator where it can be found, and succeeds where not", func(ctx SpecContext) {
		d := newDesk(ctx)
		Eventually(d.run).WithArguments("version").Should(And(failSaying(0, "has no Deployment of it"), HaveField("Stdout", "kubectl valkey version "+stampedVersion+"\n")))

		d.kubectl(ctx, "", "create", "deployment", "op", "--image", "example.com:5000/valkey-operator:v1.2.3")
		d.kubectl(ctx, "", "label", "deployment", "op", "app.kubernetes.io/name=valkey-operator", "app.kubernetes.io/version=v1.2.0")
		DeferCleanup(func(ctx SpecContext) { d.kubectl(ctx, "", "delete", "deployment", "op") })
		Eventually(desk{server: server}.run).WithArguments("version").Should(succeedSaying("operator version v1.2.3 (" + d.namespace + "/op"))
		Expect(d.run("version --client").Stdout).NotTo(ContainSubstring("operator"))
		Eventually(d.run).WithArguments("version --as nobody").Should(failSaying(0, "forbidden"))

		d.kubectl(ctx, "", "set", "image", "deployment/op", "*=example.com:5000/valkey-operator@sha256:"+strings.Repeat("0", 64))
		d.grant(ctx, "local", "list", "deployments")
		Eventually(d.run).WithArguments("version --as local").Should(succeedSaying("operator version v1.2.0"))
	})
})
