//go:build e2e

package takeover_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/e2e/testbed"
	"valkey.io/valkey-operator/test/fixtures/upstream"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/ledger"
)

// subject is one installation of upstream's, called db, in a namespace of its own.
type subject struct {
	upstream.Install
	// label selects the subject, and begins its namespace's name.
	label string
	short bool
	tls   bool
	// promoted makes node 1 the primary of the last shard.
	promoted bool
	// hostPathMode puts the data in folders of root's with this mode, on a type of volume that ignores fsGroup.
	hostPathMode string
	// prepare runs before the install.
	prepare func(*subject)

	client, operator testbed.Login
	passwords        map[string][]byte
	history          *history
	ledger           *ledger.Ledger
}

func (s *subject) labels() Labels {
	if s.short {
		return Label(s.label, "short")
	}
	return Label(s.label)
}

func podsIn(namespace string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := api.List(ctx, &pods, client.InNamespace(namespace))
	return pods.Items, err
}

func (s *subject) pods() []corev1.Pod {
	GinkgoHelper()
	return must(podsIn(s.Namespace))
}

// pod is a node's pod; zero if it has none.
func (s *subject) pod(node string) corev1.Pod {
	GinkgoHelper()
	for _, pod := range s.pods() {
		if nodeOf(&pod) == node {
			return pod
		}
	}
	return corev1.Pod{}
}

func (s *subject) kubectl(args ...string) string {
	GinkgoHelper()
	return kubectl(append([]string{"-n", s.Namespace}, args...)...)
}

func (s *subject) patch(spec string) {
	GinkgoHelper()
	// The operator, and so its webhook, may be on its way back.
	Eventually(func() (string, error) {
		return testbed.Command("", "kubectl", "-n", s.Namespace, "patch", "valkeycluster", s.Name, "--type", "merge", "-p", `{"spec": `+spec+`}`)
	}).Should(ContainSubstring("patched"))
}

func (s *subject) systemPasswords() map[string][]byte {
	GinkgoHelper()
	return must(clientset.CoreV1().Secrets(s.Namespace).Get(ctx, "internal-db-system-passwords", metav1.GetOptions{})).Data
}

// create stores upstream's objects.
func (s *subject) create() {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: s.label + "-", Labels: map[string]string{suiteLabel: ""}}}
	Expect(api.Create(ctx, namespace)).To(Succeed())
	s.Namespace, s.Name = namespace.Name, "db"
	if !s.Bare() {
		// On a busy machine upstream's two seconds start elections, which lose writes before any takeover.
		s.Config["cluster-node-timeout"] = "15000"
	}
	if s.tls {
		s.TLS = must(loopback.NewCertificate(s.Host(), func(leaf *x509.Certificate) { leaf.DNSNames = append(leaf.DNSNames, "*."+s.Host()) }))
		s.client.TLS = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: s.Host()}
		Expect(s.client.TLS.RootCAs.AppendCertsFromPEM([]byte(s.TLS["ca.crt"]))).To(BeTrue())
	}
	if s.V09 {
		s.client.TLS.Certificates = []tls.Certificate{must(tls.X509KeyPair([]byte(s.TLS["tls.crt"]), []byte(s.TLS["tls.key"])))}
	}
	if password, ok := s.Passwords["app"]; ok {
		s.client.Username, s.client.Password = "app", password
	}
	if s.hostPathMode != "" {
		s.offerHostPaths()
	}
	Expect(s.Create(ctx, api)).To(Succeed())
	if s.prepare != nil {
		s.prepare(s)
	}
}

func (s *subject) size() int { return max(1, s.Shards*(1+s.Replicas)) }

func (s *subject) offerHostPaths() {
	GinkgoHelper()
	s.Volume.Class = s.Namespace
	for i := range s.size() {
		name := fmt.Sprintf("%s-%d", s.Namespace, i)
		must(testbed.OnNode("node1", "mkdir", "-m", s.hostPathMode, "/var/lib/"+name))
		create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s, labels: {%[2]s: ""}},
  spec: {storageClassName: %[3]s, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/%[1]s},
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node1]}]}]}}}}`,
			name, suiteLabel, s.Volume.Class))
	}
}

// join forms the cluster as upstream's operator would, with no more than its rights.
func (s *subject) join() {
	GinkgoHelper()
	s.operator = s.client
	if !s.Bare() {
		s.passwords = s.systemPasswords()
		s.operator = testbed.Login{Username: "_operator", Password: string(s.passwords["_operator"]), TLS: s.client.TLS}
	}
	var pods []corev1.Pod
	Eventually(func(g Gomega) {
		pods = s.pods()
		g.Expect(len(pods)).To(Equal(s.size())) //nolint:ginkgolinter // the pods would drown the report
		for _, pod := range pods {
			g.Expect(pod.Status.PodIP).NotTo(BeEmpty(), pod.Name)
			g.Expect(s.operator.Ask(pod, "PING")).To(Equal("PONG"), pod.Name)
		}
	}).Should(Succeed())
	if s.Bare() {
		return
	}
	Expect(s.operator.Ask(pods[0], "ACL", "SETUSER", "other")).Error().To(MatchError(ContainSubstring("NOPERM")))
	for shard := range s.Shards {
		primary := s.pod(s.NodeName(shard, 0))
		first, last := shard*topology.SlotCount/s.Shards, (shard+1)*topology.SlotCount/s.Shards-1
		must(s.operator.Ask(primary, "CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(shard+1)))
		must(s.operator.Ask(primary, "CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(first), strconv.Itoa(last)))
	}
	for i, host := range pods {
		for _, guest := range pods[:i] {
			must(s.operator.Ask(host, "CLUSTER", "MEET", guest.Status.PodIP, "6379"))
		}
	}
	for shard := range s.Shards {
		id := must(s.operator.View(s.pod(s.NodeName(shard, 0)))).Myself().ID
		for index := 1; index <= s.Replicas; index++ {
			Eventually(s.operator.Ask).WithArguments(s.pod(s.NodeName(shard, index)), "CLUSTER", "REPLICATE", id).Should(Equal("OK"))
		}
	}
}

// run waits until the cluster is whole, and starts its clients and its history.
func (s *subject) run() {
	GinkgoHelper()
	options := ledger.Options{
		Seeds: []string{s.Host() + ":6379"}, Username: s.client.Username, Password: s.client.Password, TLS: s.client.TLS,
		Preload: topology.SlotCount, Writers: 2, Interval: 40 * time.Millisecond, MaxDuration: time.Hour,
	}
	if s.Bare() {
		options.Seeds, options.Plain = nil, true
		options.Discover = func(context.Context) (addresses []string, err error) {
			pods, err := podsIn(s.Namespace)
			for _, pod := range slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Status.PodIP == "" }) {
				addresses = append(addresses, pod.Status.PodIP+":6379")
			}
			return addresses, err
		}
	} else {
		s.awaitServers()
	}
	if s.promoted {
		s.promote(s.NodeName(s.Shards-1, 1))
	}
	s.ledger = must(ledger.Start(ctx, options))
	DeferCleanup(s.ledger.Stop)
	s.history = record(s.Namespace, "valkey-db", s.pods())
}

func (s *subject) awaitServers() {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		pods := s.pods()
		for _, pod := range pods {
			g.Expect(ready(&pod)).To(BeTrue(), "%s is ready", pod.Name)
		}
		s.operator.VerifyServers(g, pods, s.Shards, s.Replicas)
	}).Should(Succeed())
}

func (s *subject) isPrimary(node string) bool {
	info, _ := s.operator.Ask(s.pod(node), "INFO", "replication") // a silent server is no primary
	return strings.Contains(info, "role:master")
}

func (s *subject) promote(node string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		if !s.isPrimary(node) {
			g.Expect(s.operator.Ask(s.pod(node), "CLUSTER", "FAILOVER")).To(Equal("OK"))
		}
		g.Eventually(s.isPrimary).WithArguments(node).WithTimeout(6 * time.Second).Should(BeTrue())
	}).Should(Succeed())
	s.awaitServers()
}

// diagnose prints what explains a failure.
func (s *subject) diagnose() {
	for _, args := range [][]string{
		{"get", "valkeyclusters", "-o", "jsonpath={.items[*].status}"},
		{"get", "valkeynodes,pods,pvc", "-o", "wide"},
		{"get", "events", "--field-selector", "type=Warning"},
		{"logs", "-l", "app.kubernetes.io/component=valkey-node", "-c", "server", "--prefix", "--tail", "25"},
	} {
		out, _ := testbed.Command("", "kubectl", append([]string{"-n", s.Namespace}, args...)...)
		GinkgoWriter.Println(out)
	}
	out, _ := testbed.Command("", "kubectl", "-n", operatorNS, "logs", "-l", operatorLabel, "--tail", "2000")
	for line := range strings.Lines(out) {
		if strings.Contains(line, s.Namespace) {
			GinkgoWriter.Print(line)
		}
	}
}
