package cluster

import (
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// foundAt reports whether a server's line about the member has its pod's address. An outside address hides that, and leaves only the link to go by.
func (m *member) foundAt(seen topology.Peer) bool {
	return seen.IP == m.Pod.IP || (m.Server.ExternalIP != "" && seen.IP == m.Server.ExternalIP && !seen.Disconnected && seen.Reachable())
}

// addressKnown reports whether every server would send clients to the address that the member announces.
func (c *cluster) addressKnown(m *member) bool {
	return !slices.ContainsFunc(c.answering, func(viewer *member) bool {
		seen := viewer.Server.View[m.Server.ID]
		return !m.Server.AnnouncedAs(seen) || (m.Server.ExternalIP == "" && seen.IP != m.Pod.IP && viewer != m)
	})
}

// awaitsAddress keeps slots from a member that outside clients could not follow them to. It returns what is waited for, or "".
func (c *cluster) awaitsAddress(m *member) string {
	served := plan.Find(c.answering, func(other *member) bool { return other.Server.TakesWrites() && other.Server.Announces() }) != nil
	if c.desired.External && served && m.Server != nil && (!m.Server.Announces() || !c.addressKnown(m)) {
		return m.Name + " to announce its outside address"
	}
	return ""
}
