package render

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// secretType is upstream's type for ACL files and system passwords. A Secret's type is immutable.
const secretType corev1.SecretType = "valkey.io/acl"

// StatefulSet runs a node's pod, and never replaces it by itself.
func StatefulSet(node *v1alpha2.ValkeyNode, pod *Pod, from Agent) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: nodeMeta(node, ObjectName(node.Name)),
		Spec: appsv1.StatefulSetSpec{
			Replicas:       ptr.To[int32](1),
			ServiceName:    Subdomain(node),
			Selector:       &metav1.LabelSelector{MatchLabels: selectorLabels(node)},
			Template:       pod.withAgent(from),
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		},
	}
}

// Deployment runs a node's pod, and stops the old one before it starts the next.
func Deployment(node *v1alpha2.ValkeyNode, pod *Pod, from Agent) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: nodeMeta(node, ObjectName(node.Name)),
		Spec: appsv1.DeploymentSpec{
			Replicas:             ptr.To[int32](1),
			Selector:             &metav1.LabelSelector{MatchLabels: selectorLabels(node)},
			Template:             pod.withAgent(from),
			Strategy:             appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			RevisionHistoryLimit: ptr.To[int32](1),
		},
	}
}

// ConfigMap holds the files that a node's pod boots from.
// claim is nil where the node has none.
func ConfigMap(node *v1alpha2.ValkeyNode, valkeyConf string, claim *corev1.PersistentVolumeClaim) *corev1.ConfigMap {
	settings := agent.Settings{
		Name:          node.Name,
		Cluster:       ModeOf(node) == agent.ModeCluster,
		Replicated:    ModeOf(node) == agent.ModeReplication,
		Volume:        node.Spec.Persistence != nil,
		TLSServerName: TLSServerName(node),
		DiscardToken:  node.Annotations[v1alpha2.AnnotationDiscardData],
		UID:           string(node.UID),
		Closed:        !MarkedOpen(node),
	}
	settings.PlaintextPeers = TLSStageOf(node.Spec.TLS) == topology.TLSAccepted
	settings.Emptied = settings.DiscardToken != "" && claim != nil && claim.Annotations[AnnotationEmptied] != ""
	if peers := node.Spec.Peers; peers != nil {
		// The pod's search path adds the cluster's domain.
		settings.PeerService = peers.ServiceName + "." + node.Namespace + ".svc"
		settings.PeerCount = int(peers.Count)
	}
	text, _ := json.Marshal(settings) // strings, numbers and booleans always encode
	return &corev1.ConfigMap{
		ObjectMeta: nodeMeta(node, ConfigMapName(node.Name)),
		Data:       map[string]string{agent.ConfigFile: valkeyConf, agent.SettingsFile: string(text)},
	}
}

// KeepPodsFiles takes from the live ConfigMap what must not change ahead of the pod: valkey.conf, and the name on its certificate.
func KeepPodsFiles(desired, live *corev1.ConfigMap) {
	desired.Data[agent.ConfigFile] = live.Data[agent.ConfigFile]
	var settings, old agent.Settings
	if json.Unmarshal([]byte(desired.Data[agent.SettingsFile]), &settings) != nil || json.Unmarshal([]byte(live.Data[agent.SettingsFile]), &old) != nil {
		return // the live one is upstream's, or was edited by hand
	}
	settings.PlaintextPeers = settings.PlaintextPeers || (settings.TLSServerName == "" && old.TLSServerName != "")
	settings.TLSServerName = old.TLSServerName
	text, _ := json.Marshal(settings) // it has just been decoded
	desired.Data[agent.SettingsFile] = string(text)
}

// Claim is a node's volume claim. It has no owner, so that it can outlive the node.
func Claim(node *v1alpha2.ValkeyNode) *corev1.PersistentVolumeClaim {
	meta := nodeMeta(node, ClaimName(node.Name))
	meta.Annotations = map[string]string{annotationRequest: claimRequest(node.Spec.Persistence)}
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: meta,
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: node.Spec.Persistence.StorageClassName,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: node.Spec.Persistence.Size}},
		},
	}
}

// AnnotationEmptied marks a claim whose data the operator saw served elsewhere, and holds the UID of the node that it then removed.
const AnnotationEmptied = "valkey.io/emptied"

// annotationRequest records what a claim was made for, since the API server fills in an absent class.
const annotationRequest = "valkey.io/request"

func claimRequest(wanted *v1alpha2.Persistence) string {
	return Hash(wanted.StorageClassName, wanted.Size.Value())
}

// ClaimOutdated reports whether the operator made a claim for another class or size than is wanted.
func ClaimOutdated(wanted *v1alpha2.Persistence, claim *corev1.PersistentVolumeClaim) bool {
	made, ours := claim.Annotations[annotationRequest]
	return ours && made != claimRequest(wanted)
}

// ClaimMisfits reports a claim that cannot grow into the volume that is wanted. With no class named, any will do.
func ClaimMisfits(wanted *v1alpha2.Persistence, claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.Resources.Requests.Storage().Cmp(wanted.Size) > 0 ||
		(wanted.StorageClassName != nil && *wanted.StorageClassName != ptr.Deref(claim.Spec.StorageClassName, ""))
}

// NodeSecret holds a bare node's passwords and ACL file, as far as it is not given them.
func NodeSecret(node *v1alpha2.ValkeyNode, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: closedByDefault(nodeMeta(node, NodeSecretName(node.Name))), Type: secretType, Data: data}
}
