package admission_test

import (
	"context"
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// writeLog records the paths that one operator writes to.
type writeLog struct {
	sync.Mutex
	paths []string
}

var writes *writeLog

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func recordWrites(config *rest.Config) {
	log := &writeLog{}
	writes = log
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				log.Lock()
				log.paths = append(log.paths, r.URL.Path)
				log.Unlock()
			}
			return next.RoundTrip(r)
		})
	})
}

func (l *writeLog) all() string {
	l.Lock()
	defer l.Unlock()
	return strings.Join(l.paths, "\n")
}

// clusterAudits counts the passes over clusters that this process has finished.
func clusterAudits() (total float64) {
	families, err := metrics.Registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "controller_runtime_reconcile_total" && metric.GetLabel()[0].GetValue() == "audit-valkeycluster" {
				total += metric.GetCounter().GetValue()
			}
		}
	}
	return total
}

func conditionsOf(ctx context.Context, namespace, name string) ([]metav1.Condition, error) {
	var cluster v1alpha2.ValkeyCluster
	err := server.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &cluster)
	return cluster.Status.Conditions, err
}

func eventsOf(ctx context.Context, name string) ([]corev1.Event, error) {
	var events corev1.EventList
	err := server.Client.List(ctx, &events, client.InNamespace("stored"), client.MatchingFields{"involvedObject.name": name})
	return events.Items, err
}

func warning(reason string, generation int64) OmegaMatcher {
	return And(HaveField("Type", v1alpha2.ConditionConfigurationWarning), HaveField("Status", metav1.ConditionTrue),
		HaveField("Reason", reason), HaveField("ObservedGeneration", generation))
}

func applyCondition(ctx context.Context, namespace, name, manager, conditionType string) {
	GinkgoHelper()
	manifest := fields(`{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: ` + name + `}, status: {conditions: [
		{type: ` + conditionType + `, status: "True", reason: Given, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`)
	Expect(server.Kubectl(ctx, toJSON(manifest), "apply", "-n", namespace, "--server-side", "--subresource=status", "--field-manager", manager, "-f", "-")).
		Error().NotTo(HaveOccurred())
}

var _ = Describe("the audit", func() {
	It("reports each finding once, stays quiet, and clears only its own condition", func(ctx SpecContext) {
		conditions := func() ([]metav1.Condition, error) { return conditionsOf(ctx, "stored", "audited") }
		Eventually(conditions).Should(ConsistOf(warning("GracePeriodTooShort", 1)))
		Expect(eventsOf(ctx, "audited")).To(ConsistOf(
			HaveField("Reason", "GracePeriodTooShort"), HaveField("Reason", "ReservedUserName"), HaveField("Reason", "ReservedUserName")))
		applyCondition(ctx, "stored", "audited", "another-controller", "Ready")

		By("restarting after the events have expired")
		Expect(operator.Stop()).To(Succeed())
		Expect(server.Client.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace("stored"), client.MatchingFields{"involvedObject.name": "audited"})).To(Succeed())
		var clusters v1alpha2.ValkeyClusterList
		Expect(server.Client.List(ctx, &clusters)).To(Succeed())
		before := clusterAudits()
		startOperator(ctx)
		Eventually(clusterAudits).Should(BeNumerically(">=", before+float64(len(clusters.Items))))
		Expect(writes.all()).NotTo(ContainSubstring("audited"))

		By("fixing one fault")
		Expect(patchStored(ctx, "vkc/audited", `spec: {terminationGracePeriodSeconds: 15}`)).Error().NotTo(HaveOccurred())
		Eventually(conditions).Should(ConsistOf(warning("ReservedUserName", 2), HaveField("Type", "Ready")))
		Expect(eventsOf(ctx, "audited")).To(BeEmpty())

		By("fixing the rest")
		Expect(patchStored(ctx, "vkc/audited", `spec: {users: null}`)).Error().NotTo(HaveOccurred())
		Eventually(conditions).Should(ConsistOf(HaveField("Type", "Ready")))
	})

	It("reports a stored field that is unknown", func(ctx SpecContext) {
		Eventually(conditionsOf).WithArguments(ctx, "stored", "later").Should(ConsistOf(And(
			warning("UnknownField", 1), HaveField("Message", HavePrefix("spec.exporter.colour: unknown field")))))
	})

	It("reports a node's labels", func(ctx SpecContext) {
		Eventually(func() (*metav1.Condition, error) {
			var node v1alpha2.ValkeyNode
			err := server.Client.Get(ctx, client.ObjectKey{Namespace: "stored", Name: "stray"}, &node)
			return meta.FindStatusCondition(node.Status.Conditions, v1alpha2.ConditionConfigurationWarning), err
		}).Should(HaveValue(warning("TopologyLabelMalformed", 1)))
		Expect(eventsOf(ctx, "stray")).To(ConsistOf(HaveField("Message", ContainSubstring(v1alpha2.LabelShardIndex))))
	})

	It("names a directive that holds a password, but not its value", func(ctx SpecContext) {
		Eventually(conditionsOf).WithArguments(ctx, "stored", "odd-config").Should(ConsistOf(
			HaveField("Message", And(ContainSubstring("requirepass"), Not(ContainSubstring("hunter2"))))))
	})

	It("reports the rules on pods, names, limits, config and users, and no warning", func(ctx SpecContext) {
		Eventually(conditionsOf).WithArguments(ctx, "stored", "many.faults").Should(ConsistOf(warning("LimitExceeded", 1)))
		events, err := eventsOf(ctx, "many.faults")
		Expect(err).NotTo(HaveOccurred())
		Expect(events).To(ConsistOf(
			HaveField("Reason", "LimitExceeded"), HaveField("Reason", "InvalidName"), HaveField("Reason", "ImageTooOld"),
			HaveField("Reason", "InvalidPlacement"), HaveField("Reason", "InvalidContainer"),
			HaveField("Reason", "InvalidDirectiveValue"), HaveField("Reason", "InvalidUserPattern")))
	})

	It("removes a stale warning that another manager wrote", func(ctx SpecContext) {
		namespace := newNamespace(ctx)
		Expect(example{}.apply(ctx, namespace, "v1alpha2", nil)).Error().NotTo(HaveOccurred())
		applyCondition(ctx, namespace, "c", "upstream", v1alpha2.ConditionConfigurationWarning)
		Eventually(conditionsOf).WithArguments(ctx, namespace, "c").Should(BeEmpty())
	})
})
