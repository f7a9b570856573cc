//go:build e2e

package operations_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/ledger"
)

func importStatus(name string) v1alpha2.ValkeyImportStatus {
	GinkgoHelper()
	var found v1alpha2.ValkeyImport
	Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, &found)).To(Succeed())
	return found.Status
}

// expectOpen checks that nothing of an import is left.
func (c *cluster) expectOpen() {
	GinkgoHelper()
	Eventually(func() string { return kubectl("get", "deployments,secrets", "-o", "name") }).ShouldNot(ContainSubstring("importer"))
	c.awaitReady()
	Expect(c.summary().Conditions).NotTo(ContainElement(HaveField("Type", v1alpha2.ConditionImporting)))
	for _, pod := range c.pods() {
		Expect(c.Ask(pod, "KEYS", "valkey-operator*")).To(BeElementOf("", "[]"))
		Expect(c.admin().Ask(pod, "CONFIG", "GET", "import-mode")).To(ContainSubstring("no"))
		Eventually(c.admin().Ask).WithArguments(pod, "ACL", "USERS").ShouldNot(ContainSubstring("_importer"))
	}
}

// cutOver measures from the source's last acknowledged write to the target's first.
func (c *cluster) cutOver(writeSource func() error, cutOver func()) {
	GinkgoHelper()
	target := c.primary(0)
	gap := make(chan time.Duration, 1)
	go func() {
		last := time.Now()
		for ; writeSource() == nil; time.Sleep(5 * time.Millisecond) {
			last = time.Now()
		}
		for ; time.Since(last) < time.Minute; time.Sleep(5 * time.Millisecond) {
			if _, err := c.Ask(target, "SET", "{b}first", "1"); err == nil {
				break
			}
		}
		gap <- time.Since(last)
	}()
	cutOver()
	took := <-gap
	figure("the cut-over stopped writes for %.2f s", took.Seconds())
	Expect(took).To(BeNumerically("<", time.Minute))
}

func (c *cluster) expectAllOf(writes *ledger.Ledger) {
	GinkgoHelper()
	found, err := writes.ReadRecovered(ctx, ledger.Options{Seeds: []string{c.address()}, Plain: c.plain, Username: c.Username, Password: c.Password, TLS: c.TLS}, time.Now().Add(time.Hour))
	Expect(err).NotTo(HaveOccurred())
	figure("%d of %d acknowledged writes lost", len(found.Before.Lost), found.Before.Acknowledged)
	Expect(len(found.Before.Lost)).To(BeZero()) //nolint:ginkgolinter // thousands of keys would drown the report
}

var _ = Describe("An import", Label("import"), func() {
	It("moves a Valkey with TLS into a cluster, with no restart and no lost write", Label("short"), func() {
		cli := plugin()
		apply(issuers)
		source := declareInstance("old", "replicas: 1, config: {min-replicas-to-write: 0}, networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}, "+
			"users: [{name: mover, preset: Admin, passwordSecret: {generate: true}, connectionSecret: {name: mover}}]")
		target := declare("c", "shards: 2, replicas: 1"+withAdmin)
		source.trust("valkey-old-tls")
		source.awaitReady()
		target.awaitReady()
		servers, b := target.processes(), source.write()
		Expect(cli("import", "c", "--from", secretValue("mover", "host")+":6379", "--credentials-secret", "mover", "--ca-secret", "mover")).To(MatchRegexp(`Following: .*\(\d+ keys`))
		Expect(target.Ask(target.primary(0), "SET", "{b}early", "1")).Error().To(MatchError(ContainSubstring("NOPERM")))
		Expect(target.condition(v1alpha2.ConditionImporting)).To(ContainSubstring("ValkeyImport c"))
		Expect(target.summary().State).To(Equal(v1alpha2.StateReady))

		source.switchTo("old-1")
		Expect(cli("import", "c")).To(ContainSubstring("Following"))
		primary := source.primary()
		write := func() error { _, err := source.Ask(primary, "INCR", "probe"); return err }
		target.cutOver(write, func() {
			Expect(cli("import", "c", "--cut-over")).To(ContainSubstring("CONFIG SET min-replicas-to-write 0"))
		})
		target.expectAllOf(b.Ledger)
		target.expectOpen()
		Expect(target.processes()).To(Equal(servers))
		source.patch("config: {timeout: 900}")
		source.awaitReady()
		Expect(write()).To(MatchError(ContainSubstring("NOREPLICAS")))
		Expect(kubectl("get", "valkeyimport", "c", "-o", "jsonpath={.metadata.finalizers}")).To(BeEmpty())
	})

	It("moves a Redis into a Valkey that rolls, while the importer and the operator are killed", Label("instance"), func() {
		old, err := loopback.StartServer(loopback.ServerOptions{Program: "redis-server-8.8.0", IP: hostIP, Config: "save \"\"\nrepl-backlog-size 64mb"})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(old.Stop)
		writes, err := ledger.Start(ctx, ledger.Options{Seeds: []string{hostIP + ":6379"}, Plain: true, Preload: 16384})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(writes.Stop)
		declareImport := func(name string) {
			apply(fmt.Sprintf("{apiVersion: valkey.io/v1alpha2, kind: ValkeyImport, metadata: {name: %s}, spec: {target: {kind: Valkey, name: v}, source: {address: '%s:6379'}}}", name, hostIP))
		}
		inSync := func(name string) { kubectl("wait", "--for=condition=InSync", "valkeyimport/"+name, "--timeout=90s") }

		By("waiting for its target, and leaving that a whole copy when it is deleted")
		declareImport("trial")
		Eventually(importStatus).WithArguments("trial").Should(HaveField("Reason", "TargetMissing"))
		target := declareInstance("v", "replicas: 1, persistence: {size: 1Gi}"+withAdmin)
		inSync("trial")
		kubectl("delete", "valkeyimport", "trial")
		target.expectOpen()

		By("never closing a target that has data")
		declareImport("refused")
		Eventually(importStatus).WithArguments("refused").Should(And(HaveField("State", v1alpha2.ImportFailed), HaveField("Reason", "TargetNotEmpty"), HaveField("StartTime", BeNil())))
		must(target.admin().Ask(target.primary(), "FLUSHALL"))
		must(target.admin().Ask(target.primary(), "FUNCTION", "FLUSH"))

		declareImport("move")
		inSync("move")
		copies := func() (map[string]string, error) { return loopback.Fields(old.Socket, "INFO", "stats") }
		Expect(copies()).To(HaveKeyWithValue("sync_full", "2"))
		before := target.processes()
		target.restart()
		target.killPodOf(render.RoleImporter)
		killOperator()
		Eventually(target.processes).ShouldNot(ContainElement(BeElementOf(before)))
		Eventually(target.summary).Should(HaveField("State", v1alpha2.StateReady))
		Expect(target.Ask(target.primary(), "SET", "early", "1")).Error().To(MatchError(ContainSubstring("NOPERM")))
		inSync("move")
		target.cutOver(func() error { _, err := loopback.Ask(old.Socket, "INCR", "probe"); return err }, func() {
			kubectl("patch", "valkeyimport", "move", "--type=merge", "-p", `{"spec": {"cutOver": true}}`)
			kubectl("wait", "--for=condition=Complete", "valkeyimport/move", "--timeout=60s")
		})
		Expect(copies()).To(HaveKeyWithValue("sync_full", "2"))
		Expect(target.Ask(target.primary(), "GET", "probe")).To(Equal(must(loopback.Ask(old.Socket, "GET", "probe"))))
		target.expectAllOf(writes)
		target.expectOpen()
		Expect(importStatus("refused").State).To(Equal(v1alpha2.ImportFailed))
	})
})
