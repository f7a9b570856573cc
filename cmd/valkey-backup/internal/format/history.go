package format

import (
	"math"
	"slices"
	"time"
)

// Position is a place in a replication stream: the number of bytes so far under a replication ID.
type Position struct {
	ID     string `json:"replicationID"`
	Offset int64  `json:"offset"`
}

// Onward is the position that holds all that the ID will ever have.
func (p Position) Onward() Position { return Position{p.ID, math.MaxInt64} }

// Promotion is a change of replication ID. The new stream has the former one's bytes up to its offset.
// One with no ID says that the former primary has outlasted its successor.
type Promotion struct {
	Former Position `json:"former"`
	ID     string   `json:"replicationID"`
	// Time is when it was noticed, and ServerStart when the process of the new primary began.
	Time        time.Time `json:"time"`
	ServerStart time.Time `json:"serverStart"`
}

// History is the promotions of all shards, oldest first.
type History []Promotion

// Lineage is the position and, newest first, how far it reaches into each former ID.
func (h History) Lineage(p Position) []Position {
	lineage := []Position{p}
	for _, promotion := range slices.Backward(h) {
		if promotion.ID == p.ID {
			p = Position{promotion.Former.ID, min(p.Offset, promotion.Former.Offset)}
			lineage = append(lineage, p)
		}
	}
	return lineage
}

// Holds reports whether the data at one position came about by way of another.
func (h History) Holds(p, earlier Position) bool {
	return slices.ContainsFunc(h.Lineage(p), func(l Position) bool { return l.ID == earlier.ID && l.Offset >= earlier.Offset })
}

// Kept is a primary's position at a time, less the writes that the shard discarded when a replica deposed it.
// A server that started later only came back from an older file, and what that lacks is what a recovery is for.
func (h History) Kept(p Position, at time.Time) Position {
	for _, promotion := range slices.Backward(h) {
		if promotion.Former.ID == p.ID && !promotion.ServerStart.After(at) {
			return Position{p.ID, min(p.Offset, promotion.Former.Offset)}
		}
	}
	return p
}
