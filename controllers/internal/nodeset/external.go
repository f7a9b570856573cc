package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
)

// ReasonWaitingForAddress is the reason of a set that outside clients cannot reach in full yet.
const ReasonWaitingForAddress = "WaitingForAddress"

// readExternal reads the Services for outside clients, and settles the set's endpoints.
func (p *Pass) readExternal(ctx context.Context) error {
	var services corev1.ServiceList
	err := p.Client.List(ctx, &services, client.InNamespace(p.Set.GetNamespace()),
		client.MatchingLabels{render.SetLabel(p.Set): p.Set.GetName(), render.LabelExternal: "true"})
	p.ExternalServices = map[string]*corev1.Service{}
	for i, service := range services.Items {
		if metav1.IsControlledBy(&service, p.Set) {
			p.ExternalServices[service.Name] = &services.Items[i]
		}
	}
	address := p.externalAddress()
	if p.status.Endpoints = render.Endpoints(p.Set); address != nil {
		p.status.Endpoints = append(p.status.Endpoints, v1alpha2.Endpoint{Name: v1alpha2.EndpointExternal, Host: cmp.Or(address.Hostname, address.IP), Port: address.Port})
	}
	return err
}

// externalAddress is that of valkey-NAME-external; nil if it has none.
func (p *Pass) externalAddress() *v1alpha2.ExternalAddress {
	external := render.External(p.Set)
	if external == nil {
		return nil
	}
	return render.AddressOf(p.ExternalServices[render.ExternalServiceName(p.Set.GetName())], external.Hostname, p.nodePortHost())
}

// nodePortHost is a machine that runs a member. Any machine serves a node port, so the published one stays for as long as it may be such.
func (p *Pass) nodePortHost() (host string) {
	unplaced := false
	published := func(ip string) bool {
		return slices.ContainsFunc(p.status.Endpoints, func(e v1alpha2.Endpoint) bool { return e.Host == ip })
	}
	for _, m := range p.Members {
		ip := m.HostIP()
		if ip != "" && (host == "" || published(ip)) {
			host = ip
		}
		unplaced = unplaced || ip == ""
	}
	last := slices.IndexFunc(p.status.Endpoints, func(e v1alpha2.Endpoint) bool { return e.Name == v1alpha2.EndpointExternal })
	if unplaced && last >= 0 && net.ParseIP(p.status.Endpoints[last].Host) != nil {
		return p.status.Endpoints[last].Host
	}
	return host
}

// HostIP is the address of the member's machine; empty while it has none.
func (m *Member) HostIP() string {
	if m.Pod == nil {
		return ""
	}
	return m.Pod.Status.HostIP
}

// ExternalAddress is that of a cluster member's own Service; nil if it has none.
func (p *Pass) ExternalAddress(m *Member) *v1alpha2.ExternalAddress {
	if render.External(p.Set) == nil {
		return nil
	}
	return render.AddressOf(p.ExternalServices[render.ExternalServiceName(m.Node.Name)], render.MemberHostname(p.Set, m.Node.Name), m.HostIP())
}

// externalHosts are the names and addresses that outside clients dial now, or are about to.
func (p *Pass) externalHosts() []string {
	hosts := render.Hosts(p.externalAddress())
	for _, m := range p.Members {
		hosts = slices.Concat(hosts, render.Hosts(p.ExternalAddress(m)), render.Hosts(m.Node.Spec.ExternalAddress))
		if external := render.External(p.Set); external != nil && external.Mode == v1alpha2.ExternalNodePort {
			hosts = append(hosts, m.HostIP())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// EnsureExternal keeps valkey-NAME-external, given the Service for inside clients. It reports whether the set is exposed.
func (p *Pass) EnsureExternal(ctx context.Context, inside *corev1.Service) bool {
	name := render.ExternalServiceName(p.Set.GetName())
	live := p.ExternalServices[name]
	switch {
	case render.External(p.Set) == nil:
		if live != nil {
			p.Note(p.Remove(ctx, p.Set, live))
		}
		return false
	case len(p.ExternalServices) == 0 && p.open:
		p.Note(&render.StalledError{Field: "spec.networking.external", Problem: "would expose servers whose default user needs no password; close them first, or remove this"})
		return false
	case len(p.ExternalServices) == 0 && (p.aclRevision == "" || !p.usersConfirmed(p.aclRevision)):
		// The change that exposes the servers may be the one that closes them.
		p.Progress(ReasonWaitingForAddress, "Service %s waits for every server to confirm its users", name)
		return false
	}
	p.Note(p.Ensure(ctx, p.Set, render.ExternalService(p.Set, inside)))
	if why := p.Unusable(ctx, nil, p.externalAddress()); why != "" {
		p.Progress(ReasonWaitingForAddress, "Service %s waits for %s", name, why)
	}
	return true
}

// Unusable says what an outside address waits for before clients can use it; "" if nothing. m is its member, or nil.
func (p *Pass) Unusable(ctx context.Context, m *Member, address *v1alpha2.ExternalAddress) string {
	if address == nil {
		return "an address; if this lasts, see its events, and check that this Kubernetes has load balancers"
	}
	if render.Certificate(p.Set, nil) == nil {
		return "" // nobody is about to add a name to a certificate of the user's own
	}
	issued, _ := p.secrets.Certificate(ctx, render.TLSSecretName(p.Set), render.TLSServerName(render.MemberNode(p.Set, render.Member{})))
	for _, host := range render.Hosts(address) {
		if !issued.Covers(host) {
			return fmt.Sprintf("Certificate %s to be issued with %s", render.ObjectName(p.Set.GetName()), host)
		}
	}
	if m != nil && m.Server != nil {
		endpoint, err := p.secrets.Endpoint(ctx, m.Node, m.Pod)
		if loaded, _ := servers.ServesCertificate(ctx, endpoint); err != nil || !loaded {
			return "its server to load the new certificate"
		}
	}
	return ""
}
