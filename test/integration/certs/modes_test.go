package certs_test

import (
	"context"
	"os"
	"path/filepath"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/certs"
)

var _ = Describe("webhook TLS", func() {
	var in *installation
	BeforeEach(func(ctx context.Context) { in = install(ctx) })

	DescribeTable("repairs blanked bundles without waiting for a periodic check",
		func(ctx context.Context, newSource func(client.WithWatch, certs.Options) certs.Source) {
			in.opts.Interval = time.Hour
			in.start(newSource(api, in.opts))
			Eventually(ctx, in.request).Should(Succeed())
			Expect(in.editBundles(ctx, func(bundle *[]byte) { *bundle = nil })).To(Succeed())
			Eventually(ctx, in.caCounts).Should(Equal([]int{1, 1, 1}))
			Eventually(ctx, in.request).Should(Succeed())
		},
		Entry("self-managed", certs.NewSelfManaged),
		Entry("cert-manager", certs.NewCertManager),
	)

	Context("self-managed", func() {
		const secretName = "hooks-self-managed"
		startReplicas := func(count int) {
			for range count {
				in.start(certs.NewSelfManaged(api, in.opts))
			}
		}

		It("settles on one CA when replicas race, and then writes nothing", func(ctx context.Context) {
			startReplicas(4)
			in.agreed(nil)
			Eventually(ctx, in.request).Should(Succeed())
			Expect(in.caCounts(ctx)).To(Equal([]int{1, 1, 1}))
			Eventually(func() bool { return in.secret(ctx, secretName).Data["published-at"] != nil }).Should(BeTrue())
			version := func() string { return in.secret(ctx, secretName).ResourceVersion }
			Consistently(version, 3*in.opts.Interval, in.opts.Interval).Should(Equal(version()))
		})

		// A replica that wants longer lives finds the present ones due, with no waiting for a clock.
		It("renews the certificate, and then the CA, with no failed request", func(ctx context.Context) {
			startReplicas(2)
			first := in.agreed(nil)
			in.withoutFailure(ctx, func() {
				in.opts.Validity *= 10
				startReplicas(1)
				second := in.agreed(first)
				Expect(second.AuthorityKeyId).To(Equal(first.AuthorityKeyId))

				in.opts.CAValidity *= 10
				startReplicas(1)
				Expect(in.agreed(second).AuthorityKeyId).NotTo(Equal(first.AuthorityKeyId))
			})
			Expect(in.caCounts(ctx)).To(Equal([]int{2, 2, 2}))
		})

		It("replaces a deleted Secret with no failed request, and then distrusts its CA", func(ctx context.Context) {
			startReplicas(2)
			first := in.agreed(nil)
			in.withoutFailure(ctx, func() {
				Expect(api.Delete(ctx, in.secret(ctx, secretName))).To(Succeed())
				in.agreed(first)
				Eventually(ctx, in.caCounts).Should(Equal([]int{1, 1, 1}))
			})
		})

		It("leaves alone the objects of another installation", func(ctx context.Context) {
			in.opts.Service = "other"
			startReplicas(1)
			in.agreed(nil)
			Expect(in.caCounts(ctx)).To(Equal([]int{0, 0, 0}))
		})
	})

	Context("cert-manager", func() {
		// renew does what `cmctl renew` does, and waits for the result.
		renew := func(ctx context.Context, name string) {
			GinkgoHelper()
			certificate, key := &cmapi.Certificate{}, client.ObjectKey{Namespace: in.opts.Namespace, Name: name}
			Eventually(func(g Gomega) {
				g.Expect(api.Get(ctx, key, certificate)).To(Succeed())
				g.Expect(certificate.Status.Conditions).To(ConsistOf(HaveField("Status", cmmeta.ConditionTrue)))
				certificate.Status.Conditions = append(certificate.Status.Conditions, cmapi.CertificateCondition{
					Type: cmapi.CertificateConditionIssuing, Status: cmmeta.ConditionTrue, Reason: "ManuallyTriggered",
					LastTransitionTime: new(metav1.Now()),
				})
				g.Expect(api.Status().Update(ctx, certificate)).To(Succeed())
			}).Should(Succeed())
			revision := *certificate.Status.Revision
			Eventually(func(g Gomega) {
				g.Expect(api.Get(ctx, key, certificate)).To(Succeed())
				g.Expect(*certificate.Status.Revision).To(BeNumerically(">", revision))
			}).Should(Succeed())
		}

		It("follows renewals of the certificate and of the CA with no failed request", func(ctx context.Context) {
			in.start(certs.NewCertManager(api, in.opts))
			in.start(certs.NewCertManager(api, in.opts))
			first := in.agreed(nil)
			Expect(first.DNSNames).To(ConsistOf("hooks." + in.opts.Namespace + ".svc"))
			firstCA := in.secret(ctx, "hooks-cert").Data["ca.crt"]
			in.withoutFailure(ctx, func() {
				renew(ctx, "hooks-cert")
				second := in.agreed(first)
				renew(ctx, "hooks-ca")
				renew(ctx, "hooks-cert")
				in.agreed(second)
			})
			Expect(in.secret(ctx, "hooks-cert").Data["ca.crt"]).NotTo(Equal(firstCA))
		})
	})

	Context("given files", func() {
		var certFile, keyFile string
		BeforeEach(func() {
			dir := GinkgoT().TempDir()
			certFile, keyFile = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
		})

		It("keeps the old pair until both files are replaced, with no failed request", func(ctx context.Context) {
			var certPEM, keyPEM [2][]byte
			for i := range 2 {
				var err error
				certPEM[i], keyPEM[i], err = certutil.GenerateSelfSignedCertKey("hooks."+in.opts.Namespace+".svc", nil, nil)
				Expect(err).NotTo(HaveOccurred())
				Expect(in.editBundles(ctx, func(bundle *[]byte) { *bundle = append(*bundle, certPEM[i]...) })).To(Succeed())
			}
			Expect(os.WriteFile(certFile, certPEM[0], 0o600)).To(Succeed())
			Expect(os.WriteFile(keyFile, keyPEM[0], 0o600)).To(Succeed())
			source, err := certs.NewFiles(ctx, certFile, keyFile)
			Expect(err).NotTo(HaveOccurred())
			in.start(source)
			first := in.agreed(nil)
			in.withoutFailure(ctx, func() {
				Expect(os.WriteFile(certFile, certPEM[1], 0o600)).To(Succeed())
				Consistently(func() bool { return in.served()[0].Leaf.Equal(first) }, 1500*time.Millisecond).Should(BeTrue())
				Expect(os.WriteFile(keyFile, keyPEM[1], 0o600)).To(Succeed())
				in.agreed(first)
			})
		})

		It("names a file that is missing", func(ctx context.Context) {
			_, err := certs.NewFiles(ctx, certFile, keyFile)
			Expect(err).To(MatchError(ContainSubstring(certFile)))
		})
	})
})
