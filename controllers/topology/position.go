// Package topology holds plain values that describe a Valkey cluster: slots,
// roles, membership, and what is not known.
package topology

import (
	"fmt"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/agent"
)

// MaxIndex bounds shard and node indices. No cluster can have more shards than slots.
const MaxIndex = SlotCount - 1

// ParseIndex reads a canonical decimal index from 0 to MaxIndex: no sign, space or leading zero.
func ParseIndex(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > MaxIndex || strconv.Itoa(n) != text {
		return 0, false
	}
	return n, true
}

// Position is a member's place in its cluster.
type Position struct {
	Shard int
	Index int
}

// Naming is how one owner names its nodes.
type Naming struct {
	Owner string
	// In ModeReplication every node is in shard 0, and its name does not say so.
	Mode agent.Mode
}

// NodeName is the name of the ValkeyNode at a position.
func (n Naming) NodeName(at Position) string {
	if n.Mode == agent.ModeReplication {
		return fmt.Sprintf("%s-%d", n.Owner, at.Index)
	}
	return fmt.Sprintf("%s-%d-%d", n.Owner, at.Shard, at.Index)
}

// Position is the inverse of NodeName.
func (n Naming) Position(node string) (Position, bool) {
	rest, found := strings.CutPrefix(node, n.Owner+"-")
	if !found {
		return Position{}, false
	}
	if n.Mode == agent.ModeReplication {
		return ParsePosition("0", rest)
	}
	shard, index, _ := strings.Cut(rest, "-")
	return ParsePosition(shard, index)
}

// ParsePosition reads a position from the values of the two index labels.
func ParsePosition(shard, index string) (Position, bool) {
	s, shardOK := ParseIndex(shard)
	i, indexOK := ParseIndex(index)
	return Position{Shard: s, Index: i}, shardOK && indexOK
}
