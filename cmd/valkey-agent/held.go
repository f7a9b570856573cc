package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"valkey.io/valkey-operator/controllers/podfiles"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/controllers/valkey"
)

// heldPath is where an agent says whom it holds back. Two former primaries of one shard
// have no server to answer for them, and would otherwise wait for each other for ever.
const heldPath = "/held"

type heldPrimary struct {
	ID    string `json:"id"`
	Epoch uint64 `json:"epoch"`
}

// outranked lists our remembered replicas that are held back as primaries of an earlier epoch.
// The answer needs no login, so it counts only from a pod that knows such a replica's ID.
func (p *pod) outranked(ctx context.Context, remembered topology.View, ips []string) []string {
	me := remembered.Myself()
	var ids []string
	for _, ip := range ips {
		held := askHeld(ctx, ip)
		if remembered[held.ID].PrimaryID == me.ID && held.Epoch < me.Epoch && !slices.Contains(ids, held.ID) {
			ids = append(ids, held.ID)
		}
	}
	return ids
}

func askHeld(ctx context.Context, ip string) (held heldPrimary) {
	if ip == "" {
		return held
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+valkey.Address(ip, podfiles.ProbePort)+heldPath, nil)
	if err != nil {
		return held
	}
	// A transport of its own takes no proxy from the environment.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return held
	}
	defer func() { _ = response.Body.Close() }()
	_ = json.NewDecoder(io.LimitReader(response.Body, 1024)).Decode(&held) // anything else holds nobody
	return held
}
