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
}

// outranked lists our remembered replicas that are held back as primaries of an earlier epoch.
// The answer is not signed, so it counts only from a pod that knows such a replica's ID.
func (p *pod) outranked(ctx context.Context, remembered topology.View, ips []string) []string {
	me := remembered.Myself()
	var ids []string
	for _, ip := range ips {
		var held heldPrimary
		_ = json.Unmarshal(p.callPeer(ctx, http.MethodGet, ip, heldPath), &held) // anything else holds nobody
		if remembered[held.ID].PrimaryID == me.ID && held.Epoch < me.Epoch && !slices.Contains(ids, held.ID) {
			ids = append(ids, held.ID)
		}
	}
	return ids
}
