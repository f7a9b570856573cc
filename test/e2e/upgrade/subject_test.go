//go:build e2e

package upgrade_test

import (
	"bufio"
	"fmt"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/e2e/testbed"
	"valkey.io/valkey-operator/test/ledger"
)

// subject is an object that the earlier operator made. It has volumes, and declares no users and no config.
type subject struct {
	name string
	// shards is 0 for a Valkey.
	shards, replicas int
	// books are all the ledgers so far. The last one is running.
	books []*ledger.Ledger
}

func (s *subject) empty() v1alpha2.NodeSet {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: s.name}
	if s.shards == 0 {
		return &v1alpha2.Valkey{ObjectMeta: meta}
	}
	return &v1alpha2.ValkeyCluster{ObjectMeta: meta}
}

func (s *subject) get() v1alpha2.NodeSet {
	GinkgoHelper()
	object := s.empty()
	Expect(api.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}

func (s *subject) create() {
	GinkgoHelper()
	spec := fmt.Sprintf("replicas: %d, persistence: {size: 1Gi}, resources: {limits: {memory: 256Mi}}", s.replicas)
	if s.shards > 0 {
		spec += fmt.Sprintf(", shards: %d", s.shards)
	}
	manifest := fmt.Sprintf("{apiVersion: valkey.io/v1alpha2, kind: %s, metadata: {name: %s}, spec: {%s}}", s.empty().KindName(), s.name, spec)
	must(testbed.Command(manifest, "kubectl", "-n", namespace, "create", "-f", "-"))
}

func (s *subject) annotate(change string) {
	GinkgoHelper()
	kubectl("annotate", s.empty().KindName(), s.name, change)
}

func (s *subject) pods() []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(api.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{render.SetLabel(s.empty()): s.name})).To(Succeed())
	return pods.Items
}

// containers identify every running container, so that any restart shows.
func (s *subject) containers() (ids []string) {
	for _, pod := range s.pods() {
		for _, status := range pod.Status.ContainerStatuses {
			ids = append(ids, fmt.Sprint(pod.Name, " ", status.ContainerID))
		}
	}
	return ids
}

// verifyReady wants the status to say Ready, and the servers to bear that out to a client with no password.
func (s *subject) verifyReady(g Gomega) {
	summary, pods := s.get().Summary(), s.pods()
	g.Expect(summary.State).To(Equal(v1alpha2.StateReady), "%s: %s: %s", s.name, summary.Reason, summary.Message)
	g.Expect(len(pods)).To(Equal(max(1, s.shards)*(1+s.replicas)), "pods of %s", s.name) //nolint:ginkgolinter // the pods would drown the report
	for _, pod := range pods {
		g.Expect(podstate.Ready(&pod)).To(BeTrue(), "%s is ready", pod.Name)
		g.Expect(testbed.Login{}.Ask(pod, "INFO", "replication")).To(MatchRegexp("role:master|master_link_status:up"), pod.Name)
	}
	if s.shards > 0 {
		testbed.Login{}.VerifyServers(g, pods, s.shards, s.replicas)
	}
}

// write starts another ledger, whose clients have no password.
func (s *subject) write(preload int, timeout time.Duration) {
	GinkgoHelper()
	service := render.ObjectName(s.name)
	if s.shards == 0 {
		service = render.PrimaryServiceName(s.name)
	}
	book := must(ledger.Start(ctx, ledger.Options{
		Seeds: []string{fmt.Sprintf("%s.%s.svc.cluster.local:6379", service, namespace)}, Plain: s.shards == 0,
		Preload: preload, Writers: 2, Interval: 40 * time.Millisecond, WriteTimeout: timeout,
	}))
	s.books = append(s.books, book)
}

// writePatiently has clients wait out a busy machine, so that each failed write is a refusal or a broken connection.
func (s *subject) writePatiently() {
	GinkgoHelper()
	preload := 0
	if len(s.books) == 0 {
		preload = topology.SlotCount
	}
	s.write(preload, 30*time.Second)
}

// settle stops the running ledger, reads back all that was ever written, and returns the running one's report.
func (s *subject) settle() (last ledger.Report) {
	GinkgoHelper()
	running := s.books[len(s.books)-1]
	Eventually(running.Acknowledged).Should(BeNumerically(">", running.Acknowledged()+20), "clients of %s write", s.name)
	for _, book := range s.books {
		last = must(book.Finish(ctx))
		Expect(len(last.Lost)).To(BeZero(), "%s: %s", s.name, last) //nolint:ginkgolinter // thousands of keys would drown the report
	}
	AddReportEntry("measured", fmt.Sprintf("%s: %s", s.name, last))
	Expect(s.get().Summary().Losses).To(BeEmpty())
	return last
}

func (s *subject) expectNoWriteFailed() {
	GinkgoHelper()
	Expect(s.settle().SampleFailure).NotTo(HaveOccurred(), s.name)
}

// hold opens a connection that never dials again, and returns a PING over it.
func hold(pod corev1.Pod) (ping func() (string, error)) {
	GinkgoHelper()
	conn := must(net.DialTimeout("tcp", pod.Status.PodIP+":6379", time.Minute))
	DeferCleanup(conn.Close)
	answers := bufio.NewReader(conn)
	return func() (string, error) {
		if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
			return "", err
		}
		if _, err := conn.Write([]byte("PING\r\n")); err != nil {
			return "", err
		}
		return answers.ReadString('\n')
	}
}
