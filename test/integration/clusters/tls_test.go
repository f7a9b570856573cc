package clusters_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	valkeygo "github.com/valkey-io/valkey-go"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func newCertificate(commonName string, names ...string) map[string]string {
	GinkgoHelper()
	files, err := loopback.NewCertificate("", func(leaf *x509.Certificate) { leaf.Subject.CommonName, leaf.DNSNames = commonName, names })
	Expect(err).NotTo(HaveOccurred())
	return files
}

// tlsClient trusts the authority of one certificate, and shows another, if it has one.
type tlsClient struct {
	serverName   string
	trusts, owns map[string]string
}

func (c tlsClient) ask(ctx context.Context, ip string, words ...string) (string, error) {
	config := &tls.Config{ServerName: c.serverName, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(c.trusts["ca.crt"]))
	if c.owns != nil {
		pair, err := tls.X509KeyPair([]byte(c.owns["tls.crt"]), []byte(c.owns["tls.key"]))
		Expect(err).NotTo(HaveOccurred())
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	conn, err := valkeygo.NewClient(valkeygo.ClientOption{
		InitAddress: []string{ip + ":6379"}, TLSConfig: config, ForceSingleClient: true, DisableCache: true, DisableRetry: true,
	})
	if conn != nil {
		defer conn.Close()
	}
	if err != nil {
		return "", err
	}
	return conn.Do(ctx, conn.B().Arbitrary(words[0]).Args(words[1:]...).Build()).ToString()
}

var _ = Describe("TLS", func() {
	DescribeTable("requires a client certificate of a listed authority, and logs in by it", func(ctx SpecContext, kind, shape string) {
		s := newSite(ctx)
		own, app, later := newCertificate("server", "db.example.com"), newCertificate("app"), newCertificate("app")
		s.putSecret(ctx, "tls", own)
		s.putSecret(ctx, "clients", map[string]string{"ca.crt": app["ca.crt"]})
		object := s.asWritten(kind, "db", `spec: {`+shape+`, exporter: {enabled: false}, users: [{name: app, resetpass: true, permissions: "~* +@all"}],
  networking: {tls: {certificates: {server: {secretName: tls}}, serverName: db.example.com,
    clientAuth: {mode: Required, certificateUser: CN, ca: [{secretName: clients}]}}}}`)
		s.launch(ctx, object)
		whoAmI := func(owns map[string]string) (string, error) {
			return tlsClient{"db.example.com", own, owns}.ask(ctx, s.ips(ctx)[0], "ACL", "WHOAMI")
		}
		Expect(whoAmI(app)).To(Equal("app"))
		Expect(whoAmI(nil)).Error().To(HaveOccurred())
		Expect(whoAmI(later)).Error().To(HaveOccurred())

		By("adding an authority from a ConfigMap, and keeping one whose Secret has gone, with no restart")
		pods := s.pods(ctx)
		Expect(server.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: s.named("more"), Data: map[string]string{"roots": later["ca.crt"]}})).To(Succeed())
		Expect(server.Client.Delete(ctx, &corev1.Secret{ObjectMeta: s.named("clients")})).To(Succeed())
		setCAs := func(list string) {
			Expect(server.Client.Patch(ctx, object, mergePatch(`spec: {networking: {tls: {clientAuth: {ca: `+list+`}}}}`))).To(Succeed())
		}
		setCAs(`[{secretName: clients}, {configMapName: more, key: roots}]`)
		Eventually(whoAmI).WithArguments(later).Should(Equal("app"))
		Expect(whoAmI(app)).To(Equal("app"))
		Eventually(conditionsOf).WithArguments(ctx, object).Should(ContainElement(HaveKeyWithValue("message", ContainSubstring("clientAuth.ca[0]"))))

		By("taking an authority away")
		setCAs(`[{configMapName: more, key: roots}]`)
		Eventually(func() error { _, err := whoAmI(app); return err }).Should(HaveOccurred())
		Expect(whoAmI(later)).To(Equal("app"))
		for _, pod := range pods {
			Expect(get[corev1.Pod](ctx, s, pod.Name).UID).To(Equal(pod.UID))
		}
	}, Entry("in a cluster", "ValkeyCluster", "shards: 1, replicas: 1"), Entry("in a Valkey", "Valkey", "replicas: 1"))

	It("announces the name that the certificate covers, and reports one that covers neither", func(ctx SpecContext) {
		s := newSite(ctx)
		service := fmt.Sprintf("valkey-db.%s.svc.cluster.local", s)
		own := newCertificate("server", service, "*."+service)
		s.putSecret(ctx, "tls", own)
		s.form(ctx, `{shards: 1, exporter: {enabled: false}, networking: {tls: {certificates: {server: {secretName: tls}}}, discovery: {preferredEndpointType: Hostname}}}`)
		announced := "valkey-db-0-0-0." + service
		Expect(tlsClient{serverName: announced, trusts: own}.ask(ctx, s.ips(ctx)[0], "CLUSTER", "NODES")).To(ContainSubstring("," + announced))
		Expect(s.pod(ctx, "db-0-0").Spec.Subdomain).To(Equal("valkey-db"))

		s.putSecret(ctx, "tls", newCertificate("server", service))
		Eventually(s.cluster).WithArguments(ctx).Should(HaveField("Status", And(
			HaveField("Reason", v1alpha2.ReasonNameNotCovered), mentioning(fmt.Sprintf("valkey-db-0-0.%s.svc.cluster.local", s)))))
	})
})
