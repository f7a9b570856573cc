package validation

import (
	"fmt"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func tlsOf(set *nodeSet) *v1alpha2.TLS {
	if set.Spec.Networking == nil {
		return nil
	}
	return set.Spec.Networking.TLS
}

func setCertificateMissing(set *nodeSet) []Fault {
	tls := tlsOf(set)
	if tls == nil || tls.Certificates.Server.SecretName != "" || tls.Certificates.Server.IssuerRef != nil {
		return nil
	}
	return []Fault{{Path: "spec.networking.tls.certificates.server",
		Detail: "TLS needs a certificate; set secretName to a Secret with ca.crt, tls.crt and tls.key, or issuerRef to a cert-manager issuer"}}
}

func nodeCertificateMissing(node *v1alpha2.ValkeyNode) []Fault {
	if node.Spec.TLS == nil || node.Spec.TLS.Certificates.Server.SecretName != "" {
		return nil
	}
	return []Fault{{Path: "spec.tls.certificates.server.secretName",
		Detail: "TLS needs a certificate; name a Secret with ca.crt, tls.crt and tls.key"}}
}

func setTLSToggled(before, after *nodeSet) []Fault {
	return tlsToggled("spec.networking.tls", before.say("cluster", "Valkey"), tlsOf(before), tlsOf(after))
}

func nodeTLSToggled(before, after *v1alpha2.ValkeyNode) []Fault {
	return tlsToggled("spec.tls", "node", before.Spec.TLS, after.Spec.TLS)
}

func tlsToggled[T any](path, noun string, before, after *T) []Fault {
	if (before == nil) == (after == nil) {
		return nil
	}
	fault, direction := Fault{Path: path}, "off"
	if after != nil {
		fault.Value, direction = after, "on"
	}
	fault.Detail = fmt.Sprintf("TLS cannot be turned %s on an existing %s, since servers with and without it cannot replicate; %s", direction, noun, recreate)
	return []Fault{fault}
}
