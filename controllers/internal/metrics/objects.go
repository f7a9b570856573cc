package metrics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

const listTimeout = 5 * time.Second

var (
	clusterState   = describe("cluster_state_info", "1 for a ValkeyCluster's state, 0 for the other states.", "state")
	shards         = describe("cluster_shards", "Shards that own slots.")
	shardsReady    = describe("cluster_shards_ready", "Shards whose primary serves and whose replicas are all in sync.")
	shardsDesired  = describe("cluster_shards_desired", "Shards that the spec asks for.")
	slotsToMove    = describe("cluster_slots_to_move", "Slots that must still migrate before the cluster is balanced.")
	migrationCount = describe("slot_migration_batches_total", "Batches of slots that the operator started to move.")

	instanceState   = describe("instance_state_info", "1 for a Valkey's state, 0 for the other states.", "state")
	replicas        = describe("instance_replicas", "Replicas that exist, besides the primary.")
	replicasReady   = describe("instance_replicas_ready", "Replicas that are ready and in sync.")
	replicasDesired = describe("instance_replicas_desired", "Replicas that the spec asks for.")

	backupTime  = describe("backup_timestamp_seconds", "When the newest complete backup began.")
	backupDue   = describe("backup_due_timestamp_seconds", "When the next backup is or was due, with a schedule or a continuous archive.")
	archiveTime = describe("archive_timestamp_seconds", "The latest second that can be recovered, with a continuous archive; the object's creation until there is one.")

	failoverCount = describe("failovers_total", "Promotions by the operator, planned or unplanned.", "type")
	reason        = describe("reason_info", "1, with the reason of the Ready condition.", "reason")
	condition     = describe("condition", "1 while a condition is True, otherwise 0.", "condition")
	paused        = describe("paused", "1 while spec.paused is true, otherwise 0.")
)

var states = []v1alpha2.ClusterState{
	v1alpha2.StateInitializing, v1alpha2.StateReconciling, v1alpha2.StateReady, v1alpha2.StateDegraded, v1alpha2.StateFailed,
}

// Only these are exported, since anyone who may write a status can add more.
var (
	nodeConditions = []string{
		v1alpha2.ConditionReady, v1alpha2.ConditionStalled, v1alpha2.ConditionConfigurationWarning,
		v1alpha2.ConditionVolumeFilling, v1alpha2.ConditionOOMKilled, v1alpha2.ConditionDataLost,
	}
	setConditions = slices.Concat(nodeConditions, []string{v1alpha2.ConditionStrayNodes, v1alpha2.ConditionBackupFailing})
)

// describe says target_namespace, because Prometheus sets namespace to that of the operator's pod.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("valkey_operator_"+name, help, append([]string{"kind", "target_namespace", "name"}, labels...), nil)
}

// objectCollector reports every ValkeyCluster and Valkey, and every ValkeyNode that belongs to neither.
type objectCollector struct{}

// Describe implements prometheus.Collector.
func (objectCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		clusterState, shards, shardsReady, shardsDesired, slotsToMove, migrationCount,
		instanceState, replicas, replicasReady, replicasDesired, failoverCount, reason, condition, paused, backupTime, backupDue, archiveTime,
	} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (objectCollector) Collect(out chan<- prometheus.Metric) {
	objects := leading.Load()
	if objects == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	list := func(into client.ObjectList) error { return (*objects).List(ctx, into, client.UnsafeDisableDeepCopy) }
	var (
		clusters  v1alpha2.ValkeyClusterList
		instances v1alpha2.ValkeyList
		nodes     v1alpha2.ValkeyNodeList
	)
	if err := errors.Join(list(&clusters), list(&instances), list(&nodes)); err != nil {
		// An invalid metric would fail the whole scrape.
		ctrl.Log.WithName("metrics").Error(err, "Cannot list the objects")
	}
	for i := range clusters.Items {
		collectCluster(out, &clusters.Items[i])
	}
	for i := range instances.Items {
		collectInstance(out, &instances.Items[i])
	}
	for i := range nodes.Items {
		collectNode(out, &nodes.Items[i])
	}
}

func collectNode(out chan<- prometheus.Metric, node *v1alpha2.ValkeyNode) {
	if !v1alpha2.ControlledBySet(node) {
		subject{out, v1alpha2.KindValkeyNode, node}.conditions(nodeConditions, node.Status.Conditions)
	}
}

func collectCluster(out chan<- prometheus.Metric, cluster *v1alpha2.ValkeyCluster) {
	s := collectSet(out, cluster, clusterState)
	s.gauge(shards, float64(cluster.Status.Shards))
	s.gauge(shardsReady, float64(cluster.Status.ReadyShards))
	s.gauge(shardsDesired, float64(cluster.Spec.Shards))
	s.gauge(slotsToMove, float64(cluster.Status.SlotsToMove))
	s.counter(migrationCount, tallyOf(cluster).migrationBatches)
}

func collectInstance(out chan<- prometheus.Metric, instance *v1alpha2.Valkey) {
	s := collectSet(out, instance, instanceState)
	s.gauge(replicas, float64(instance.Status.Replicas))
	s.gauge(replicasReady, float64(instance.Status.ReadyReplicas))
	s.gauge(replicasDesired, float64(ptr.Deref(instance.Spec.Replicas, 0)))
}

func collectSet(out chan<- prometheus.Metric, set v1alpha2.NodeSet, stateInfo *prometheus.Desc) subject {
	s, summary, counts := subject{out, set.KindName(), set}, set.Summary(), tallyOf(set)
	for _, state := range states {
		s.gauge(stateInfo, number(state == cmp.Or(summary.State, v1alpha2.StateInitializing)), string(state))
	}
	s.conditions(setConditions, summary.Conditions)
	s.gauge(paused, number(ptr.Deref(set.SharedSpec().Paused, false)))
	s.counter(failoverCount, counts.plannedFailovers, "planned")
	s.counter(failoverCount, counts.unplannedFailovers, "unplanned")
	if spec := set.SharedSpec().Backup; spec != nil && !render.Recovering(set) {
		s.backups(set, ptr.Deref(spec.Continuous, false), ptr.Deref(summary.Backup, v1alpha2.BackupStatus{}))
	}
	return s
}

func (s subject) backups(set v1alpha2.NodeSet, continuous bool, status v1alpha2.BackupStatus) {
	last, archived := ptr.Deref(status.LastBackupTime, metav1.Time{}).Time, time.Time{}
	if n := len(status.Windows); continuous && n > 0 {
		archived = status.Windows[n-1].End.Time
	} else if continuous {
		archived = set.GetCreationTimestamp().Time
	}
	for desc, at := range map[*prometheus.Desc]time.Time{backupTime: last, backupDue: render.BackupDue(set, last), archiveTime: archived} {
		if !at.IsZero() {
			s.gauge(desc, float64(at.Unix()))
		}
	}
}

// subject sends the series of one object.
type subject struct {
	out    chan<- prometheus.Metric
	kind   string
	object metav1.Object
}

func (s subject) conditions(exported []string, present []metav1.Condition) {
	for _, name := range exported {
		s.gauge(condition, number(meta.IsStatusConditionTrue(present, name)), name)
	}
	if ready := meta.FindStatusCondition(present, v1alpha2.ConditionReady); ready != nil {
		s.gauge(reason, 1, ready.Reason)
	}
}

func (s subject) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.send(desc, prometheus.GaugeValue, value, labels)
}

func (s subject) counter(desc *prometheus.Desc, value int, labels ...string) {
	s.send(desc, prometheus.CounterValue, float64(value), labels)
}

func (s subject) send(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	s.out <- prometheus.MustNewConstMetric(desc, kind, value, append([]string{s.kind, s.object.GetNamespace(), s.object.GetName()}, labels...)...)
}
