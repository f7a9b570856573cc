package render

import (
	"net/netip"
	"slices"
	"strings"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// Certificate asks cert-manager for the certificate of a set with these nodes, and these further names and addresses; nil without an issuer.
func Certificate(set v1alpha2.NodeSet, nodes []string, hosts ...string) *certmanagerv1.Certificate {
	given := ptr.Deref(networking(set).TLS, v1alpha2.TLS{}).Certificates.Server
	issuer := given.IssuerRef
	if issuer == nil {
		return nil
	}
	service, domain := ObjectName(set.GetName()), clusterDomain(set)
	services := []string{service}
	if ModeOfSet(set) == agent.ModeReplication {
		services = append(services, PrimaryServiceName(set.GetName()), ReplicasServiceName(set.GetName()))
	}
	var names []string
	for _, name := range services {
		local := name + "." + set.GetNamespace()
		names = append(names, local+".svc."+domain, local+".svc", local, name)
	}
	fromSpec := append([]string{networking(set).TLS.ServerName}, given.ExtraNames...)
	if external := External(set); external != nil {
		if fromSpec = append(fromSpec, external.Hostname); ModeOfSet(set) == agent.ModeCluster {
			fromSpec = append(fromSpec, MemberHostname(set, "*"))
		}
	}
	var ips []string
	for _, host := range slices.Concat(fromSpec, hosts) {
		_, parent, _ := strings.Cut(host, ".")
		if _, err := netip.ParseAddr(host); err == nil {
			ips = append(ips, host)
		} else if host != "" && !slices.Contains(names, host) && !slices.Contains(names, "*."+parent) {
			names = append(names, host)
		}
	}
	if announcesHostnames(set) || networking(set).PerNodeServices != nil {
		for _, node := range nodes {
			names = append(names, serviceHost(node, set.GetNamespace(), domain))
		}
	}
	return &certmanagerv1.Certificate{
		ObjectMeta: setMeta(set, service),
		Spec: certmanagerv1.CertificateSpec{
			SecretName:  TLSSecretName(set),
			CommonName:  service,
			DNSNames:    names,
			IPAddresses: slices.Compact(slices.Sorted(slices.Values(ips))),
			IssuerRef:   cmmeta.IssuerReference{Name: issuer.Name, Kind: issuer.Kind, Group: issuer.Group},
			PrivateKey:  &certmanagerv1.CertificatePrivateKey{Algorithm: certmanagerv1.ECDSAKeyAlgorithm},
			// The cluster bus demands client certificates, whatever tls-auth-clients says.
			Usages: []certmanagerv1.KeyUsage{certmanagerv1.UsageDigitalSignature, certmanagerv1.UsageServerAuth, certmanagerv1.UsageClientAuth},
		},
	}
}
