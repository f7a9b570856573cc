package render

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// ClusterService is where clients find a cluster's ready servers.
func ClusterService(cluster *v1alpha2.ValkeyCluster) *corev1.Service {
	return headlessService(setMeta(cluster, ObjectName(cluster.Name)), map[string]string{v1alpha2.LabelCluster: cluster.Name}, false)
}

// PeerService is where a shard's agents find each other. It selects by a label that only members' pods get.
func PeerService(cluster *v1alpha2.ValkeyCluster, shard int) *corev1.Service {
	meta := setMeta(cluster, PeerServiceName(cluster.Name, shard))
	meta.Labels[v1alpha2.LabelShardIndex] = strconv.Itoa(shard)
	return headlessService(meta, map[string]string{v1alpha2.LabelPeerService: meta.Name}, true)
}

// MaxParallelShards resolves spec.rollout.maxParallelShards.
func MaxParallelShards(cluster *v1alpha2.ValkeyCluster) int {
	given := cmp.Or(ptr.Deref(cluster.Spec.Rollout, v1alpha2.Rollout{}).MaxParallelShards, ptr.To(intstr.FromString("25%")))
	count, _ := intstr.GetScaledValueFromIntOrPercent(given, int(cluster.Spec.Shards), false) // 0 if malformed
	return max(1, count)
}
