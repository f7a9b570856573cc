package render

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// ClientAuthDirectives are the directives for the fields that are set.
func ClientAuthDirectives(auth *v1alpha2.NodeClientAuth) map[string]string {
	values := map[string]string{}
	if auth == nil {
		return values
	}
	modes := map[v1alpha2.ClientAuthMode]string{v1alpha2.ClientAuthRequired: "yes", v1alpha2.ClientAuthOptional: "optional", v1alpha2.ClientAuthDisabled: "no"}
	if value, set := modes[auth.Mode]; set {
		values["tls-auth-clients"] = value
	}
	users := map[v1alpha2.CertificateUser]string{v1alpha2.CertificateUserCN: "CN", v1alpha2.CertificateUserURI: "URI", v1alpha2.CertificateUserDisabled: "off"}
	if value, set := users[auth.CertificateUser]; set {
		values["tls-auth-clients-user"] = value
	}
	return values
}

// memberTLS is nil for a set without TLS.
func memberTLS(set v1alpha2.NodeSet) *v1alpha2.NodeTLS {
	given := networking(set).TLS
	if given == nil {
		return nil
	}
	tls := &v1alpha2.NodeTLS{
		Certificates: v1alpha2.NodeCertificates{Server: v1alpha2.CertificateSecret{SecretName: TLSSecretName(set)}},
		ServerName:   cmp.Or(given.ServerName, serviceHost(set.GetName(), set.GetNamespace(), clusterDomain(set))),
	}
	if ptr.Deref(given.AllowPlaintext, false) {
		tls.Plaintext = v1alpha2.PlaintextUse
	}
	if given.ClientAuth != nil {
		tls.ClientAuth = new(given.ClientAuth.NodeClientAuth)
	}
	if len(ClientCAs(set)) > 0 {
		tls.Certificates.TrustBundle = &v1alpha2.CertificateSecret{SecretName: TrustBundle(set, nil).Name}
	}
	return tls
}

// TLSStageOf is the stage that a node's spec asks for.
func TLSStageOf(tls *v1alpha2.NodeTLS) topology.TLSStage {
	switch {
	case tls == nil:
		return topology.TLSOff
	case tls.Plaintext == v1alpha2.PlaintextUse:
		return topology.TLSAccepted
	case tls.Plaintext == v1alpha2.PlaintextAccept:
		return topology.TLSUsed
	}
	return topology.TLSOnly
}

// TLSGoal is the stage that a set's spec asks for.
func TLSGoal(set v1alpha2.NodeSet) topology.TLSStage { return TLSStageOf(memberTLS(set)) }

// TLSAtStage is a copy of a node's TLS for another stage.
func TLSAtStage(tls *v1alpha2.NodeTLS, stage topology.TLSStage) *v1alpha2.NodeTLS {
	if tls == nil || stage == topology.TLSOff {
		return nil
	}
	tls = tls.DeepCopy()
	tls.Plaintext = map[topology.TLSStage]v1alpha2.Plaintext{topology.TLSAccepted: v1alpha2.PlaintextUse, topology.TLSUsed: v1alpha2.PlaintextAccept}[stage]
	return tls
}

// allowsPlaintext reports a node that takes clients with and without TLS.
func allowsPlaintext(node *v1alpha2.ValkeyNode) bool {
	return node.Spec.TLS != nil && node.Spec.TLS.Plaintext != ""
}

// PodAllowsPlaintext is the same of a running pod, in which an injected container may come first.
func PodAllowsPlaintext(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return c.Name == ServerContainer && slices.Contains(c.Command, "--"+agent.FlagAllowPlaintext)
	})
}

// ClientsUseTLS reports whether a set's spec asks for TLS, and every server takes it.
func ClientsUseTLS(set v1alpha2.NodeSet) bool {
	return networking(set).TLS != nil && set.Summary().Listeners != v1alpha2.ListenersPlaintext
}

// ClientCAs are the further authorities that a set's servers trust.
func ClientCAs(set v1alpha2.NodeSet) []v1alpha2.CASource {
	return ptr.Deref(ptr.Deref(networking(set).TLS, v1alpha2.TLS{}).ClientAuth, v1alpha2.ClientAuth{}).CA
}

// TrustBundle is the Secret in which those are merged with the server's own.
func TrustBundle(set v1alpha2.NodeSet, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: setMeta(set, set.GetName()+"-tls-trust"), Type: corev1.SecretTypeOpaque, Data: data}
}

// TrustBundleOf names the Secret with the authorities that a node trusts; empty if that is its certificate's.
func TrustBundleOf(node *v1alpha2.ValkeyNode) string {
	return ptr.Deref(ptr.Deref(node.Spec.TLS, v1alpha2.NodeTLS{}).Certificates.TrustBundle, v1alpha2.CertificateSecret{}).SecretName
}

// PodHostname is the name of a member's pod under its cluster's Service, which upstream announces and its users'
// certificates cover. It is empty where no certificate is checked against an announced name, or the pod's name is not stable.
func PodHostname(node *v1alpha2.ValkeyNode) string {
	domain, ours := strings.CutPrefix(node.Spec.AnnounceHostname, ObjectName(node.Name)+".")
	if !ours || node.Spec.TLS == nil || ModeOf(node) != agent.ModeCluster || node.Spec.WorkloadType == v1alpha2.WorkloadDeployment {
		return ""
	}
	return ObjectName(node.Name) + "-0." + ObjectName(node.Labels[v1alpha2.LabelCluster]) + "." + strings.TrimSuffix(domain, ".")
}

// Subdomain is the Service under which a StatefulSet's pod has its name.
func Subdomain(node *v1alpha2.ValkeyNode) string {
	if PodHostname(node) != "" {
		return ObjectName(node.Labels[v1alpha2.LabelCluster])
	}
	return ObjectName(node.Name)
}
