package network

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/users"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

const (
	externalPath = "spec.networking.external"
	policyPath   = "spec.networking.networkPolicy"
)

// InvalidExternal finds what the API server would refuse in the Services for outside clients, and what would have no effect.
func InvalidExternal(set *workload.Set, faults *fault.List) {
	external := render.External(set.NodeSet)
	if external == nil {
		return
	}
	annotations := externalPath + ".annotations"
	podspec.Into(faults).ServiceAnnotations(annotations, external.Annotations, render.ExternalService(set.NodeSet, &corev1.Service{}))
	for _, key := range slices.Sorted(maps.Keys(external.Annotations)) {
		if key == render.AnnotationManaged {
			faults.Add(fault.Item(annotations, key), external.Annotations[key], "the operator owns this annotation; remove it, or use another key")
		} else if key == render.AnnotationExternalDNS && (set.Mode == agent.ModeCluster || external.Hostname != "") {
			faults.Add(fault.Item(annotations, key), external.Annotations[key], "the operator sets this for each Service; give the name in %s.hostname", externalPath)
		}
	}
	for i, cidr := range external.SourceRanges {
		podspec.Into(faults).CIDR(fault.Item(externalPath+".sourceRanges", i), cidr)
	}
	if len(external.SourceRanges) > 0 && external.Mode != v1alpha2.ExternalLoadBalancer {
		faults.Add(externalPath+".sourceRanges", nil, "only a load balancer enforces them; set mode to LoadBalancer, or remove them and use a firewall")
	}
	for _, name := range slices.Sorted(maps.Keys(set.Spec.Config)) {
		if set.Mode == agent.ModeCluster && slices.Contains(render.ClientPortDirectives, strings.ToLower(name)) {
			faults.Add(fault.Item("spec.config", name), nil, "with %s, each server announces the port of its Service; remove this", externalPath)
		}
	}
	longest := external.Hostname
	if set.Mode == agent.ModeCluster {
		longest = render.MemberHostname(set.NodeSet, render.Naming(set).NodeName(set.LastPosition()))
	}
	if _, err := netip.ParseAddr(external.Hostname); external.Hostname != "" && (err == nil || len(validation.IsDNS1123Subdomain(external.Hostname)) > 0) {
		faults.Add(externalPath+".hostname", external.Hostname, "must be a DNS name in lower case, such as cache.example.com, with no port and no dot at its end")
	} else if len(longest) > validation.DNS1123SubdomainMaxLength {
		faults.Add(externalPath+".hostname", external.Hostname, "after a node's name it makes a DNS name of more than %d characters; shorten it", validation.DNS1123SubdomainMaxLength)
	}
	if set.Mode == agent.ModeCluster && ptr.Deref(set.Spec.Networking.Discovery, v1alpha2.Discovery{}).PreferredEndpointType == v1alpha2.EndpointHostname {
		faults.Add("spec.networking.discovery.preferredEndpointType", v1alpha2.EndpointHostname,
			"a server announces one name to every client, and outside clients cannot resolve this one; remove it, and give names in %s.hostname", externalPath)
	}
}

// InvalidExternalAddress checks what a node is to announce.
func InvalidExternalAddress(node *v1alpha2.ValkeyNode, faults *fault.List) {
	const path = "spec.externalAddress"
	address := node.Spec.ExternalAddress
	if address == nil {
		return
	}
	if render.ModeOf(node) != agent.ModeCluster {
		faults.Add(path, nil, "only a cluster's server announces an address; remove it, and expose this one with a Service")
	}
	if ip, err := netip.ParseAddr(address.IP); address.IP != "" && (err != nil || ip.Zone() != "") {
		faults.Add(path+".ip", address.IP, "must be an IP address, such as 192.0.2.7")
	}
	if address.Hostname != "" && len(validation.IsDNS1123Subdomain(address.Hostname)) > 0 {
		faults.Add(path+".hostname", address.Hostname, "must be a DNS name in lower case, such as cache.example.com")
	}
}

// OpenServices finds a user that needs no password on servers that are exposed.
func OpenServices(set *workload.Set, faults *fault.List) {
	if render.External(set.NodeSet) != nil {
		exposed(externalPath, set, faults)
	}
	if valkey, ok := set.NodeSet.(*v1alpha2.Valkey); ok {
		for _, service := range clientServices(valkey) {
			if service.Type == corev1.ServiceTypeNodePort || service.Type == corev1.ServiceTypeLoadBalancer {
				exposed(service.path+".type", set, faults)
			}
		}
	}
}

// OpenedWhileExposed finds a user that loses its password in the write that ends the exposure, which takes longer.
func OpenedWhileExposed(before, after *workload.Set, faults *fault.List) {
	if render.External(before.NodeSet) != nil && render.External(after.NodeSet) == nil &&
		len(users.WithoutPassword(after)) > len(users.WithoutPassword(before)) {
		faults.Add("spec.users", nil, "a user would need no password before the outside Services are gone; remove %s first, and wait until the object is Ready", externalPath)
	}
}

// ExternalChanged refuses to change the address of a cluster's Services while its servers announce it.
func ExternalChanged(before, after *workload.Set, faults *fault.List) {
	old, external := render.External(before.NodeSet), render.External(after.NodeSet)
	if old == nil || external == nil || after.Mode != agent.ModeCluster {
		return
	}
	const fix = "the servers would send every client to an address that is gone; remove " + externalPath + ", wait until the cluster is Ready, and add it again"
	if old.Mode == v1alpha2.ExternalLoadBalancer && external.Mode != old.Mode {
		faults.Add(externalPath+".mode", external.Mode, fix)
	}
	if old.Hostname != "" && external.Hostname != old.Hostname {
		faults.Add(externalPath+".hostname", external.Hostname, fix)
	}
}

// exposed reports each user that anyone could log in as.
func exposed(path string, set *workload.Set, faults *fault.List) {
	for _, name := range users.WithoutPassword(set) {
		fix := "give it a password in spec.users, or set enabled: false on it"
		if !slices.ContainsFunc(set.Spec.Users, func(user v1alpha2.User) bool { return user.Name == name }) {
			fix = "close it first, by removing the annotation " + v1alpha2.AnnotationOpenDefaultUser
		}
		faults.Append(fault.Fault{Path: path, Identity: path + " " + name,
			Detail: "exposes the servers outside Kubernetes, and the user " + fault.JSON(name) + " needs no password; " + fix})
	}
}

// ClientsShutOut warns where one setting admits clients that another keeps out.
func ClientsShutOut(set *workload.Set, faults *fault.List) {
	networking := ptr.Deref(set.Spec.Networking, v1alpha2.Networking{})
	if external := networking.External; external != nil && len(external.SourceRanges) > 0 && set.Mode == agent.ModeCluster {
		faults.Append(fault.Fault{Path: externalPath + ".sourceRanges", Identity: "ranges",
			Detail: "clients inside Kubernetes are redirected to the load balancers too; if there are any, include the ranges of the pods and the nodes"})
	}
	switch policy := networking.NetworkPolicy; {
	case policy == nil:
	case len(policy.Clients) == 0:
		faults.Append(fault.Fault{Path: policyPath + ".clients", Identity: "none", Detail: "is empty, so no application can connect; name their pods or namespaces"})
	case networking.External != nil && !slices.ContainsFunc(policy.Clients, func(peer networkingv1.NetworkPolicyPeer) bool { return peer.IPBlock != nil }):
		faults.Append(fault.Fault{Path: policyPath + ".clients", Identity: "external",
			Detail: "connections through networking.external arrive from the nodes' addresses; add an ipBlock for those"})
	}
}

// InvalidNetworkPolicy finds peers that the API server would refuse.
func InvalidNetworkPolicy(set *workload.Set, faults *fault.List) {
	if policy := ptr.Deref(set.Spec.Networking, v1alpha2.Networking{}).NetworkPolicy; policy != nil {
		podspec.Into(faults).PolicyPeers(policyPath+".clients", policy.Clients)
		podspec.Into(faults).PolicyPeers(policyPath+".monitoring", policy.Monitoring)
	}
}
