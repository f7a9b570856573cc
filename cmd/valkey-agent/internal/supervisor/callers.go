package supervisor

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/http"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

// peerProof is good for one address, since a stale address may lead to a stranger.
func peerProof(password, ip string) string {
	mac := hmac.New(sha256.New, []byte(password))
	mac.Write(net.ParseIP(ip))
	return hex.EncodeToString(mac.Sum(nil))
}

// callers is what tells those that may learn more than health from those that may not.
type callers struct{ uid, password string }

func (c callers) isPeer(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local != nil && c.password != "" && hmac.Equal([]byte(r.Header.Get(agent.PeerHeader)), []byte(peerProof(c.password, local.IP.String())))
}

func (c callers) readsNode(r *http.Request) bool {
	return c.uid != "" && hmac.Equal([]byte(r.Header.Get(agent.UIDHeader)), []byte(c.uid))
}

// callPeer returns the start of another agent's answer; nil if there is none.
func (p *pod) callPeer(ctx context.Context, method, ip, path string) []byte {
	if ip == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+servers.Address(ip, agent.ProbePort)+path, nil)
	if err != nil {
		return nil
	}
	request.Header.Set(agent.PeerHeader, peerProof(p.operatorPassword, ip))
	// A transport of its own takes no proxy from the environment.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	return answer
}

// askHeld lists the former primaries that are held back at these addresses.
func (p *pod) askHeld(ctx context.Context, ips []string) (all []agent.HeldPrimary) {
	for _, ip := range ips {
		var held agent.HeldPrimary
		if json.Unmarshal(p.callPeer(ctx, http.MethodGet, ip, agent.HeldPath), &held) == nil && held.ID != "" {
			all = append(all, held)
		}
	}
	return all
}
