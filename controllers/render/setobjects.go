package render

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// Member says which of a set's nodes to render.
type Member struct {
	topology.Position
	// Temporary marks a replica that only carries its shard through a roll.
	Temporary bool
	// KeepsClaim spares a temporary replica's claim, which otherwise goes with it, because it was there before.
	KeepsClaim bool
	// Peers is the number of other members in the shard.
	Peers int
	// ExternalAddress is the one that it has been given so far.
	ExternalAddress *v1alpha2.ExternalAddress
	// Importing means that only the source of an import decides when a key expires or is evicted.
	Importing bool
}

// MemberNode is a set's ValkeyNode, with no owner and no workload revision yet.
func MemberNode(set v1alpha2.NodeSet, member Member) *v1alpha2.ValkeyNode {
	name, spec := Naming(set).NodeName(member.Position), set.SharedSpec()
	peers := PeerServiceName(set.GetName(), member.Shard)
	if ModeOfSet(set) == agent.ModeReplication {
		peers = ObjectName(set.GetName())
	}
	node := &v1alpha2.ValkeyNode{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Namespace:   set.GetNamespace(),
			Labels:      baseLabels(ComponentNode, name),
			Annotations: map[string]string{v1alpha2.AnnotationCreatedAs: name},
		},
		Spec: v1alpha2.ValkeyNodeSpec{
			ServerSpec:                *spec.ServerSpec.DeepCopy(),
			Placement:                 placement(set, member),
			Exporter:                  memberExporter(set),
			TLS:                       memberTLS(set),
			Service:                   networking(set).PerNodeServices.DeepCopy(),
			UsersACLSecretName:        ACLSecretName(set.GetName()),
			SystemPasswordsSecretName: SystemPasswordsName(set.GetName()),
			Peers:                     &v1alpha2.Peers{ServiceName: peers, Count: int32(member.Peers)},
			ExternalAddress:           member.ExternalAddress,
		},
	}
	maps.Copy(node.Labels, positionLabels(set, member.Position))
	if member.Temporary {
		node.Labels[v1alpha2.LabelTemporary] = "true"
		if volume := node.Spec.Persistence; volume != nil && !member.KeepsClaim {
			volume.ReclaimPolicy = v1alpha2.ReclaimDelete
		}
	}
	if member.Importing {
		config := map[string]v1alpha2.ConfigValue{}
		maps.Copy(config, node.Spec.Config)
		config["import-mode"], node.Spec.Config = v1alpha2.ConfigString("yes"), config
	}
	if value, ok := set.GetAnnotations()[v1alpha2.AnnotationRestart]; ok {
		node.Spec.PodAnnotations = labels.Merge(node.Spec.PodAnnotations, labels.Set{v1alpha2.AnnotationRestart: value})
	}
	if announcesHostnames(set) {
		node.Spec.AnnounceHostname = serviceHost(name, set.GetNamespace(), clusterDomain(set))
	}
	return node
}

func networking(set v1alpha2.NodeSet) v1alpha2.Networking {
	return ptr.Deref(set.SharedSpec().Networking, v1alpha2.Networking{})
}

// memberExporter always says whether it is enabled, since absence means the opposite on a node.
func memberExporter(set v1alpha2.NodeSet) *v1alpha2.Exporter {
	exporter := set.SharedSpec().Exporter.DeepCopy()
	if exporter != nil && exporter.Enabled == nil {
		exporter.Enabled = new(set.GetAnnotations()[v1alpha2.AnnotationExporterOff] != "true")
	}
	return exporter
}

func clusterDomain(set v1alpha2.NodeSet) string {
	domain := cmp.Or(networking(set).ClusterDomain, v1alpha2.DefaultClusterDomain)
	if networking(set).TLS != nil {
		return strings.TrimSuffix(domain, ".") // a certificate cannot hold an absolute name
	}
	return domain
}

func announcesHostnames(set v1alpha2.NodeSet) bool {
	return ptr.Deref(networking(set).Discovery, v1alpha2.Discovery{}).PreferredEndpointType == v1alpha2.EndpointHostname
}

// TLSSecretName names the Secret with a set's certificate; empty without TLS.
// A stored spec that asks for TLS and names nothing waits for the default name, and never runs in plaintext.
func TLSSecretName(set v1alpha2.NodeSet) string {
	tls := networking(set).TLS
	if tls == nil {
		return ""
	}
	return cmp.Or(tls.Certificates.Server.SecretName, ObjectName(set.GetName())+"-tls")
}

// Budget keeps this many of a set's pods. A maxUnavailable would count only the workloads whose pods exist.
func Budget(set v1alpha2.NodeSet, keep int) *policyv1.PodDisruptionBudget {
	pods := map[string]string{SetLabel(set): set.GetName()}
	if ModeOfSet(set) == agent.ModeReplication {
		// Any pod can be given a Valkey's label through podLabels.
		pods[v1alpha2.LabelPeerService] = ObjectName(set.GetName())
	}
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: setMeta(set, ObjectName(set.GetName())),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: ptr.To(intstr.FromInt(keep)),
			Selector:     &metav1.LabelSelector{MatchLabels: pods},
		},
	}
}

// InternalSecret is a set's ACL file or its system passwords.
func InternalSecret(set v1alpha2.NodeSet, name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: closedByDefault(setMeta(set, name)), Type: secretType, Data: data}
}

// PasswordSecret is a new Secret for generated passwords.
func PasswordSecret(set v1alpha2.NodeSet, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: setMeta(set, name), Type: corev1.SecretTypeOpaque}
}

// PasswordSource is the Secret and the keys that hold a user's passwords.
func PasswordSource(set v1alpha2.NodeSet, user v1alpha2.User) (secret string, keys []string) {
	source := ptr.Deref(user.PasswordSecret, v1alpha2.PasswordSecret{})
	if len(source.Keys) == 0 {
		source.Keys = []string{user.Name}
	}
	return cmp.Or(source.Name, set.GetName()+"-users"), source.Keys
}

// MaxParallelShards resolves spec.rollout.maxParallelShards.
func MaxParallelShards(cluster *v1alpha2.ValkeyCluster) int {
	given := cmp.Or(ptr.Deref(cluster.Spec.Rollout, v1alpha2.Rollout{}).MaxParallelShards, ptr.To(intstr.FromString("25%")))
	count, _ := intstr.GetScaledValueFromIntOrPercent(given, int(cluster.Spec.Shards), false) // 0 if malformed
	return max(1, count)
}
