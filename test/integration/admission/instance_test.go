package admission_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks"
)

// admitNewCluster asks webhooks of its own, which read the real API server as config says.
func admitNewCluster(ctx context.Context, config *rest.Config) *admissionv1.AdmissionResponse {
	GinkgoHelper()
	reader, err := client.New(config, client.Options{Scheme: server.Scheme})
	Expect(err).NotTo(HaveOccurred())
	hooks := webhook.NewServer(webhook.Options{})
	webhooks.Register(hooks, webhooks.Options{Reader: reader})
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, webhooks.PathValidateCluster, strings.NewReader(toJSON(fields(
		`{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {uid: "1", operation: CREATE, namespace: default,
		object: {apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: c}, spec: {shards: 1, replicas: 1}}}}`))))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	hooks.WebhookMux().ServeHTTP(recorder, request)
	var review admissionv1.AdmissionReview
	Expect(json.Unmarshal(recorder.Body.Bytes(), &review)).To(Succeed())
	return review.Response
}

// withoutValkeyCRD is the answer from before the suite installed that CRD.
var withoutValkeyCRD *admissionv1.AdmissionResponse

var _ = Describe("a name", func() {
	DescribeTable("of one kind is refused to the other, until its holder is gone", func(ctx SpecContext, holder, kind, version string) {
		namespace := newNamespace(ctx)
		create := func(namespace string) error {
			_, err := example{Kind: kind}.apply(ctx, namespace, version, nil)
			return err
		}
		Expect(example{Kind: holder}.apply(ctx, namespace, "v1alpha2", nil)).Error().NotTo(HaveOccurred())
		Expect(create(namespace)).To(refusedFor(`metadata.name: Invalid value: "c": a ` + holder + " in this namespace"))
		Expect(create(newNamespace(ctx))).To(Succeed())
		Expect(server.Kubectl(ctx, "", "delete", "-n", namespace, holder+"/c")).Error().NotTo(HaveOccurred())
		Expect(create(namespace)).To(Succeed())
	},
		EntryDescription("%s, then %s %s"),
		Entry(nil, "ValkeyCluster", "Valkey", "v1alpha2"),
		Entry(nil, "Valkey", "ValkeyCluster", "v1alpha2"),
		Entry(nil, "Valkey", "ValkeyCluster", "v1alpha1"),
	)

	It("that a stored pair shares holds up no update", func(ctx SpecContext) {
		for _, object := range []string{"vk/twin", "vkc/twin"} {
			Expect(patchStored(ctx, object, `spec: {replicas: 2}`)).To(HaveField("Stderr", BeEmpty()))
		}
	})

	It("is free where there is no Valkey CRD", func() {
		Expect(withoutValkeyCRD).To(And(HaveField("Allowed", true), HaveField("Warnings", BeEmpty())))
	})

	It("passes with a warning where the operator may not look", func(ctx SpecContext) {
		config := rest.CopyConfig(server.Config)
		config.Impersonate.UserName = "operator-of-another-namespace"
		Expect(admitNewCluster(ctx, config)).To(And(HaveField("Allowed", true), HaveField("Warnings", ConsistOf(ContainSubstring("not checked")))))
	})

	It("is not taken for free when the read fails", func(ctx SpecContext) {
		config := rest.CopyConfig(server.Config)
		config.Wrap(func(http.RoundTripper) http.RoundTripper {
			return roundTripper(func(*http.Request) (*http.Response, error) { return nil, context.DeadlineExceeded })
		})
		Expect(admitNewCluster(ctx, config)).To(And(HaveField("Allowed", false), HaveField("Result.Message", ContainSubstring("try again"))))
	})
})

var _ = Describe("a Valkey", func() {
	DescribeTable("is refused a cluster's older spellings, and does not lose them in silence", func(ctx SpecContext, flags ...string) {
		older := fields(`{affinity: {}, nodeSelector: {disk: ssd}, tolerations: [], priorityClassName: high, topologySpreadConstraints: []}`)
		homes := []string{"spec.networking.tls, with", "spec.networking.tls.certificates.server"}
		for name := range older {
			homes = append(homes, "spec.scheduling."+name)
		}
		older = merged(older, fields(`{tls: {certificate: {secretName: s}}, networking: {tls: {certificate: {secretName: s}, certificates: {server: {secretName: s}}}}}`))
		output := example{Kind: "Valkey", Spec: older, Want: "deny", Says: "has no such field"}.holds(ctx, "v1alpha2", flags...)
		for _, home := range homes {
			Expect(output.Stderr).To(ContainSubstring("write it as " + home))
		}
	}, func(flags ...string) string { return strings.Join(flags, " ") },
		Entry(nil, "--validate=false"), Entry(nil, "--validate=strict"), Entry(nil, "--server-side"),
	)

	It("with stored faults scales, takes a good failover request and no bad one, and can be deleted", func(ctx SpecContext) {
		Expect(server.Kubectl(ctx, "", "scale", "-n", "stored", "vk/old", "--replicas=2")).To(HaveField("Stderr",
			MatchRegexp(`^(Warning: spec\.(terminationGracePeriodSeconds|config).*already stored\)\n){2}$`)))
		_, err := patchStored(ctx, "vk/old", `spec: {terminationGracePeriodSeconds: 9}`)
		Expect(err).To(refusedFor("must be at least 15"))
		_, err = patchStored(ctx, "vk/old", `metadata: {annotations: {valkey.io/failover: old-3@a}}`)
		Expect(err).To(refusedFor("old-0 to old-2"))
		Expect(patchStored(ctx, "vk/old", `metadata: {annotations: {valkey.io/failover: old-2@a}}`)).Error().NotTo(HaveOccurred())

		By("leaving the request behind for a node that goes")
		Expect(server.Kubectl(ctx, "", "scale", "-n", "stored", "vk/old", "--replicas=1")).Error().NotTo(HaveOccurred())
		Expect(server.Kubectl(ctx, "", "delete", "-n", "stored", "vk/old", "--wait=false")).Error().NotTo(HaveOccurred())
		Expect(patchStored(ctx, "vk/old", `metadata: {finalizers: null}`)).Error().NotTo(HaveOccurred())
		Expect(server.Kubectl(ctx, "", "get", "-n", "stored", "vk/old", "--ignore-not-found")).To(HaveField("Stdout", BeEmpty()))
	})

	It("is audited, and its nodes only for their labels", func(ctx SpecContext) {
		conditions := func() ([]metav1.Condition, error) {
			var instance v1alpha2.Valkey
			err := server.Client.Get(ctx, client.ObjectKey{Namespace: "stored", Name: "reported"}, &instance)
			return instance.Status.Conditions, err
		}
		Eventually(conditions).Should(ConsistOf(warning("GracePeriodTooShort", 1)))
		Expect(eventsOf(ctx, "reported")).To(ConsistOf(HaveField("Reason", "GracePeriodTooShort"), HaveField("Reason", "OwnedDirective")))
		Eventually(func() ([]metav1.Condition, error) {
			var node v1alpha2.ValkeyNode
			err := server.Client.Get(ctx, client.ObjectKey{Namespace: "stored", Name: "reported-0"}, &node)
			return node.Status.Conditions, err
		}).Should(ConsistOf(And(warning("TopologyLabelMalformed", 1), HaveField("Message", Not(ContainSubstring("Grace"))))))

		Expect(patchStored(ctx, "vk/reported", `spec: {terminationGracePeriodSeconds: null, config: null}`)).Error().NotTo(HaveOccurred())
		Eventually(conditions).Should(BeEmpty())
	})
})
