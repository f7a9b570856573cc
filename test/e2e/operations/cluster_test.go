//go:build e2e

package operations_test

import (
	"fmt"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/e2e/testbed"
	"valkey.io/valkey-operator/test/ledger"
)

// withAdmin ends a spec that needs commands which the default user may not run.
const withAdmin = ", users: [" + testbed.AdminUser + "]"

// cluster is a ValkeyCluster under test, with the way in that an application would use.
type cluster struct {
	name string
	// plain is true where it stands for a Valkey's servers.
	plain bool
	// shrinksTo is the number of shards that must hold all the data, where that is fewer than there are at first.
	shrinksTo int
	filled    bool
	testbed.Login
}

// declare applies a cluster, given the inside of its spec in YAML's flow style. The exporter is off unless named.
func declare(name, spec string) *cluster {
	GinkgoHelper()
	c := &cluster{name: name}
	c.apply(spec)
	return c
}

func (c *cluster) object() v1alpha2.NodeSet {
	if c.plain {
		return &v1alpha2.Valkey{ObjectMeta: metav1.ObjectMeta{Name: c.name}}
	}
	return &v1alpha2.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Name: c.name}}
}

func (c *cluster) summary() v1alpha2.Summary {
	GinkgoHelper()
	object := c.object()
	Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: c.name}, object)).To(Succeed())
	return object.Summary()
}

func (c *cluster) apply(spec string) {
	GinkgoHelper()
	if !strings.Contains(spec, "exporter") {
		spec += ", exporter: {enabled: false}"
	}
	if full && !strings.Contains(spec, "resources") {
		spec += fullLimit
	}
	apply(fmt.Sprintf("apiVersion: valkey.io/v1alpha2\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", c.object().KindName(), c.name, spec))
}

func form(spec string) *cluster {
	GinkgoHelper()
	c := declare("c", spec)
	c.awaitReady()
	return c
}

// forBothKinds declares the specs for a cluster of one shard, and again for a Valkey. Only the Valkey's get the label short.
func forBothKinds(subject string, specs func(form func(spec string) *cluster, short Labels)) bool {
	Describe(subject+", in a cluster,", func() {
		specs(func(spec string) *cluster { return form("shards: 1, " + spec) }, nil)
	})
	return Describe(subject+", in a Valkey,", Label("instance"), func() {
		specs(func(spec string) *cluster { return formInstance(spec).cluster }, Label("short"))
	})
}

func (c *cluster) tryPatch(spec string) error {
	GinkgoHelper()
	patch, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	Expect(err).NotTo(HaveOccurred())
	_, err = tryKubectl("", "patch", c.object().KindName(), c.name, "--type", "merge", "-p", string(patch))
	return err
}

func (c *cluster) patch(spec string) {
	GinkgoHelper()
	Expect(c.tryPatch(spec)).To(Succeed())
}

func (c *cluster) get() *v1alpha2.ValkeyCluster {
	GinkgoHelper()
	object := &v1alpha2.ValkeyCluster{}
	Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: c.name}, object)).To(Succeed())
	return object
}

func (c *cluster) status() v1alpha2.ValkeyClusterStatus { return c.get().Status }

func (c *cluster) pods() []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(api.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{render.SetLabel(c.object()): c.name})).To(Succeed())
	return pods.Items
}

// processes identify every running server process, so that any restart shows.
func (c *cluster) processes() []string {
	var ids []string
	for _, pod := range c.pods() {
		ids = append(ids, serverContainerID(pod))
	}
	return ids
}

func serverContainerID(pod corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == "server" {
			return strings.TrimPrefix(status.ContainerID, "containerd://")
		}
	}
	return ""
}

func (c *cluster) shardPods(shard int) []corev1.Pod {
	var pods []corev1.Pod
	for _, pod := range c.pods() {
		if pod.Labels[v1alpha2.LabelShardIndex] == fmt.Sprint(shard) || c.plain {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (c *cluster) primary(shard int) corev1.Pod {
	GinkgoHelper()
	for _, pod := range c.shardPods(shard) {
		if strings.Contains(must(c.Ask(pod, "INFO", "replication")), "role:master") {
			return pod
		}
	}
	Fail(fmt.Sprintf("shard %d has no primary", shard))
	return corev1.Pod{}
}

// logIn takes the default user's password from the connection Secret, unless the spec has chosen a login.
func (c *cluster) logIn() {
	GinkgoHelper()
	if c.Username == "" && c.Password == "" {
		c.Username, c.Password = secretValue(c.name+"-connection", "username"), secretValue(c.name+"-connection", "password")
	}
}

// admin is the way in of the user that withAdmin declares.
func (c *cluster) admin() testbed.Login {
	GinkgoHelper()
	return testbed.Login{Username: "admin", Password: secretValue(c.name+"-users", "admin"), TLS: c.TLS}
}

// awaitReady waits until the status says Ready and the servers themselves bear that out.
func (c *cluster) awaitReady() {
	GinkgoHelper()
	c.logIn()
	if c.plain {
		Eventually(instance{c}.verifyReady).Should(Succeed())
		awaitRoute(c.address())
		return
	}
	Eventually(func(g Gomega) {
		object := c.get()
		g.Expect(object.Status.ObservedGeneration).To(Equal(object.Generation))
		g.Expect(object.Status.State).To(Equal(v1alpha2.StateReady), "%s: %s", object.Status.Reason, object.Status.Message)
		g.Expect(meta.IsStatusConditionTrue(object.Status.Conditions, v1alpha2.ConditionReady)).To(BeTrue())
		g.Expect(object.Status.ReadyShards).To(Equal(object.Spec.Shards))
		c.VerifyServers(g, c.pods(), int(object.Spec.Shards), int(ptr.Deref(object.Spec.Replicas, 0)))
	}).Should(Succeed())
}

// awaitRoute waits for kube-proxy, which follows a Service's endpoints up to a second late.
// A connection that is begun while it writes its rules hangs for good, so each try is short.
func awaitRoute(address string) {
	GinkgoHelper()
	Eventually(func() error {
		conn, err := (&net.Dialer{Timeout: 250 * time.Millisecond}).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}).WithPolling(50 * time.Millisecond).Should(Succeed())
}

// awaitReason waits for a status that names this cause.
func (c *cluster) awaitReason(reason, inMessage string) {
	GinkgoHelper()
	Eventually(c.summary).Should(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(inMessage))))
}

// awaitRolled waits until none of these processes is left, and then for Ready.
func (c *cluster) awaitRolled(before []string) {
	GinkgoHelper()
	Eventually(c.processes).WithTimeout(5 * time.Minute).ShouldNot(ContainElement(BeElementOf(before)))
	c.awaitReady()
}

func addressOf(service string) string {
	return fmt.Sprintf("%s.%s.svc.cluster.local:6379", service, namespace)
}

// address is where a client that writes connects.
func (c *cluster) address() string {
	if c.plain {
		return addressOf(render.PrimaryServiceName(c.name))
	}
	return addressOf(render.ObjectName(c.name))
}

// condition is the message of a condition that is True, or else empty.
func (c *cluster) condition(kind string) string {
	GinkgoHelper()
	if conditions := c.summary().Conditions; meta.IsStatusConditionTrue(conditions, kind) {
		return meta.FindStatusCondition(conditions, kind).Message
	}
	return ""
}

// book is a running ledger.
type book struct {
	*ledger.Ledger
	cluster *cluster
	began   time.Time
}

// write loads a key into every slot, and keeps four clients writing until the spec settles the book.
// Under FULL=1 the first call also fills the servers.
func (c *cluster) write() *book {
	GinkgoHelper()
	options := ledger.Options{Seeds: []string{c.address()}, Plain: c.plain, Preload: topology.SlotCount, Username: c.Username, Password: c.Password, TLS: c.TLS}
	if full && !c.filled {
		options.Ballast, c.filled = c.ballast, true
	}
	running, err := ledger.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(running.Stop)
	return &book{Ledger: running, cluster: c, began: time.Now()}
}

// writeAWhile goes on until some live writes are too old to pass for the tail of a fault that follows.
func (c *cluster) writeAWhile() *book {
	GinkgoHelper()
	b := c.write()
	Eventually(b.Acknowledged).Should(BeNumerically(">", b.Acknowledged()+500))
	b.began = time.Now()
	return b
}

func (b *book) settle() ledger.Report {
	GinkgoHelper()
	took, sofar := time.Since(b.began), b.Acknowledged()
	Eventually(b.Acknowledged).Should(BeNumerically(">", sofar+40), "clients write again")
	report, err := b.Finish(ctx)
	Expect(err).NotTo(HaveOccurred())
	figure("done in %.1f s; %s", took.Seconds(), report)
	return report
}

func (b *book) expectNothingLost() {
	GinkgoHelper()
	Expect(len(b.settle().Lost)).To(BeZero(), "acknowledged writes lost") //nolint:ginkgolinter // thousands of keys would drown the report
	Expect(b.cluster.summary().Losses).To(BeEmpty())
}

// expectOnlyTailLost allows the loss of writes that were acknowledged around a fault, and of no others.
func (b *book) expectOnlyTailLost(from, until time.Time) {
	GinkgoHelper()
	for _, loss := range b.settle().Lost {
		Expect(loss.Preloaded).To(BeFalse(), "a key from long before the fault is gone")
		Expect(loss.AcknowledgedAt).To(And(BeTemporally(">", from.Add(-time.Second)), BeTemporally("<", until)))
	}
	Expect(b.cluster.summary().Losses).To(BeEmpty())
}
