package topology

import (
	"fmt"
	"strconv"
	"strings"
)

// Peer is one line of CLUSTER NODES: what one server believes about another, or about itself.
type Peer struct {
	ID string
	// IP is empty where the server has no usable address for the peer. Over TCP it is the peer's ExternalIP, if that has one.
	IP string
	// Port and Hostname are those that clients are given.
	Port, Hostname string
	// Disconnected means that the server has no link to the peer on the cluster bus.
	Disconnected bool
	Myself       bool
	Primary      bool
	// PrimaryID is the primary that a replica follows.
	PrimaryID string
	// Suspected means that this server gets no answer; Failed, that a majority agreed.
	Suspected bool
	Failed    bool
	// Handshake marks a meeting in progress. The ID is a placeholder until it ends.
	Handshake bool
	Epoch     uint64
	Slots     Slots
}

// Reachable reports whether the server that holds this belief hears from the peer.
func (p Peer) Reachable() bool {
	return p.Myself || (!p.Suspected && !p.Failed && !p.Handshake && p.IP != "")
}

// View is one server's picture of its cluster, by node ID.
type View map[string]Peer

// ParseView reads the output of CLUSTER NODES, or a nodes.conf file.
func ParseView(text string) (View, error) {
	view := View{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "vars" {
			continue
		}
		peer, err := parsePeer(fields)
		if err != nil {
			return nil, fmt.Errorf("cluster node %q: %w", fields[0], err)
		}
		view[peer.ID] = peer
	}
	if !view.Myself().Myself {
		return nil, fmt.Errorf("none of the %d cluster nodes is flagged myself", len(view))
	}
	return view, nil
}

func parsePeer(fields []string) (Peer, error) {
	if len(fields) < 8 {
		return Peer{}, fmt.Errorf("has %d fields, want at least 8", len(fields))
	}
	peer := Peer{ID: fields[0]}
	// IPv6 addresses come without brackets, so the port follows the last colon.
	address, bus, _ := strings.Cut(fields[1], "@")
	colon := strings.LastIndexByte(address, ':')
	peer.IP, peer.Port, peer.Disconnected = address[:max(0, colon)], address[colon+1:], fields[7] == "disconnected"
	_, names, _ := strings.Cut(bus, ",")
	peer.Hostname, _, _ = strings.Cut(names, ",")
	for flag := range strings.SplitSeq(fields[2], ",") {
		switch flag {
		case "myself":
			peer.Myself = true
		case "master":
			peer.Primary = true
		case "fail?":
			peer.Suspected = true
		case "fail":
			peer.Failed = true
		case "handshake":
			peer.Handshake = true
		case "noaddr":
			peer.IP = ""
		}
	}
	if fields[3] != "-" {
		peer.PrimaryID = fields[3]
	}
	var err error
	if peer.Epoch, err = strconv.ParseUint(fields[6], 10, 64); err != nil {
		return Peer{}, fmt.Errorf("epoch: %w", err)
	}
	// Entries in brackets are slots in a legacy migration, not slots owned.
	owned, _, _ := strings.Cut(strings.Join(fields[8:], " "), "[")
	peer.Slots, err = ParseSlots(owned)
	return peer, err
}

// Myself is the server's own line.
func (v View) Myself() Peer {
	for _, peer := range v {
		if peer.Myself {
			return peer
		}
	}
	return Peer{}
}

// ReplicasOf lists the peers that follow a primary.
func (v View) ReplicasOf(id string) []Peer {
	var replicas []Peer
	for _, peer := range v {
		if !peer.Primary && peer.PrimaryID == id {
			replicas = append(replicas, peer)
		}
	}
	return replicas
}

// Assigned are the slots that have an owner.
func (v View) Assigned() (slots Slots) {
	for _, peer := range v {
		slots = slots.Union(peer.Slots)
	}
	return slots
}

// GivenAway are the slots that another view credits this server with, although it knows them to have a new owner.
func (v View) GivenAway(other View) Slots {
	me := v.Myself()
	seen := other[me.ID]
	if seen.Epoch > me.Epoch {
		return nil // this view is an old file, and the server may have taken them since
	}
	return seen.Slots.Without(me.Slots).Intersect(v.Assigned())
}

// Voters counts the primaries that own slots, and those of them that are reachable.
func (v View) Voters() (all, reachable int) {
	for _, peer := range v {
		if peer.Primary && !peer.Slots.Empty() {
			all++
			if peer.Reachable() {
				reachable++
			}
		}
	}
	return all, reachable
}

// CanElectWithout reports whether the other reachable primaries make a majority.
// The primary being replaced counts towards the total but casts no vote.
func (v View) CanElectWithout(id string) bool {
	all, reachable := v.Voters()
	if gone := v[id]; gone.Primary && !gone.Slots.Empty() && gone.Reachable() {
		reachable--
	}
	return reachable > all/2
}
