//go:build e2e

package operations_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/test/e2e/testbed"
)

// cliView is what scripts see of kubectl valkey status -o json.
type cliView struct {
	Shards []struct {
		Primary string
		Nodes   []struct {
			Name, Role, Pod, KubernetesNode           string
			Zone                                      *string
			LagBytes, UsedMemoryBytes, MaxMemoryBytes *int64
		}
	}
	Unknown []struct {
		Why   string
		Nodes []string
	}
}

// dropInPod drops the packets that an iptables rule matches, in one pod's network namespace.
func dropInPod(pod corev1.Pod, rule string) (heal func()) {
	GinkgoHelper()
	change := func(verb string) {
		Expect(onNode(pod.Spec.NodeName, "sh", "-c", fmt.Sprintf(
			`for ns in /run/netns/*; do if nsenter --net=$ns ip -o addr | grep -qF " %s/"; then nsenter --net=$ns iptables %s %s -j DROP && echo done; fi; done`,
			pod.Status.PodIP, verb, rule))).To(Equal("done"))
	}
	change("-A")
	return func() { change("-D") }
}

func buildPlugin() (program string) {
	GinkgoHelper()
	program = filepath.Join(GinkgoT().TempDir(), "kubectl-valkey")
	must(testbed.Command("", "go", "build", "-buildvcs=false", "-o", program, "valkey.io/valkey-operator/cmd/kubectl-valkey"))
	return program
}

// plugin runs kubectl-valkey in the spec's namespace.
func plugin() func(args ...string) (string, error) {
	program := buildPlugin()
	return func(args ...string) (string, error) {
		return testbed.Command("", program, append(args, "-n", namespace)...)
	}
}

// These specs cover what needs the API server's pod proxy, which reaches no loopback address.
var _ = Describe("kubectl valkey", Ordered, ContinueOnFailure, Label("cli"), func() {
	var program string
	BeforeAll(func() {
		program = buildPlugin()
	})
	run := func(args ...string) string {
		GinkgoHelper()
		out := must(testbed.Command("", program, append(args, "-n", namespace)...))
		GinkgoWriter.Printf("$ kubectl valkey %s\n%s\n", strings.Join(args, " "), out)
		return out
	}
	view := func() (v cliView) {
		GinkgoHelper()
		Expect(json.Unmarshal([]byte(must(testbed.Command("", program, "status", "c", "-o", "json", "-n", namespace))), &v)).To(Succeed())
		return v
	}
	podOf := func(node string) (pod corev1.Pod) {
		GinkgoHelper()
		Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: "valkey-" + node + "-0"}, &pod)).To(Succeed())
		return pod
	}

	DescribeTable("shows the servers' own figures, and fails over to the replica that keeps up", func(kind, shards, prefix string) {
		apply(fmt.Sprintf("apiVersion: valkey.io/v1alpha2\nkind: %s\nmetadata: {name: c}\nspec: {%sreplicas: 2, config: {maxmemory: 64mb}, exporter: {enabled: false}}\n", kind, shards))
		DeferCleanup(kubectl, "delete", kind, "c", "--wait=false", "--ignore-not-found")
		kubectl("wait", kind+"/c", "--for", "condition=Ready", "--timeout", "3m")
		server := &cluster{name: "c"}
		server.logIn()
		primary, slow, quick := prefix+"0", prefix+"1", prefix+"2"

		var whole cliView
		Eventually(func() cliView {
			whole = view()
			return whole
		}).Should(HaveField("Unknown", BeEmpty()))
		run("status", "c")
		nodes := whole.Shards[0].Nodes
		Expect(nodes).To(HaveExactElements(HaveField("Role", "primary"), HaveField("Role", "replica"), HaveField("Role", "replica")))
		for _, node := range nodes {
			pod := podOf(node.Name)
			used, err := strconv.Atoi(regexp.MustCompile(`used_memory:(\d+)`).FindStringSubmatch(must(server.Ask(pod, "INFO", "memory")))[1])
			Expect(err).NotTo(HaveOccurred())
			Expect(node.UsedMemoryBytes).To(HaveValue(BeNumerically("~", used, used/2)))
			Expect(node.MaxMemoryBytes).To(HaveValue(BeEquivalentTo(64 << 20)))
			Expect(node.KubernetesNode).To(Equal(pod.Spec.NodeName))
			Expect(node.Zone).To(HaveValue(Equal(kubectl("get", "node", pod.Spec.NodeName, "-o", `jsonpath={.metadata.labels.topology\.kubernetes\.io/zone}`))))
		}

		By("keeping the primary's stream from one replica")
		const written = 100_000
		heal := dropInPod(podOf(primary), "OUTPUT -p tcp --sport 6379 -d "+podOf(slow).Status.PodIP)
		must(server.Ask(podOf(primary), "SET", "key", strings.Repeat("x", written)))
		Eventually(func() any { return view().Shards[0].Nodes }).Should(HaveExactElements(
			HaveField("LagBytes", BeNil()),
			HaveField("LagBytes", HaveValue(BeNumerically("~", written+500, 500))),
			HaveField("LagBytes", HaveValue(BeZero())),
		))
		run("status", "c")
		Expect(run("failover", "c", "--wait=false")).To(HavePrefix("asked that " + quick))
		heal()
		Eventually(server.Ask).WithArguments(podOf(quick), "INFO", "replication").Should(ContainSubstring("role:master"))

		By("failing back, and restarting")
		kubectl("wait", kind+"/c", "--for", "condition=Ready", "--timeout", "3m")
		Expect(run("failover", "c", "--to", primary)).To(ContainSubstring(primary + " is now the primary"))
		Expect(server.Ask(podOf(primary), "INFO", "replication")).To(ContainSubstring("role:master"))
		before := podOf(primary).UID
		Expect(run("restart", "c", "--wait", "--timeout", "4m")).To(HaveSuffix("restarted"))
		Expect(podOf(primary).UID).NotTo(Equal(before))
		Expect(server.Ask(podOf(view().Shards[0].Primary), "STRLEN", "key")).To(Equal(strconv.Itoa(written)))
	},
		Entry("for a cluster", "ValkeyCluster", "shards: 1, ", "c-0-"),
		Entry("for a Valkey", "Valkey", "", "c-"),
	)

	DescribeTable("opens a shell that is logged in, under TLS and with the default user off", func(plain bool, spec string) {
		apply(issuers)
		apply(`{apiVersion: v1, kind: Secret, metadata: {name: admin}, stringData: {admin: "it's $HOME \n"}}`)
		c := &cluster{name: "c", plain: plain}
		c.apply(spec + `, networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}, clientAuth: {mode: Required}}}, users: [{name: default, enabled: false},
			{name: app, preset: ReadWrite, passwordSecret: {generate: true}, connectionSecret: {name: app}}, {name: admin, preset: Admin, passwordSecret: {name: admin}}]`)
		DeferCleanup(kubectl, "delete", c.object().KindName(), "c", "--wait=false", "--ignore-not-found")
		kubectl("wait", c.object().KindName()+"/c", "--for", "condition=Ready", "--timeout", "3m")
		cli := func(stdin string, args ...string) (string, error) {
			return testbed.Command(stdin, program, append([]string{"cli", "c", "-n", namespace}, args...)...)
		}
		Expect(cli("", "--", "ACL", "WHOAMI")).To(Equal("app"))
		Expect(cli("SET a 1\nSET b 2\nGET a\n")).To(MatchRegexp(`(?s)OK.*OK.*\b1$`))
		Expect(cli("", "--", "FLUSHALL")).Error().To(MatchError(And(ContainSubstring("exit status 1"), ContainSubstring("NOPERM"))))
		Expect(cli("", "--login", "admin", "--", "CONFIG", "GET", "tls-port")).To(HaveSuffix("6379"))
		Expect(cli("", "--login", "default")).Error().To(MatchError(ContainSubstring("choose from: app, admin")))
		Expect(kubectl("exec", c.pods()[0].Name, "--", "ls", "/run/valkey")).NotTo(ContainSubstring("cli-"))

		By("typing at a terminal")
		typed := must(testbed.Command("", "sh", "-c", `(sleep 3; printf 'ACL WHOAMI\r'; sleep 2; printf 'exit\r'; sleep 1) | timeout 30 script -qec "stty rows 24 cols 80; $0 cli c -n $1" /dev/null`, program, namespace))
		Expect(typed).To(And(ContainSubstring("127.0.0.1:6379>"), ContainSubstring(`"app"`), Not(ContainSubstring(bindingOf("app")["password"]))))

		Expect(run("connect", "c")).To(And(ContainSubstring(bindingOf("app")["host"]+":6379"), ContainSubstring("{name: app, key: uri}"), Not(ContainSubstring("c-connection"))))
	},
		Entry("for a cluster", false, "shards: 2"),
		Entry("for a Valkey", true, "replicas: 1"),
	)

	It("shows the rest when an agent cannot be reached, and finds the operator's version", func() {
		Expect(run("version")).To(ContainSubstring("(" + operatorNS + "/"))
		c := form("shards: 1, replicas: 1")
		dropInPod(podOf("c-0-1"), "INPUT -p tcp --dport 6380")
		Eventually(func(g Gomega) {
			v := view()
			g.Expect(v.Unknown).To(HaveExactElements(And(HaveField("Why", HavePrefix("no answer in 2s")), HaveField("Nodes", ConsistOf("c-0-1")))))
			g.Expect(v.Shards[0].Nodes).To(HaveExactElements(HaveField("UsedMemoryBytes", Not(BeNil())), HaveField("UsedMemoryBytes", BeNil())))
		}).Should(Succeed())
		run("status", c.name)
	})
})
