package render

import (
	"cmp"
	"maps"
	"strconv"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// Member says which of a cluster's nodes to render.
type Member struct {
	topology.Position
	// Temporary marks a replica that only carries its shard through a roll.
	Temporary bool
	// Peers is the number of other members in the shard.
	Peers int
}

// MemberNode is a cluster's ValkeyNode, with no owner and no workload revision yet.
func MemberNode(cluster *v1alpha2.ValkeyCluster, member Member) *v1alpha2.ValkeyNode {
	name := member.NodeName(cluster.Name)
	node := &v1alpha2.ValkeyNode{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Namespace:   cluster.Namespace,
			Labels:      baseLabels(ComponentNode, name),
			Annotations: map[string]string{v1alpha2.AnnotationCreatedAs: name},
		},
		Spec: v1alpha2.ValkeyNodeSpec{
			ServerSpec:                *cluster.Spec.ServerSpec.DeepCopy(),
			Placement:                 placement(cluster, member),
			Exporter:                  cluster.Spec.Exporter.DeepCopy(),
			UsersACLSecretName:        ACLSecretName(cluster.Name),
			SystemPasswordsSecretName: SystemPasswordsName(cluster.Name),
			Peers:                     &v1alpha2.Peers{ServiceName: PeerServiceName(cluster.Name, member.Shard), Count: int32(member.Peers)},
		},
	}
	maps.Copy(node.Labels, positionLabels(cluster.Name, member.Position))
	if member.Temporary {
		node.Labels[v1alpha2.LabelTemporary] = "true"
	}
	if value, ok := cluster.Annotations[v1alpha2.AnnotationRestart]; ok {
		if node.Spec.PodAnnotations == nil {
			node.Spec.PodAnnotations = map[string]string{}
		}
		node.Spec.PodAnnotations[v1alpha2.AnnotationRestart] = value
	}
	if secret := TLSSecretName(cluster); secret != "" {
		node.Spec.TLS = &v1alpha2.NodeTLS{
			Certificates: v1alpha2.NodeCertificates{Server: v1alpha2.CertificateSecret{SecretName: secret}},
			ServerName:   serviceHost(cluster.Name, cluster.Namespace, clusterDomain(cluster)),
		}
	}
	if announcesHostnames(cluster) {
		node.Spec.AnnounceHostname = serviceHost(name, cluster.Namespace, clusterDomain(cluster))
	}
	return node
}

func networking(cluster *v1alpha2.ValkeyCluster) v1alpha2.Networking {
	return ptr.Deref(cluster.Spec.Networking, v1alpha2.Networking{})
}

func clusterDomain(cluster *v1alpha2.ValkeyCluster) string {
	return cmp.Or(networking(cluster).ClusterDomain, v1alpha2.DefaultClusterDomain)
}

func announcesHostnames(cluster *v1alpha2.ValkeyCluster) bool {
	return ptr.Deref(networking(cluster).Discovery, v1alpha2.Discovery{}).PreferredEndpointType == v1alpha2.EndpointHostname
}

// TLSSecretName names the Secret with a cluster's certificate; empty without TLS.
// A stored spec that asks for TLS and names nothing waits for the default name, and never runs in plaintext.
func TLSSecretName(cluster *v1alpha2.ValkeyCluster) string {
	tls := networking(cluster).TLS
	if tls == nil {
		return ""
	}
	return cmp.Or(tls.Certificates.Server.SecretName, ObjectName(cluster.Name)+"-tls")
}

// Certificate asks cert-manager for the certificate of a cluster with these nodes; nil without an issuer.
func Certificate(cluster *v1alpha2.ValkeyCluster, nodes []string) *certmanagerv1.Certificate {
	issuer := ptr.Deref(networking(cluster).TLS, v1alpha2.TLS{}).Certificates.Server.IssuerRef
	if issuer == nil {
		return nil
	}
	service, domain := ObjectName(cluster.Name), clusterDomain(cluster)
	names := []string{serviceHost(cluster.Name, cluster.Namespace, domain), service + "." + cluster.Namespace + ".svc", service + "." + cluster.Namespace, service}
	if announcesHostnames(cluster) {
		for _, node := range nodes {
			names = append(names, serviceHost(node, cluster.Namespace, domain))
		}
	}
	return &certmanagerv1.Certificate{
		ObjectMeta: clusterMeta(cluster, service),
		Spec: certmanagerv1.CertificateSpec{
			SecretName: TLSSecretName(cluster),
			CommonName: service,
			DNSNames:   names,
			IssuerRef:  cmmeta.IssuerReference{Name: issuer.Name, Kind: issuer.Kind, Group: issuer.Group},
			PrivateKey: &certmanagerv1.CertificatePrivateKey{Algorithm: certmanagerv1.ECDSAKeyAlgorithm},
			// The cluster bus demands client certificates, whatever tls-auth-clients says.
			Usages: []certmanagerv1.KeyUsage{certmanagerv1.UsageDigitalSignature, certmanagerv1.UsageServerAuth, certmanagerv1.UsageClientAuth},
		},
	}
}

// ClusterService is where clients find a cluster's ready servers.
func ClusterService(cluster *v1alpha2.ValkeyCluster) *corev1.Service {
	return headlessService(clusterMeta(cluster, ObjectName(cluster.Name)), map[string]string{v1alpha2.LabelCluster: cluster.Name}, false)
}

// PeerService is where a shard's agents find each other. It selects by a label that only members' pods get.
func PeerService(cluster *v1alpha2.ValkeyCluster, shard int) *corev1.Service {
	meta := clusterMeta(cluster, PeerServiceName(cluster.Name, shard))
	meta.Labels[v1alpha2.LabelShardIndex] = strconv.Itoa(shard)
	return headlessService(meta, map[string]string{v1alpha2.LabelPeerService: meta.Name}, true)
}

// Budget lets one of a cluster's pods be evicted at a time.
func Budget(cluster *v1alpha2.ValkeyCluster) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: clusterMeta(cluster, ObjectName(cluster.Name)),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: ptr.To(intstr.FromInt32(1)),
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha2.LabelCluster: cluster.Name}},
		},
	}
}

// InternalSecret is a cluster's ACL file or its system passwords.
func InternalSecret(cluster *v1alpha2.ValkeyCluster, name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: clusterMeta(cluster, name), Type: secretType, Data: data}
}

// PasswordSecret is a new Secret for generated passwords.
func PasswordSecret(cluster *v1alpha2.ValkeyCluster, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: clusterMeta(cluster, name), Type: corev1.SecretTypeOpaque}
}

// PasswordSource is the Secret and the keys that hold a user's passwords.
func PasswordSource(cluster *v1alpha2.ValkeyCluster, user v1alpha2.User) (secret string, keys []string) {
	source := ptr.Deref(user.PasswordSecret, v1alpha2.PasswordSecret{})
	if len(source.Keys) == 0 {
		source.Keys = []string{user.Name}
	}
	return cmp.Or(source.Name, cluster.Name+"-users"), source.Keys
}

// MaxParallelShards resolves spec.rollout.maxParallelShards.
func MaxParallelShards(cluster *v1alpha2.ValkeyCluster) int {
	given := cmp.Or(ptr.Deref(cluster.Spec.Rollout, v1alpha2.Rollout{}).MaxParallelShards, ptr.To(intstr.FromString("25%")))
	count, _ := intstr.GetScaledValueFromIntOrPercent(given, int(cluster.Spec.Shards), false) // 0 if malformed
	return max(1, count)
}
