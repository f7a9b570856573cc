package main

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// heldPath is where an agent says whom it holds back. Two former primaries of one shard
// have no server to answer for them, and would otherwise wait for each other for ever.
const heldPath = "/held"

type heldPrimary struct {
	ID    string `json:"id"`
	Epoch uint64 `json:"epoch"`
	Name  string `json:"name"`
	// HasData means that it has a file to load.
	HasData bool `json:"hasData"`
}

func (p *pod) askHeld(ctx context.Context, ip string) (held heldPrimary) {
	_ = json.Unmarshal(p.callPeer(ctx, http.MethodGet, ip, heldPath), &held) // anything else holds nobody
	return held
}

// yieldsTo reports whether the held primary led the shard of the named member before that one did.
// One that was deposed while it was down is remembered as a primary, so only its name shows its shard.
func (h heldPrimary) yieldsTo(remembered topology.View, name string) bool {
	me := remembered.Myself()
	seen, known := remembered[h.ID]
	return known && h.Epoch < me.Epoch && (seen.PrimaryID == me.ID || sameShard(h.Name, name))
}

// outranked lists the members of our shard that are held back as primaries of an earlier epoch.
// The answer is not signed, so it counts only from a pod that knows such a member's ID.
func (p *pod) outranked(ctx context.Context, remembered topology.View, ips []string) []string {
	var ids []string
	for _, ip := range ips {
		if held := p.askHeld(ctx, ip); held.yieldsTo(remembered, p.settings.Name) && !slices.Contains(ids, held.ID) {
			ids = append(ids, held.ID)
		}
	}
	return ids
}
