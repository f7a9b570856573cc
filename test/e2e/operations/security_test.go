//go:build e2e

package operations_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const issuers = `
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: root}, spec: {selfSigned: {}}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: ca}
spec: {isCA: true, commonName: ca, secretName: ca, issuerRef: {name: root}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: ca}, spec: {ca: {secretName: ca}}}
`

func secretValue(name, key string) string {
	GinkgoHelper()
	secret := &corev1.Secret{}
	Eventually(func(g Gomega) {
		g.Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, secret)).To(Succeed())
		g.Expect(secret.Data).To(HaveKey(key))
	}).Should(Succeed())
	return string(secret.Data[key])
}

func (c *cluster) trust(secret string) {
	GinkgoHelper()
	roots := x509.NewCertPool()
	Expect(roots.AppendCertsFromPEM([]byte(secretValue(secret, "ca.crt")))).To(BeTrue())
	c.TLS = &tls.Config{RootCAs: roots, ServerName: fmt.Sprintf("valkey-%s.%s.svc.cluster.local", c.name, namespace)}
}

// serials are those of the certificates that the servers show in a new handshake.
func (c *cluster) serials() ([]string, error) {
	var serials []string
	for _, pod := range c.pods() {
		conn, err := tls.Dial("tcp", pod.Status.PodIP+":6379", c.TLS)
		if err != nil {
			return nil, err
		}
		serials = append(serials, conn.ConnectionState().PeerCertificates[0].SerialNumber.String())
		_ = conn.Close()
	}
	return serials, nil
}

func scrape(pod corev1.Pod) (string, error) {
	response, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{}}).Get("http://" + pod.Status.PodIP + ":9121/metrics")
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

var _ = Describe("Security", func() {
	It("is closed by default, and open where the spec says so", Label("short"), func() {
		c := form("shards: 1, replicas: 1")
		for _, pod := range c.pods() {
			Expect(testbed.Login{}.Ask(pod, "DBSIZE")).Error().To(MatchError(ContainSubstring("NOAUTH")))
			Expect(c.Ask(pod, "CONFIG", "GET", "port")).Error().To(MatchError(ContainSubstring("NOPERM")))
			Expect(kubectl("exec", pod.Name, "--", "valkey-cli", "DBSIZE")).To(Equal("0"))
		}
		c.patch(`users: [{name: default, nopass: true, permissions: "~* &* +@all"}]`)
		c.awaitReady()
		for _, pod := range c.pods() {
			Expect(testbed.Login{}.Ask(pod, "CONFIG", "GET", "port")).To(Equal("map[port:6379]"))
		}
	})

	It("gets a certificate from cert-manager, loads its renewal live, and scales and fails over under TLS", func() {
		apply(issuers)
		c := declare("c", "shards: 2, replicas: 1, exporter: {enabled: true}, networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}")
		c.trust("valkey-c-tls")
		c.awaitReady()
		_, err := testbed.Login{Username: c.Username, Password: c.Password}.Ask(c.primary(0), "PING")
		Expect(err).To(HaveOccurred(), "plaintext is closed")
		Expect(scrape(c.primary(0))).To(ContainSubstring("\nredis_up 1\n"))

		b, before := c.write(), c.processes()
		old, err := c.serials()
		Expect(err).NotTo(HaveOccurred())
		renewed := time.Now()
		kubectl("delete", "secret", "valkey-c-tls")
		Eventually(c.serials).ShouldNot(ContainElement(old[0]))
		figure("renewal served everywhere after %.1f s", time.Since(renewed).Seconds())
		c.awaitReady()
		Expect(kubectl("get", "valkeynodes", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="CertificateLoaded")].status}`)).To(Equal("True True True True"))
		Expect(c.processes()).To(Equal(before))

		c.patch("shards: 3")
		c.awaitReady()
		primary := c.primary(0)
		kubectl("delete", "pod", primary.Name, "--wait=false")
		c.awaitRolled([]string{serverContainerID(primary)})
		b.expectNothingLost()
	})

	It("keeps the old name on the certificate while a change of clusterDomain rolls", func() {
		apply(issuers)
		c := declare("c", "shards: 1, replicas: 1, networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}")
		c.trust("valkey-c-tls")
		c.awaitReady()
		names := func() string { return kubectl("get", "certificate", "valkey-c", "-o", "jsonpath={.spec.dnsNames}") }
		before := c.processes()
		c.patch("networking: {clusterDomain: example.test}")
		Eventually(names).Should(And(ContainSubstring("svc.example.test"), ContainSubstring("svc.cluster.local")))
		c.TLS.ServerName = "valkey-c." + namespace + ".svc.example.test"
		c.awaitRolled(before)
		Eventually(names).ShouldNot(ContainSubstring("svc.cluster.local"))
	})

	It("waits for a certificate in a Secret, and names one that does not fit", func() {
		apply(issuers)
		c := declare("c", "shards: 1, replicas: 1, networking: {tls: {certificates: {server: {secretName: mine}}}}")
		c.awaitReason(v1alpha2.ReasonSecretMissing, "mine does not exist")
		certificate := `{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: mine},
  spec: {secretName: mine, issuerRef: {name: ca}, dnsNames: [%s], usages: [server auth, client auth]}}`
		apply(fmt.Sprintf(certificate, "other.example"))
		c.awaitReason(v1alpha2.ReasonSecretMissing, "other.example")
		apply(fmt.Sprintf(certificate, "valkey-c."+namespace+".svc.cluster.local"))
		c.trust("mine")
		c.awaitReady()
	})

	It("rotates a password and locks no client out", func() {
		user := "users: [{name: default, enabled: false}, {name: app, passwordSecret: {generate: true, keys: [%s]}, keys: {readWrite: ['*']}, commands: {allow: ['@all']}}]"
		c := declare("c", "shards: 3, replicas: 1, "+fmt.Sprintf(user, "old"))
		c.Username, c.Password = "app", secretValue("c-users", "old")
		c.awaitReady()
		b, before, stale := c.write(), c.processes(), *c

		c.patch(fmt.Sprintf(user, "old, new"))
		c.awaitReady()
		c.Password = secretValue("c-users", "new")
		b.SetCredentials(c.Username, c.Password)
		c.patch(fmt.Sprintf(user, "new"))
		c.awaitReady()
		for _, pod := range c.pods() {
			Expect(stale.Ask(pod, "PING")).Error().To(MatchError(ContainSubstring("WRONGPASS")))
		}
		report := b.settle()
		Expect(report.Lost).To(BeEmpty())
		if report.SampleFailure != nil {
			Expect(report.SampleFailure.Error()).NotTo(MatchRegexp("WRONGPASS|NOAUTH|NOPERM"))
		}
		Expect(c.processes()).To(Equal(before))
		logs := kubectl("-n", operatorNS, "logs", "-l", operatorLabel, "--tail", "-1") + kubectl("logs", "-l", "valkey.io/cluster", "--tail", "-1")
		for _, password := range []string{c.Password, stale.Password, secretValue("internal-c-system-passwords", "_replication")} {
			Expect(logs + kubectl("get", "valkeyclusters,valkeynodes,pods,configmaps,events", "-o", "yaml")).NotTo(ContainSubstring(password))
		}
	})

	It("lets the real exporter scrape with no right that it lacks", func() {
		c := form("shards: 1, replicas: 1, exporter: {enabled: true}" + withAdmin)
		for _, pod := range c.pods() {
			Eventually(scrape).WithArguments(pod).Should(And(
				ContainSubstring("\nredis_up 1\n"), ContainSubstring("\nredis_cluster_slots_ok 16384\n"), ContainSubstring("redis_memory_used_bytes")))
			Expect(c.admin().Ask(pod, "ACL", "LOG")).NotTo(ContainSubstring("_exporter"))
		}
	})
})
