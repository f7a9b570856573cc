package render

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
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

// AnnotationManaged lists the annotations that came from a spec, so that they go when they leave it.
const AnnotationManaged = "valkey.io/managed-annotations"

// InstanceServices are a Valkey's Services, given the ValkeyNode that is its primary, which may be none yet.
func InstanceServices(instance *v1alpha2.Valkey, primary string) []*corev1.Service {
	services := ptr.Deref(instance.Spec.Services, v1alpha2.Services{})
	// Only members' pods get this label.
	headless := ObjectName(instance.Name)
	return []*corev1.Service{
		// The selector names one node, so a single write moves it and it never matches two primaries.
		clientService(instance, PrimaryServiceName(instance.Name), services.Primary,
			map[string]string{v1alpha2.LabelPeerService: headless, LabelInstance: primary}),
		clientService(instance, ReplicasServiceName(instance.Name), services.Replicas,
			map[string]string{v1alpha2.LabelPeerService: headless, v1alpha2.LabelRole: v1alpha2.RoleReplica}),
		headlessService(setMeta(instance, headless), map[string]string{v1alpha2.LabelPeerService: headless}, true),
	}
}

func clientService(set v1alpha2.NodeSet, name string, given *v1alpha2.Service, selector map[string]string) *corev1.Service {
	options := ptr.Deref(given, v1alpha2.Service{})
	service := &corev1.Service{
		ObjectMeta: setMeta(set, name),
		Spec:       corev1.ServiceSpec{Type: cmp.Or(options.Type, corev1.ServiceTypeClusterIP), Selector: selector, Ports: clientPorts()},
	}
	if len(options.Annotations) > 0 {
		service.Annotations = maps.Clone(options.Annotations)
		service.Annotations[AnnotationManaged] = strings.Join(slices.Sorted(maps.Keys(options.Annotations)), ",")
	}
	return service
}

// NodeService gives a node a DNS name. It works alike for both workload types, and for a
// StatefulSet whose immutable serviceName someone else chose.
func NodeService(node *v1alpha2.ValkeyNode) *corev1.Service {
	service := headlessService(nodeMeta(node, ObjectName(node.Name)), selectorLabels(node), true)
	if node.Spec.Service != nil {
		// Clients are redirected to an announced name whether or not the pod is ready.
		service.Spec.ClusterIP, service.Spec.PublishNotReadyAddresses = "", node.Spec.AnnounceHostname != ""
	}
	return service
}

func headlessService(meta metav1.ObjectMeta, selector map[string]string, publishUnready bool) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			ClusterIP:                corev1.ClusterIPNone,
			Selector:                 selector,
			PublishNotReadyAddresses: publishUnready,
			Ports:                    clientPorts(),
		},
	}
}

func clientPorts() []corev1.ServicePort {
	return []corev1.ServicePort{{Name: "valkey", Port: agent.ClientPort, TargetPort: intstr.FromInt32(agent.ClientPort)}}
}
