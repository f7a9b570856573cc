package metrics_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/certmanager"
	"valkey.io/valkey-operator/webhooks"
)

// expectRise runs work, and waits for exactly these increases on the replica that serves the webhooks.
func expectRise(work func(), want map[string]float64) {
	GinkgoHelper()
	before := front.scrape()
	work()
	Eventually(func(g Gomega) {
		now := front.scrape()
		for selector, rise := range want {
			selector = "valkey_operator_" + selector
			g.Expect(now.sum(selector)-before.sum(selector)).To(Equal(rise), selector)
		}
	}).Should(Succeed())
}

func post(path, body string) {
	GinkgoHelper()
	response, err := (&http.Client{Transport: transport}).Post("https://"+front.webhookAddress+path, "application/json", strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())
}

func endpointSpecs() {
	It("serves only a caller that has the reader role", func(ctx SpecContext) {
		for token, want := range map[string]int{"": http.StatusUnauthorized, newToken(ctx, "nobody"): http.StatusForbidden, readerToken: http.StatusOK} {
			status, body, err := get(leader.metricsURL, token)
			Expect(err).NotTo(HaveOccurred())
			Expect(status).To(Equal(want))
			Expect(strings.Contains(body, "valkey_operator_")).To(Equal(want == http.StatusOK))
		}
	})
}

func admissionSpecs() {
	DescribeTable("counts and times each request on the replica that served it", func(ctx SpecContext, kind, good, bad string) {
		hook := `webhook="/validate-` + strings.ToLower(kind) + `"`
		// The nodes of an earlier spec could still draw writes, which would be counted too.
		Eventually(func() string { return kubectl(ctx, "get", "valkeynodes", "-A", "-o", "name") }).Should(BeEmpty())
		expectRise(func() {
			for range 3 {
				Expect(server.Client.Create(ctx, manifest(kind, "default", good), client.DryRunAll)).To(Succeed())
			}
			Expect(server.Client.Create(ctx, manifest(kind, "default", bad), client.DryRunAll)).To(MatchError(ContainSubstring("denied the request")))
		}, map[string]float64{
			`admission_requests_total{operation="create", result="allowed", ` + hook + `}`: 3,
			`admission_requests_total{operation="create", result="refused", ` + hook + `}`: 1,
			`admission_requests_total`:                               4,
			`admission_duration_seconds_count{` + hook + `}`:         4,
			`admission_refusals_total{rule="InvalidDirectiveValue"}`: 1,
		})
		Expect(front.value(`valkey_operator_admission_duration_seconds_sum{` + hook + `}`)).To(BeNumerically(">", 0))
		Expect(front.scrape().find(`valkey_operator_admission_duration_seconds_bucket{le=~"0.0075|0.01|0.015", ` + hook + `}`)).To(HaveLen(3))
		Expect(leader.value("valkey_operator_admission_requests_total")).To(BeZero())
	},
		Entry(nil, v1alpha2.KindValkeyCluster, "{shards: 1}", "{shards: 1, config: {maxmemory: 1Gi}}"),
		Entry(nil, v1alpha2.KindValkey, "{}", "{config: {maxmemory: 1Gi}}"),
		Entry(nil, v1alpha2.KindValkeyNode, "{}", "{config: {maxmemory: 1Gi}}"),
	)

	It("tells an update from a create", func(ctx SpecContext) {
		cluster := create(ctx, v1alpha2.KindValkeyCluster, newNamespace(ctx), "{shards: 1, paused: true}")
		expectRise(func() { cluster.patch(ctx, "spec: {shards: 2}") }, map[string]float64{
			`admission_requests_total{webhook="/validate-valkeycluster", operation="update", result="allowed"}`: 1,
		})
	})

	It("counts what it cannot read as an error, and makes no label of it", func() {
		expectRise(func() {
			post(webhooks.PathValidateCluster, "not JSON")
			post(webhooks.PathValidateCluster, `{"request": {"operation": "CREATE", "object": {"apiVersion": "v1", "kind": "Pod"}}}`)
			post(webhooks.PathValidateCluster, `{"request": {"operation": "WHATEVER"}}`)
		}, map[string]float64{
			`admission_requests_total{operation="other", result="error"}`:  1,
			`admission_requests_total{operation="create", result="error"}`: 1,
			`admission_requests_total{result="refused"}`:                   0,
		})
		Expect(front.scrape().find(`valkey_operator_admission_requests_total{operation!~"create|update|other"}`)).To(BeEmpty())
	})
}

func conversionSpecs() {
	It("counts and times a read in the old version, on the replica that served it", func(ctx SpecContext) {
		cluster := create(ctx, v1alpha2.KindValkeyCluster, newNamespace(ctx), "{shards: 1, paused: true}")
		before := front.scrape()
		kubectl(ctx, "get", "-n", cluster.GetNamespace(), "valkeyclusters.v1alpha1.valkey.io", "db")
		Eventually(func(g Gomega) {
			now := front.scrape()
			// No exact rise: the API server also converts for its own cache.
			for _, name := range []string{`objects_total{to_version="v1alpha1"}`, `requests_total{result="converted"}`, "duration_seconds_sum"} {
				g.Expect(now.sum("valkey_operator_conversion_"+name)).To(BeNumerically(">", before.sum("valkey_operator_conversion_"+name)), name)
			}
			g.Expect(now.sum("valkey_operator_conversion_duration_seconds_count")).To(Equal(now.sum("valkey_operator_conversion_requests_total")))
		}).Should(Succeed())
		Expect(leader.value("valkey_operator_conversion_requests_total")).To(BeZero())
	})

	It("counts each object of a list", func() {
		const old = `{"apiVersion": "valkey.io/v1alpha1", "kind": "ValkeyNode", "spec": {}}`
		expectRise(func() {
			post(webhooks.PathConvert, `{"request": {"desiredAPIVersion": "valkey.io/v1alpha2", "objects": [`+old+`, `+old+`]}}`)
		}, map[string]float64{`conversion_objects_total{to_version="v1alpha2"}`: 2, `conversion_requests_total{result="error"}`: 0})
	})

	It("counts what it cannot convert as an error, and makes no label of it", func() {
		expectRise(func() {
			post(webhooks.PathConvert, "not JSON")
			post(webhooks.PathConvert, `{"request": {"desiredAPIVersion": "valkey.io/v9", "objects": [{"apiVersion": "valkey.io/v1alpha2", "kind": "ValkeyNode"}]}}`)
		}, map[string]float64{`conversion_requests_total{result="error"}`: 2})
		Expect(front.scrape().find("valkey_operator_conversion_objects_total")).To(HaveLen(2))
	})
}

func certificateSpecs() {
	const (
		expiry    = "valkey_operator_webhook_certificate_expiration_timestamp_seconds"
		notBefore = "valkey_operator_webhook_certificate_not_before_timestamp_seconds"
	)
	matchHandshake := func(r *replica) {
		GinkgoHelper()
		Eventually(func(g Gomega) {
			connection, err := tls.Dial("tcp", r.webhookAddress, transport.TLSClientConfig)
			g.Expect(err).NotTo(HaveOccurred())
			defer connection.Close()
			leaf := connection.ConnectionState().PeerCertificates[0]
			g.Expect(r.value(expiry)).To(BeEquivalentTo(leaf.NotAfter.Unix()))
			g.Expect(r.value(notBefore)).To(BeEquivalentTo(leaf.NotBefore.Unix()))
		}).Should(Succeed())
	}

	It("describe a self-managed certificate", func() { matchHandshake(leader) })

	It("follow files through a renewal, and not those of the metrics server", func() {
		webhookDir, metricsDir, now := GinkgoT().TempDir(), GinkgoT().TempDir(), time.Now()
		writeCertificate(webhookDir, now.Add(10*time.Minute))
		writeCertificate(metricsDir, now.Add(20*time.Minute))
		r := startReplica("--webhook-cert-path="+webhookDir, "--metrics-cert-path="+metricsDir)
		matchHandshake(r)
		writeCertificate(webhookDir, now.Add(30*time.Minute))
		Eventually(r.value).WithArguments(expiry).Should(BeEquivalentTo(now.Add(30 * time.Minute).Unix()))
	})

	It("are 0 until cert-manager has issued one", func(ctx SpecContext) {
		crds, err := certmanager.CRDDirectory(ctx)
		Expect(err).NotTo(HaveOccurred())
		_, err = envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{Paths: []string{crds}, MaxTime: time.Minute})
		Expect(err).NotTo(HaveOccurred())
		r := startReplica("--webhook-cert-mode=cert-manager", "--webhook-service-name=issued")
		Expect(r.value(expiry)).To(BeZero())

		running, stop := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func() { ended <- certmanager.Run(running, server.Kubeconfig) }()
		defer func() { stop(); <-ended }()
		matchHandshake(r)
	})
}
