//go:build e2e

package operations_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/ledger"
	"valkey.io/valkey-operator/test/objectstore"
)

// hostIP is where localkube's pods reach the process of these specs.
const hostIP = "10.200.0.1"

// startStore returns the value of a spec's storage.
func startStore() (store *objectstore.Server, storage string) {
	GinkgoHelper()
	store, err := objectstore.Start(ctx, hostIP)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(store.Stop)
	kubectl("create", "secret", "generic", "s3", "--from-literal=AWS_ACCESS_KEY_ID="+objectstore.AccessKeyID, "--from-literal=AWS_SECRET_ACCESS_KEY="+objectstore.SecretKey)
	return store, fmt.Sprintf("{s3: {bucket: %s, prefix: %s, endpoint: %q, credentialsSecret: {name: s3}}}", objectstore.Bucket, namespace, store.Endpoint)
}

func (c *cluster) windows() []v1alpha2.RecoveryWindow {
	if status := c.summary().Backup; status != nil {
		return status.Windows
	}
	return nil
}

// awaitArchived returns the last second before a time that can be recovered, once the archive has passed that time.
func (c *cluster) awaitArchived(before time.Time) (second time.Time) {
	GinkgoHelper()
	Eventually(c.windows).Should(ContainElement(HaveField("End.Time", BeTemporally(">=", before))))
	for _, window := range c.windows() {
		if window.Start.Time.Before(before) {
			if second = before.Truncate(time.Second); window.End.Time.Before(second) {
				second = window.End.Time
			}
		}
	}
	return second
}

// killPodOf kills the process of a set's archiver or recovery, as soon as that runs.
func (c *cluster) killPodOf(role render.BackupRole) {
	GinkgoHelper()
	var pods corev1.PodList
	Eventually(func(g Gomega) {
		g.Expect(api.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels(role.Meta(c.object()).Labels))).To(Succeed())
		g.Expect(pods.Items).To(ConsistOf(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Running", Not(BeNil()))))))
	}).Should(Succeed())
	signalContainer(pods.Items[0].Spec.NodeName, pods.Items[0].Status.ContainerStatuses[0].ContainerID, "SIGKILL")
}

func (c *cluster) flush() {
	GinkgoHelper()
	for shard := range strings.Count(must(c.Ask(c.pods()[0], "CLUSTER", "NODES")), "master") {
		must(c.Ask(c.primary(shard), "FLUSHALL"))
	}
}

// expectAsOf checks a recovered object. The archiver asks the primaries as a second begins, so a write of the next instant can come first.
func (b *book) expectAsOf(recovered *cluster, second time.Time) {
	GinkgoHelper()
	recovered.awaitReady()
	found, err := b.ReadRecovered(ctx, ledger.Options{
		Seeds: []string{recovered.address()}, Plain: recovered.plain, Username: recovered.Username, Password: recovered.Password, TLS: recovered.TLS,
	}, second)
	Expect(err).NotTo(HaveOccurred())
	figure("%s: %d of %d earlier writes lost; of %d later ones these came along: %v; %s",
		recovered.name, len(found.Before.Lost), found.Before.Acknowledged, found.After, found.Extra, recovered.condition(v1alpha2.ConditionRecovered))
	Expect(len(found.Before.Lost)).To(BeZero()) //nolint:ginkgolinter // thousands of keys would drown the report
	Expect(found.After).To(BeNumerically(">", 100))
	Expect(found.Extra).NotTo(ContainElement(BeNumerically(">", time.Second/2)))
}

var _ = Describe("Backups", Label("backup"), func() {
	DescribeTable("recover a cluster that has rolled, failed over and grown to the second before a flush, in two other shapes", func(faults bool) {
		store, storage := startStore()
		source := form("shards: 2, replicas: 1, backup: {continuous: true, storage: " + storage + "}" + withAdmin)
		b := source.write()
		source.awaitArchived(time.Now())
		during := func(fault func()) {
			if faults {
				fault()
			}
		}

		before := source.processes()
		source.restart()
		during(func() { source.killPodOf(render.RoleArchiver) })
		source.awaitRolled(before)
		during(store.Kill)
		kubectl("delete", "pod", source.primary(0).Name)
		source.awaitReady()
		source.patch("shards: 3")
		during(func() {
			killOperator()
			Expect(store.Restart(ctx)).To(Succeed())
		})
		source.awaitReady()
		// The new shard's base must be there, and the flush must have later writes to bring along.
		source.awaitArchived(time.Now())
		flushed := time.Now()
		source.flush()
		second := source.awaitArchived(flushed)
		b.Stop()
		figure("flushed at %s; windows: %v", flushed.UTC().Format(time.StampMilli), source.windows())
		Expect(second).To(BeTemporally("~", flushed, 3*time.Second))
		kubectl("delete", "valkeycluster", "c", "--cascade=foreground")

		bootstrap := fmt.Sprintf("bootstrap: {recovery: {source: c, targetTime: %q, storage: %s}}", second.Format(time.RFC3339), storage)
		wide, plain := declare("wide", "shards: 4, "+bootstrap), declareInstance("plain", "replicas: 1, "+bootstrap).cluster
		during(func() {
			Eventually(wide.summary).WithPolling(20 * time.Millisecond).Should(HaveField("Reason", "Recovering"))
			wide.killPodOf(render.RoleRecovery)
			store.Kill()
			killOperator()
			Expect(store.Restart(ctx)).To(Succeed())
		})
		b.expectAsOf(wide, second)
		b.expectAsOf(plain, second)
	},
		Entry("with no fault", false),
		Entry("with the archiver, the recovery, the operator and the store each killed", true),
	)

	It("serve a Valkey with TLS and volumes from its schedule to a recovery that never runs twice", Label("instance", "short"), func() {
		cli := plugin()
		store, storage := startStore()
		apply(issuers)
		const secure = "persistence: {size: 1Gi}, networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}, "
		source := declareInstance("v", "replicas: 1, "+secure+`backup: {continuous: true, schedule: "0 3 1 1 *", retention: 1d, storage: `+storage+"}")
		source.trust("valkey-v-tls")
		source.awaitReady()
		servers, b := source.processes(), source.write()
		Eventually(func() string { return kubectl("get", "valkeybackups", "-l", v1alpha2.LabelScheduled) }).Should(MatchRegexp(`v-\d{8}-\d{4} +v +Complete +100 +\d+[KM]i `))
		Expect(cli("backup", "v", "--name", "now")).To(ContainSubstring("valkeybackup/now complete"))
		source.switchTo("v-1")
		second := source.awaitArchived(time.Now())
		b.expectNothingLost()
		Expect(source.processes()).To(Equal(servers))
		Expect(cli("backups", "v")).To(MatchRegexp(`(?s)\nnow +Complete.*ANY SECOND FROM`))
		Expect(kubectl("get", "pods", "-l", v1alpha2.LabelInstance, "-o", "yaml")).NotTo(ContainSubstring("secretName: s3"))

		By("admitting no client while the recovery cannot go on")
		kubectl("patch", "secret", "s3", "-p", `{"stringData": {"AWS_SECRET_ACCESS_KEY": "wrong"}}`)
		_, err := cli("restore", "v", "copy", "--time", second.Format(time.RFC3339))
		Expect(err).To(MatchError(ContainSubstring("StoreRefused")))
		recovered := instance{&cluster{name: "copy", plain: true}}
		recovered.trust("valkey-copy-tls")
		recovered.logIn()
		Expect(recovered.Ask(recovered.pods()[0], "PING")).Error().To(MatchError(ContainSubstring("WRONGPASS")))
		kubectl("patch", "secret", "s3", "-p", `{"stringData": {"AWS_SECRET_ACCESS_KEY": "`+objectstore.SecretKey+`"}}`)
		kubectl("delete", "pod", "-l", render.LabelComponent+"="+render.RoleRecovery.Component()) // or the kubelet takes a minute to notice
		b.expectAsOf(recovered.cluster, second)

		By("re-creating the object over its volumes, with the source and the store gone")
		must(recovered.Ask(recovered.primary(), "SET", "live", "1"))
		kubectl("delete", "valkeys", "--all", "--cascade=foreground")
		Expect(store.Keys(ctx, namespace+"/v/")).To(ContainElement(HaveSuffix("-now/manifest.json")))
		Expect(cli("restore", "v", "again", "--backup", "now", "--dry-run")).To(And(ContainSubstring("Z-now"), ContainSubstring("source: v/")))
		store.Kill()
		recovered.apply("replicas: 1, " + secure + "bootstrap: {recovery: {source: v, storage: " + storage + "}}")
		recovered.awaitReady()
		Expect(recovered.Ask(recovered.primary(), "GET", "live")).To(Equal("1"))
		Expect(recovered.condition(v1alpha2.ConditionRecovered)).To(ContainSubstring("already hold data"))
		Eventually(func() string { return kubectl("get", "deployments", "-o", "name") }).Should(BeEmpty())
	})
})
