package metrics

import (
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func TestMetrics(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Metrics")
}

var _ = Describe("the counts", func() {
	named := metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "first"}
	cluster, instance := &v1alpha2.ValkeyCluster{ObjectMeta: named}, &v1alpha2.Valkey{ObjectMeta: named}
	BeforeEach(func() { clear(tallies) })

	It("are kept apart by type and by kind, under concurrent use", func() {
		var workers sync.WaitGroup
		for i := range 30 {
			workers.Go(func() {
				CountFailover(cluster, i%3 == 0)
				CountMigrationBatch(cluster)
			})
		}
		workers.Wait()
		Expect(tallyOf(cluster)).To(Equal(tally{uid: "first", plannedFailovers: 10, unplannedFailovers: 20, migrationBatches: 30}))
		Expect(tallyOf(instance)).To(Equal(tally{uid: "first"}))
	})

	It("start again for a new object of the same name, though nobody saw the deletion", func() {
		CountFailover(cluster, true)
		next := cluster.DeepCopy()
		next.UID = "second"
		Expect(tallyOf(next)).To(Equal(tally{uid: "second"}))
		CountMigrationBatch(next)
		Expect(tallyOf(next)).To(Equal(tally{uid: "second", migrationBatches: 1}))
	})

	It("are freed for the object that is forgotten", func() {
		CountFailover(cluster, true)
		CountFailover(instance, true)
		Forget(v1alpha2.KindValkeyCluster, client.ObjectKeyFromObject(cluster))
		Expect(tallies).To(And(HaveLen(1), HaveKey(keyOf(instance))))
	})
})

var _ = It("adds no negative time to an operation's sum when the clocks differ", func() {
	ObserveOperation(&v1alpha2.Valkey{}, OperationForm, 3*time.Second)
	ObserveOperation(&v1alpha2.Valkey{}, OperationForm, -time.Second)
	var series dto.Metric
	Expect(operations.WithLabelValues("Valkey", "form").(prometheus.Metric).Write(&series)).To(Succeed())
	Expect(series.GetHistogram().GetSampleCount()).To(BeEquivalentTo(2))
	Expect(series.GetHistogram().GetSampleSum()).To(Equal(3.0))
})
