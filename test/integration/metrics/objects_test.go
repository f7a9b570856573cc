package metrics_test

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func operationCount(kind, operation string) float64 {
	return leader.value(fmt.Sprintf(`valkey_operator_operation_duration_seconds_count{kind=%q, operation=%q}`, kind, operation))
}

// expectOperation runs work, and waits for one more operation to have been timed.
func expectOperation(kind, operation string, work func()) {
	GinkgoHelper()
	before := operationCount(kind, operation)
	work()
	Eventually(operationCount).WithArguments(kind, operation).Should(Equal(before + 1))
}

func objectSpecs() {
	var cluster, instance, node object

	BeforeAll(func(ctx SpecContext) {
		clusters, instances := operationCount(v1alpha2.KindValkeyCluster, "form"), operationCount(v1alpha2.KindValkey, "form")
		cluster = create(ctx, v1alpha2.KindValkeyCluster, newNamespace(ctx), "{shards: 1, replicas: 1, config: {maxmemory: 64mb}}")
		instance = create(ctx, v1alpha2.KindValkey, newNamespace(ctx), "{replicas: 1}")
		node = create(ctx, v1alpha2.KindValkeyNode, newNamespace(ctx), "{}")
		for _, o := range []object{cluster, instance, node} {
			o.awaitReady(ctx, "True")
		}
		Eventually(operationCount).WithArguments(v1alpha2.KindValkeyCluster, "form").Should(Equal(clusters + 1))
		Eventually(operationCount).WithArguments(v1alpha2.KindValkey, "form").Should(Equal(instances + 1))
	})

	It("describe each kind once it has formed", func() {
		cluster.expectValues(map[string]float64{
			`cluster_state_info state="Ready"`: 1, "cluster_state_info": 1, `reason_info reason="ClusterHealthy"`: 1,
			"cluster_shards": 1, "cluster_shards_ready": 1, "cluster_shards_desired": 1, "cluster_slots_to_move": 0,
			`condition condition="Ready"`: 1, "condition": 1, "paused": 0, "failovers_total": 0, "slot_migration_batches_total": 0,
		})
		instance.expectValues(map[string]float64{
			`instance_state_info state="Ready"`: 1, "instance_state_info": 1, `reason_info reason="Healthy"`: 1,
			"instance_replicas": 1, "instance_replicas_ready": 1, "instance_replicas_desired": 1,
			`condition condition="Ready"`: 1, "condition": 1, "paused": 0, "failovers_total": 0,
		})
		node.expectValues(map[string]float64{`condition condition="Ready"`: 1, "condition": 1})
		Expect(leader.value(`valkey_operator_operation_duration_seconds_sum{operation="form"}`)).To(BeNumerically(">", 0))
	})

	It("are as many as the docs say, with none for a member", func() {
		all := leader.scrape()
		for o, want := range map[object]int{cluster: 22, instance: 20, node: 7} {
			Expect(all.find(o.selector(""))).To(HaveLen(want))
			Expect(all.find(fmt.Sprintf("{target_namespace=%q}", o.GetNamespace()))).To(HaveLen(want))
		}
	})

	It("are only on the leader", func() {
		Expect(front.value("valkey_operator_leader")).To(BeZero())
		Expect(front.scrape().find(`{target_namespace=~".*"}`)).To(BeEmpty())
		Expect(front.value("valkey_operator_operation_duration_seconds_count")).To(BeZero())
	})

	It("are documented, like every other metric, and pass promtool's lint", func(ctx SpecContext) {
		_, body, err := get(leader.metricsURL, readerToken)
		Expect(err).NotTo(HaveOccurred())
		page := readFile("docs/reference/metrics.md")
		families := regexp.MustCompile(`(?m)^# TYPE valkey_operator_(\w+)`).FindAllStringSubmatch(body, -1)
		Expect(families).NotTo(BeEmpty())
		for _, family := range families {
			Expect(page).To(ContainSubstring("`" + family[1] + "`"))
		}
		ours := regexp.MustCompile(`(?m)^(# \w+ )?valkey_operator_.*\n`).FindAllString(body, -1)
		Expect(promtool(ctx, strings.Join(ours, ""), "check", "metrics")).To(Succeed())
	})

	It("answer, with an exporter's, every query of the alerts and the dashboard", func(ctx SpecContext) {
		// No archiver runs here, so the spec says what one last reported.
		archived := create(ctx, v1alpha2.KindValkey, newNamespace(ctx), "{backup: {schedule: '0 3 * * *', continuous: true, storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}}}")
		archived.awaitReady(ctx, "True")
		Expect(server.Client.Status().Patch(ctx, archived.Unstructured, client.RawPatch(types.MergePatchType, []byte(`{"status": {"backup": {
			"lastBackupTime": "1970-01-01T03:00:01Z", "windows": [{"start": "1970-01-01T00:00:01Z", "end": "1970-01-01T00:00:09Z"}]}}}`)))).To(Succeed())
		archived.expectValues(map[string]float64{"backup_timestamp_seconds": 3*3600 + 1, "backup_due_timestamp_seconds": 27 * 3600, "archive_timestamp_seconds": 9})
		checkQueries(ctx, append(
			leader.scrape().from("valkey-operator", "default", "operator"),
			scrapeExporter(ctx, cluster).from("valkey", cluster.GetNamespace(), "valkey-db-0-0-0")...))
	})

	DescribeTable("count a requested failover once", func(ctx SpecContext, o *object, replica string) {
		expectOperation(o.GetKind(), "switchover", func() {
			o.patch(ctx, "metadata: {annotations: {"+v1alpha2.AnnotationFailover+": "+replica+"}}")
		})
		o.expectValues(map[string]float64{`failovers_total type="planned"`: 1, `failovers_total type="unplanned"`: 0})
	},
		Entry("of a cluster", &cluster, "db-0-1"),
		Entry("of a Valkey", &instance, "db-1"),
	)

	It("show what is desired apart from what is, and count the migration that follows", func(ctx SpecContext) {
		cluster.patch(ctx, "spec: {shards: 2, paused: true}")
		cluster.expectValues(map[string]float64{"paused": 1, "cluster_shards": 1, "cluster_shards_desired": 2, `condition condition="Ready"`: 0})
		expectOperation(v1alpha2.KindValkeyCluster, "scale", func() { cluster.patch(ctx, "spec: {paused: false}") })
		cluster.expectValues(map[string]float64{"paused": 0, "cluster_shards": 2, "cluster_shards_ready": 2, "cluster_slots_to_move": 0})
		Expect(leader.value(cluster.selector("slot_migration_batches_total"))).To(BeNumerically(">", 0))
	})

	It("go with their object", func(ctx SpecContext) {
		for _, o := range []object{cluster, instance} {
			Expect(server.Client.Delete(ctx, o.Unstructured)).To(Succeed())
			Eventually(func() scrape { return leader.scrape().find(o.selector("")) }).Should(BeEmpty())
		}
		node.expectValues(map[string]float64{`condition condition="Ready"`: 1})
	})

	It("move to the replica that takes over", func() {
		leader.Terminate()
		Eventually(leader.Done()).Should(BeClosed())
		leader = front
		Eventually(leader.value).WithArguments("valkey_operator_leader").Should(Equal(1.0))
		node.expectValues(map[string]float64{`condition condition="Ready"`: 1})
	})
}
