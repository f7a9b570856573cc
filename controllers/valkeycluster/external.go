package valkeycluster

import (
	"context"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/render"
)

// lookupLimit bounds the time that one pass spends on DNS.
const lookupLimit = time.Second

// ensureExternal gives each member a Service for outside clients, and has its server announce that.
// Clients inside follow the same redirects, so an address is announced only while it works.
func (p *pass) ensureExternal(ctx context.Context, inside *corev1.Service) {
	exposed := p.EnsureExternal(ctx, inside)
	lookups, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	inUse := map[string]bool{render.ExternalServiceName(p.cluster.Name): true}
	for _, name := range p.NodeNames() {
		// A load balancer takes minutes to make, so it waits for a ValkeyNode that is about to be created again.
		inUse[render.ExternalServiceName(name)] = exposed
	}
	next := make([]*v1alpha2.ExternalAddress, len(p.Members))
	for i, m := range p.Members {
		if exposed && m.Node.DeletionTimestamp == nil {
			p.Note(p.Ensure(ctx, p.cluster, render.MemberService(p.cluster, m.Node.Name)))
			next[i] = p.usableAddress(ctx, lookups, m)
		}
		// A Service stays until no server sends clients to it.
		inUse[render.ExternalServiceName(m.Node.Name)] = exposed || m.Node.Spec.ExternalAddress != nil || !confirmed(m) || !p.next.AddressesAgreed
	}
	p.settleEndpointType(next)
	for i, m := range p.Members {
		if m.Node.DeletionTimestamp == nil && !ptr.Equal(next[i], m.Node.Spec.ExternalAddress) {
			patch := client.MergeFrom(m.Node.DeepCopy())
			m.Node.Spec.ExternalAddress = next[i]
			p.Note(client.IgnoreNotFound(p.Client.Patch(ctx, m.Node, patch)))
		}
	}
	for name, service := range p.ExternalServices {
		if !inUse[name] {
			p.Note(p.Remove(ctx, p.cluster, service))
		} else if render.External(p.cluster) == nil {
			p.Progress(nodeset.ReasonWaitingForAddress, "the servers are going back to their pods' addresses")
		}
	}
}

// usableAddress is the address of the member's Service or, until clients can use that, the one that it has.
func (p *pass) usableAddress(ctx, lookups context.Context, m *nodeset.Member) *v1alpha2.ExternalAddress {
	present, address := m.Node.Spec.ExternalAddress.DeepCopy(), p.ExternalAddress(m)
	if present != nil {
		present.PreferredEndpointType = ""
	}
	if present != nil && (m.HostIP() == "" || ptr.Equal(present, address)) {
		return present
	}
	why := p.Unusable(ctx, m, address)
	if why == "" && address.Hostname != "" {
		if _, err := net.DefaultResolver.LookupHost(lookups, address.Hostname); err != nil {
			why = "the name " + address.Hostname + " to resolve inside Kubernetes too"
		}
	}
	if why == "" {
		return address
	}
	if m.HostIP() != "" { // the planner reports a pod that has no machine
		p.Progress(nodeset.ReasonWaitingForAddress, "Service %s waits for %s", render.ExternalServiceName(m.Node.Name), why)
	}
	return present
}

// settleEndpointType has the servers redirect by name only while each knows the name of every other.
// A server that prefers names sends clients to "?" for a peer that has none.
func (p *pass) settleEndpointType(next []*v1alpha2.ExternalAddress) {
	byName := slices.ContainsFunc(p.Members, func(m *nodeset.Member) bool {
		return ptr.Deref(m.Node.Spec.ExternalAddress, v1alpha2.ExternalAddress{}).PreferredEndpointType == v1alpha2.EndpointHostname
	})
	known := p.next.AddressesAgreed && !slices.ContainsFunc(p.Members, func(m *nodeset.Member) bool { return m.Server != nil && !confirmed(m) })
	all, dropped := true, false
	for i, m := range p.Members {
		has, gets := hostnameOf(m.Node.Spec.ExternalAddress) != "", hostnameOf(next[i]) != ""
		// A failover can give slots to a server that has no name yet.
		owner := p.servers[m.Node.Name] != nil && p.servers[m.Node.Name].TakesWrites()
		all, dropped = all && has && gets, dropped || (!gets && ((has && m.Node.DeletionTimestamp == nil) || (byName && owner)))
	}
	for i, m := range p.Members {
		switch present := m.Node.Spec.ExternalAddress; {
		case dropped && (byName || !known) && present != nil:
			next[i] = present.DeepCopy()
			next[i].PreferredEndpointType = ""
		case !dropped && hostnameOf(next[i]) != "" && (byName || (all && known)):
			next[i].PreferredEndpointType = v1alpha2.EndpointHostname
		}
	}
}

func hostnameOf(address *v1alpha2.ExternalAddress) string {
	return ptr.Deref(address, v1alpha2.ExternalAddress{}).Hostname
}

// confirmed reports a member whose server has the directives of its present spec.
func confirmed(m *nodeset.Member) bool {
	return m.Node.Status.ObservedGeneration == m.Node.Generation && meta.IsStatusConditionTrue(m.Node.Status.Conditions, v1alpha2.ConditionLiveConfigApplied)
}
