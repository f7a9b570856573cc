// Package network judges TLS, the Services that clients connect to, and who may reach them.
package network

import (
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// SetCertificateMissing finds TLS with neither a Secret nor an issuer.
func SetCertificateMissing(set *workload.Set, faults *fault.List) {
	tls := set.TLS()
	if tls != nil && tls.Certificates.Server.SecretName == "" && tls.Certificates.Server.IssuerRef == nil {
		faults.Add("spec.networking.tls.certificates.server", nil,
			"TLS needs a certificate; set secretName to a Secret with ca.crt, tls.crt and tls.key, or issuerRef to a cert-manager issuer")
	}
}

// InvalidExtraNames finds names that no certificate can have, or that nobody would put in one.
func InvalidExtraNames(set *workload.Set, faults *fault.List) {
	const path = "spec.networking.tls.certificates.server.extraNames"
	server := ptr.Deref(set.TLS(), v1alpha2.TLS{}).Certificates.Server
	if len(server.ExtraNames) > 0 && server.IssuerRef == nil {
		faults.Add(path, nil, "the operator adds names only to a certificate that it has issued; set issuerRef, or put them in your own and remove this")
	}
	for i, name := range server.ExtraNames {
		if ip, err := netip.ParseAddr(name); (err != nil || ip.Zone() != "") && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			faults.Add(fault.Item(path, i), name, "must be an IP address, or a DNS name in lower case such as cache.example.com or *.example.com")
		}
	}
}

// NodeCertificateMissing finds TLS with no Secret.
func NodeCertificateMissing(node *v1alpha2.ValkeyNode, faults *fault.List) {
	if node.Spec.TLS != nil && node.Spec.TLS.Certificates.Server.SecretName == "" {
		faults.Add("spec.tls.certificates.server.secretName", nil,
			"TLS needs a certificate; name a Secret with ca.crt, tls.crt and tls.key")
	}
}

// SetTLSToggled refuses a change of TLS that the servers of a ValkeyCluster or a Valkey could not follow.
func SetTLSToggled(before, after *workload.Workload, faults *fault.List) {
	if after.Set == nil || render.TLSGoal(before.Set.NodeSet) == render.TLSGoal(after.Set.NodeSet) {
		return
	}
	const path = "spec.networking.tls"
	switch status := before.Status(); {
	case status.NoServer():
	case status.Listeners == "":
		faults.Add(path, nil, "TLS cannot be turned on or off until this operator has replaced every pod of upstream's; wait for status.listeners")
	case after.Set.TLS() == nil && status.Listeners == v1alpha2.ListenersTLS:
		faults.Add(path, nil, "removing it would cut off every client at once; set allowPlaintext to true, wait until status.listeners is Both, move the clients, and then remove it")
	}
}

// ClientsCutOff warns of a change after which some of today's clients cannot connect.
func ClientsCutOff(before, after *workload.Set, faults *fault.List) {
	switch render.TLSGoal(after.NodeSet) {
	case render.TLSGoal(before.NodeSet), topology.TLSAccepted, topology.TLSUsed:
	case topology.TLSOnly:
		faults.Add("spec.networking.tls", nil, "clients without TLS are cut off as the pods roll; until they have all moved, set allowPlaintext to true")
	case topology.TLSOff:
		faults.Add("spec.networking.tls", nil, "clients with TLS are cut off as the pods roll; until they have all moved, keep it, with allowPlaintext set to true")
	}
}

// PlaintextAllowed reminds of what that leaves open.
func PlaintextAllowed(set *workload.Set, faults *fault.List) {
	if render.TLSGoal(set.NodeSet) == topology.TLSAccepted {
		faults.Add("spec.networking.tls.allowPlaintext", nil, "clients need neither TLS nor a certificate, and replication is not encrypted; remove it once the clients have moved")
	}
}

// NodeTLSToggled refuses turning TLS on or off in a ValkeyNode.
func NodeTLSToggled(before, after *v1alpha2.ValkeyNode, faults *fault.List) {
	switch {
	case before.Spec.TLS == nil && after.Spec.TLS != nil:
		faults.Add("spec.tls", after.Spec.TLS, "TLS cannot be turned on on an existing node; %s", fault.Recreate)
	case before.Spec.TLS != nil && after.Spec.TLS == nil:
		faults.Add("spec.tls", nil, "TLS cannot be turned off on an existing node; %s", fault.Recreate)
	}
}
