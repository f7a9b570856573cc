// Package network judges TLS, the Services that clients connect to, and who may reach them.
package network

import (
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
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

// SetTLSToggled refuses turning TLS on or off in a ValkeyCluster or a Valkey.
func SetTLSToggled(before, after *workload.Set, faults *fault.List) {
	tlsToggled("spec.networking.tls", before.Say("cluster", "Valkey"), before.TLS(), after.TLS(), faults)
}

// NodeTLSToggled refuses turning TLS on or off in a ValkeyNode.
func NodeTLSToggled(before, after *v1alpha2.ValkeyNode, faults *fault.List) {
	tlsToggled("spec.tls", "node", before.Spec.TLS, after.Spec.TLS, faults)
}

func tlsToggled[T any](path, noun string, before, after *T, faults *fault.List) {
	if (before == nil) == (after == nil) {
		return
	}
	f, direction := fault.Fault{Path: path}, "off"
	if after != nil {
		f.Value, direction = after, "on"
	}
	f.Detail = fmt.Sprintf("TLS cannot be turned %s on an existing %s, since servers with and without it cannot replicate; %s", direction, noun, fault.Recreate)
	faults.Append(f)
}
