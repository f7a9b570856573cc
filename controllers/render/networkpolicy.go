package render

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// operatorPods are the labels that the chart and the manifests both give the operator's pods.
var operatorPods = map[string]string{"app.kubernetes.io/name": "valkey-operator", "control-plane": "controller-manager"}

// WantsNetworkPolicy reports whether the spec asks for one.
func WantsNetworkPolicy(set v1alpha2.NodeSet) bool { return networking(set).NetworkPolicy != nil }

// NetworkPolicy admits the named clients, the operator, the set's own pods and monitoring. It does not limit what the pods dial.
func NetworkPolicy(set v1alpha2.NodeSet, operatorNamespace string, phase ImportPhase) *networkingv1.NetworkPolicy {
	given := ptr.Deref(networking(set).NetworkPolicy.DeepCopy(), v1alpha2.NetworkPolicy{})
	pods := metav1.LabelSelector{MatchLabels: map[string]string{LabelComponent: ComponentNode, SetLabel(set): set.GetName()}}
	operator := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: operatorNamespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: operatorPods},
	}
	peerPorts := []int32{agent.ClientPort, agent.ProbePort}
	if ModeOfSet(set) == agent.ModeCluster {
		peerPorts = append(peerPorts, agent.BusPort)
	}
	rules := []networkingv1.NetworkPolicyIngressRule{
		admit([]networkingv1.NetworkPolicyPeer{{PodSelector: &pods}}, peerPorts...),
		// With the operator in it, the list is never empty, which would admit everyone.
		admit(append(given.Clients, operator), agent.ClientPort),
	}
	if spec := set.SharedSpec(); spec.Backup != nil || spec.Bootstrap != nil {
		rules = append(rules, admit([]networkingv1.NetworkPolicyPeer{
			{PodSelector: &metav1.LabelSelector{MatchLabels: RoleArchiver.Meta(set).Labels}}, {PodSelector: &metav1.LabelSelector{MatchLabels: RoleRecovery.Meta(set).Labels}},
		}, agent.ClientPort))
	}
	if phase != NoImport {
		rules = append(rules, admit([]networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: RoleImporter.Meta(set).Labels}}}, agent.ClientPort))
	}
	if given.Monitoring == nil {
		given.Monitoring = []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}}}
	}
	if len(given.Monitoring) > 0 {
		rules = append(rules, admit(given.Monitoring, agent.ExporterPort))
	}
	return &networkingv1.NetworkPolicy{
		ObjectMeta: setMeta(set, ObjectName(set.GetName())),
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: pods, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, Ingress: rules},
	}
}

func admit(from []networkingv1.NetworkPolicyPeer, ports ...int32) networkingv1.NetworkPolicyIngressRule {
	rule := networkingv1.NetworkPolicyIngressRule{From: from}
	for _, port := range ports {
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))})
	}
	return rule
}
