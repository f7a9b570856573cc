package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// The labels by which the operator finds its objects.
const (
	LabelManagedBy = "app.kubernetes.io/managed-by"
	LabelInstance  = "app.kubernetes.io/instance"
	LabelComponent = "app.kubernetes.io/component"
	ManagedBy      = "valkey-operator"
	// ComponentNode marks what belongs to one node, and the others what the nodes of a cluster or a Valkey share.
	ComponentNode     = "valkey-node"
	ComponentCluster  = "valkey-cluster"
	ComponentInstance = "valkey-instance"
)

// ObjectName names a node's workload and Service, and a cluster's Service, budget and Certificate.
func ObjectName(owner string) string { return "valkey-" + owner }

// ClaimName names a node's volume claim.
func ClaimName(node string) string { return ObjectName(node) + "-data" }

// ConfigMapName names a node's config files.
func ConfigMapName(node string) string { return ObjectName(node) + "-config" }

// NodeSecretName names the passwords and ACL file of a node that is not given them.
func NodeSecretName(node string) string { return ObjectName(node) + "-internal" }

// PeerServiceName names the Service that lists one shard's pods.
func PeerServiceName(cluster string, shard int) string {
	return fmt.Sprintf("%s-shard-%d", ObjectName(cluster), shard)
}

// PrimaryServiceName names the Service that reaches a Valkey's primary.
func PrimaryServiceName(instance string) string { return ObjectName(instance) + "-primary" }

// ReplicasServiceName names the Service that reaches a Valkey's replicas.
func ReplicasServiceName(instance string) string { return ObjectName(instance) + "-replicas" }

// ACLSecretName names a cluster's ACL file.
func ACLSecretName(cluster string) string { return "internal-" + cluster + "-acl" }

// SystemPasswordsName names a cluster's system passwords.
func SystemPasswordsName(cluster string) string { return "internal-" + cluster + "-system-passwords" }

// PasswordsSecretOf names the Secret with the system passwords of a node's server.
func PasswordsSecretOf(node *v1alpha2.ValkeyNode) string {
	return cmp.Or(node.Spec.SystemPasswordsSecretName, NodeSecretName(node.Name))
}

// ACLSecretOf names the Secret with the complete ACL file of a node's server.
func ACLSecretOf(node *v1alpha2.ValkeyNode) string {
	if node.Spec.SystemPasswordsSecretName != "" && node.Spec.UsersACLSecretName != "" {
		return node.Spec.UsersACLSecretName
	}
	return NodeSecretName(node.Name)
}

// TLSServerName is the name on a node's certificate; empty without TLS.
func TLSServerName(node *v1alpha2.ValkeyNode) string {
	if node.Spec.TLS == nil {
		return ""
	}
	domain := cmp.Or(strings.TrimSuffix(node.Spec.ClusterDomain, "."), v1alpha2.DefaultClusterDomain)
	return cmp.Or(node.Spec.TLS.ServerName, serviceHost(node.Name, node.Namespace, domain))
}

func serviceHost(owner, namespace, domain string) string {
	return fmt.Sprintf("%s.%s.svc.%s", ObjectName(owner), namespace, domain)
}

// ModeOf is the mode of a node's server. A cluster's label outranks a Valkey's, so that no node is ever both.
func ModeOf(node *v1alpha2.ValkeyNode) agent.Mode {
	switch {
	case node.Labels[v1alpha2.LabelCluster] != "":
		return agent.ModeCluster
	case node.Labels[v1alpha2.LabelInstance] != "":
		return agent.ModeReplication
	}
	return agent.ModeStandalone
}

// ModeOfSet is the mode of a set's servers.
func ModeOfSet(set v1alpha2.NodeSet) agent.Mode {
	if set.KindName() == v1alpha2.KindValkey {
		return agent.ModeReplication
	}
	return agent.ModeCluster
}

// Naming is how a set names its nodes.
func Naming(set v1alpha2.NodeSet) topology.Naming {
	return topology.Naming{Owner: set.GetName(), Mode: ModeOfSet(set)}
}

// SetLabel is the label that holds a set's name on its nodes, pods and claims.
func SetLabel(set v1alpha2.NodeSet) string {
	if ModeOfSet(set) == agent.ModeReplication {
		return v1alpha2.LabelInstance
	}
	return v1alpha2.LabelCluster
}

func baseLabels(component, instance string) map[string]string {
	return map[string]string{
		"app.kubernetes.io/name":    "valkey",
		"app.kubernetes.io/part-of": "valkey",
		LabelManagedBy:              ManagedBy,
		LabelComponent:              component,
		LabelInstance:               instance,
	}
}

// selectorLabels are a workload's immutable selector. They equal upstream's, so that its workloads can be adopted.
func selectorLabels(node *v1alpha2.ValkeyNode) map[string]string {
	labels := baseLabels(ComponentNode, node.Name)
	keys := []string{v1alpha2.LabelCluster, v1alpha2.LabelShardIndex, v1alpha2.LabelNodeIndex}
	if ModeOf(node) == agent.ModeReplication {
		keys = []string{v1alpha2.LabelInstance, v1alpha2.LabelInstanceIndex}
	}
	for _, key := range keys {
		if value, ok := node.Labels[key]; ok {
			labels[key] = value
		}
	}
	return labels
}

func positionLabels(set v1alpha2.NodeSet, position topology.Position) map[string]string {
	if ModeOfSet(set) == agent.ModeReplication {
		return map[string]string{v1alpha2.LabelInstance: set.GetName(), v1alpha2.LabelInstanceIndex: strconv.Itoa(position.Index)}
	}
	return map[string]string{
		v1alpha2.LabelCluster:    set.GetName(),
		v1alpha2.LabelShardIndex: strconv.Itoa(position.Shard),
		v1alpha2.LabelNodeIndex:  strconv.Itoa(position.Index),
	}
}

func nodeMeta(node *v1alpha2.ValkeyNode, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: node.Namespace, Labels: selectorLabels(node)}
}

func setMeta(set v1alpha2.NodeSet, name string) metav1.ObjectMeta {
	labels := baseLabels(ComponentCluster, set.GetName())
	if ModeOfSet(set) == agent.ModeReplication {
		labels[LabelComponent] = ComponentInstance
	}
	labels[SetLabel(set)] = set.GetName()
	return metav1.ObjectMeta{Name: name, Namespace: set.GetNamespace(), Labels: labels}
}

// MadeFor reports whether an object has the labels of one that the operator made for a set of this kind and name.
func MadeFor(set v1alpha2.NodeSet, object metav1.Object) bool {
	return k8slabels.SelectorFromSet(setMeta(set, "").Labels).Matches(k8slabels.Set(object.GetLabels()))
}
