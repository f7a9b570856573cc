package clusters_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

var _ = It("perNodeServices gives each node an address, also in place of a headless Service, and takes it away", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, `{shards: 1, exporter: {enabled: false}, networking: {discovery: {preferredEndpointType: Hostname}}}`)
	runs := s.runs(ctx)
	service := func() (*corev1.Service, error) { return find[corev1.Service](ctx, s, "valkey-db-0-0") }
	Expect(service()).To(HaveField("Spec.ClusterIP", corev1.ClusterIPNone))
	s.settle(ctx, `{networking: {perNodeServices: {}}}`)
	Eventually(service).Should(HaveField("Spec.ClusterIP", MatchRegexp(`^\d`)))
	s.settle(ctx, `{networking: null}`)
	Eventually(func() error { _, err := service(); return err }).Should(MatchError(ContainSubstring("not found")))
	Expect(s.runs(ctx)).To(Equal(runs))
})

var _ = Describe("An exporter with settings and no enabled", func() {
	const spec = `{shards: 1, exporter: {args: [--debug]}}`

	It("runs", func(ctx SpecContext) {
		s := newSite(ctx)
		s.create(ctx, spec)
		Eventually(s.pods).WithArguments(ctx).Should(ConsistOf(HaveField("Spec.Containers", HaveLen(2))))
	})

	It("stays off where an earlier operator ran it that way, until the mark goes", func(ctx SpecContext) {
		s := newSite(ctx)
		s.form(ctx, `{shards: 1, exporter: {enabled: false, args: [--debug]}}`)
		runs := s.runs(ctx)
		withOperatorStopped(ctx, agentImage, func() {
			s.changeAs(ctx, unchecked, `{exporter: {enabled: null}}`)
			Expect(unchecked.Patch(ctx, s.node(ctx, "db-0-0"), mergePatch(`spec: {exporter: {enabled: null}}`))).To(Succeed())
		})
		s.awaitReady(ctx)
		Expect(s.cluster(ctx).Annotations).To(HaveKeyWithValue(v1alpha2.AnnotationExporterOff, "true"))
		Expect(s.runs(ctx)).To(Equal(runs))
		Expect(server.Client.Patch(ctx, s.cluster(ctx), mergePatch(`metadata: {annotations: {`+v1alpha2.AnnotationExporterOff+`: null}}`))).To(Succeed())
		Eventually(s.pods).WithArguments(ctx).Should(ContainElement(HaveField("Spec.Containers", HaveLen(2))))
	})
})
