package podspec

import (
	"net/netip"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// CIDR checks an address range in the strict form, which every release of Kubernetes reads alike.
func (p Problems) CIDR(path, cidr string) (prefix netip.Prefix, valid bool) {
	prefix, err := netip.ParsePrefix(cidr)
	if valid = err == nil && len(validation.IsValidCIDR(nil, cidr)) == 0; !valid {
		p.Add(path, cidr, "must be an address range such as 10.0.0.0/8 or 192.0.2.7/32, with no bit set beyond its length")
	}
	return prefix, valid
}

// PolicyPeers checks the peers of a NetworkPolicy's rule.
func (p Problems) PolicyPeers(path string, peers []networkingv1.NetworkPolicyPeer) {
	for i, peer := range peers {
		at := fault.Item(path, i)
		p.selector(at+".podSelector", peer.PodSelector)
		p.selector(at+".namespaceSelector", peer.NamespaceSelector)
		if selects := peer.PodSelector != nil || peer.NamespaceSelector != nil; selects == (peer.IPBlock != nil) {
			p.Add(at, nil, "must have either an ipBlock, or a podSelector, a namespaceSelector or both")
		}
		if peer.IPBlock == nil {
			continue
		}
		block, valid := p.CIDR(at+".ipBlock.cidr", peer.IPBlock.CIDR)
		for j, cidr := range peer.IPBlock.Except {
			item := fault.Item(at+".ipBlock.except", j)
			if except, ok := p.CIDR(item, cidr); ok && valid && (!block.Contains(except.Addr()) || except.Bits() <= block.Bits()) {
				p.Add(item, cidr, "must be a smaller range within %s", block)
			}
		}
	}
}
