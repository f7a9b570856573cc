package render

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// LabelExternal is on each Service of networking.external.
	LabelExternal = "valkey.io/external"
	// AnnotationExternalDNS has ExternalDNS publish a name for a Service.
	AnnotationExternalDNS = "external-dns.alpha.kubernetes.io/hostname"
)

// ClientPortDirectives announce a port for plaintext and for TLS. They are the operator's while it announces an address.
var ClientPortDirectives = []string{"cluster-announce-client-port", "cluster-announce-client-tls-port"}

// External is networking.external; nil where it is off.
func External(set v1alpha2.NodeSet) *v1alpha2.External { return networking(set).External }

// ExternalServiceName names the Service for outside clients of a set, or of one of a cluster's nodes.
func ExternalServiceName(owner string) string { return ObjectName(owner) + "-external" }

// ExternalService leads outside clients to the same pods as the set's Service for inside ones.
func ExternalService(set v1alpha2.NodeSet, inside *corev1.Service) *corev1.Service {
	service := externalService(set, set.GetName(), External(set).Hostname)
	service.Spec.Selector, service.Spec.PublishNotReadyAddresses = inside.Spec.Selector, inside.Spec.PublishNotReadyAddresses
	return service
}

// MemberService leads outside clients to one server of a cluster. They are redirected to it whether or not its pod is ready.
func MemberService(set v1alpha2.NodeSet, node string) *corev1.Service {
	service := externalService(set, node, MemberHostname(set, node))
	service.Spec.Selector = map[string]string{LabelComponent: ComponentNode, LabelInstance: node, SetLabel(set): set.GetName()}
	service.Spec.PublishNotReadyAddresses = true
	return service
}

// MemberHostname is the outside name of one of a cluster's nodes; empty where the spec gives none.
func MemberHostname(set v1alpha2.NodeSet, node string) string {
	if hostname := External(set).Hostname; hostname != "" {
		return node + "." + hostname
	}
	return ""
}

func externalService(set v1alpha2.NodeSet, owner, hostname string) *corev1.Service {
	external := External(set)
	annotations := map[string]string{}
	maps.Copy(annotations, external.Annotations)
	if hostname != "" {
		annotations[AnnotationExternalDNS] = hostname
	}
	service := clientService(set, ExternalServiceName(owner), &v1alpha2.Service{Type: corev1.ServiceType(external.Mode), Annotations: annotations}, nil)
	service.Labels[LabelExternal], service.Spec.LoadBalancerSourceRanges = "true", external.SourceRanges
	return service
}

// AddressOf is where a live Service is reached from outside, under the given name if that is not empty. hostIP is the
// machine to use for a node port. It is nil while Kubernetes has not given the Service an address.
func AddressOf(service *corev1.Service, hostname, hostIP string) *v1alpha2.ExternalAddress {
	if service == nil || len(service.Spec.Ports) == 0 {
		return nil
	}
	address := &v1alpha2.ExternalAddress{IP: hostIP, Port: service.Spec.Ports[0].NodePort}
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		address = &v1alpha2.ExternalAddress{Port: service.Spec.Ports[0].Port}
		if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
			if address.IP = ingress[0].IP; address.IP == "" {
				address.Hostname = ingress[0].Hostname
			}
		}
	}
	if address.Port == 0 || address.IP+address.Hostname == "" {
		return nil
	}
	address.Hostname = cmp.Or(hostname, address.Hostname)
	return address
}

// Hosts are the address and the name, as far as there are any.
func Hosts(address *v1alpha2.ExternalAddress) []string {
	given := ptr.Deref(address, v1alpha2.ExternalAddress{})
	return slices.DeleteFunc([]string{given.IP, given.Hostname}, func(host string) bool { return host == "" })
}

// externalDirectives announce an address to clients alone. Gossip and replication go on using the pod's.
func externalDirectives(node *v1alpha2.ValkeyNode) map[string]string {
	address := node.Spec.ExternalAddress
	if address == nil {
		return nil
	}
	values, port := map[string]string{}, strconv.Itoa(int(address.Port))
	if TLSStageOf(node.Spec.TLS) != topology.TLSOnly {
		values[ClientPortDirectives[0]] = port
	}
	if node.Spec.TLS != nil {
		values[ClientPortDirectives[1]] = port
	}
	if ip, err := netip.ParseAddr(address.IP); err == nil && ip.Is4() {
		values["cluster-announce-client-ipv4"] = address.IP
	} else if err == nil {
		values["cluster-announce-client-ipv6"] = address.IP
	}
	if address.Hostname != "" {
		values["cluster-announce-hostname"] = address.Hostname
	}
	if address.PreferredEndpointType == v1alpha2.EndpointHostname {
		values["cluster-preferred-endpoint-type"] = "hostname"
	}
	return values
}
