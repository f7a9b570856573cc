package supervisor

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

const peerTimeout = time.Second

func (p *pod) dialPeer(ctx context.Context, ip string) (*servers.Conn, error) {
	tls, err := p.tls()
	if err != nil {
		return nil, err
	}
	if p.AllowPlaintext && p.settings.PlaintextPeers {
		tls = servers.TLS{}
	}
	return servers.Dial(ctx, servers.Endpoint{
		Address:  servers.Address(ip, agent.ClientPort),
		Username: agent.OperatorUser,
		Password: p.operatorPassword,
		TLS:      tls,
	})
}

// lookUpPeers lists the shard's pods. A failed look-up lists none, which only prolongs a wait.
func (p *pod) lookUpPeers(ctx context.Context) []string {
	if p.settings.PeerService == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupHost(ctx, p.settings.PeerService)
	return ips
}

// askPeers observes the cluster's servers at these addresses, and returns each one that answers once.
func (p *pod) askPeers(ctx context.Context, ips []string) (peers []decide.Peer) {
	answers := observePeers(ctx, p, ips, (*servers.Conn).Observe)
	for _, ip := range slices.Sorted(maps.Keys(answers)) {
		// A dual-stack pod answers at two addresses.
		if !slices.ContainsFunc(peers, func(seen decide.Peer) bool { return seen.RunID == answers[ip].RunID }) {
			peers = append(peers, decide.Peer{ClusterServer: answers[ip], Address: ip})
		}
	}
	return peers
}

// observePeers asks the servers side by side, and returns the answers by address.
func observePeers[S any](ctx context.Context, p *pod, ips []string, observe func(*servers.Conn, context.Context) (S, error)) map[string]S {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	var (
		mu      sync.Mutex
		wg      sync.WaitGroup
		answers = map[string]S{}
	)
	for _, ip := range slices.Compact(slices.Sorted(slices.Values(ips))) {
		if ip == "" || ip == p.IP {
			continue
		}
		wg.Go(func() {
			conn, err := p.dialPeer(ctx, ip)
			if err != nil {
				return
			}
			defer conn.Close()
			server, err := observe(conn, ctx)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answers[ip] = server
			}
		})
	}
	wg.Wait()
	return answers
}

func replicaIPs(view topology.View) (ips []string) {
	for _, replica := range view.ReplicasOf(view.Myself().ID) {
		ips = append(ips, replica.IP)
	}
	return ips
}

// promote asks a replica to take over, and reports whether it did before ctx ended or it began to stop.
func (p *pod) promote(ctx context.Context, replica decide.Peer, mode topology.FailoverMode) bool {
	conn, err := p.dialPeer(ctx, replica.Address)
	if err != nil {
		return false
	}
	defer conn.Close()
	if conn.Failover(ctx, mode) != nil {
		return false
	}
	for sleep(ctx, 10*time.Millisecond) {
		info, err := conn.Info(ctx, "replication")
		if err != nil || info.Primary() {
			return err == nil
		}
		// A server with no name has no agent to say that it is stopping.
		if !replica.Electable || replica.Health.PrimaryBusy || replica.Name == "" {
			continue
		}
		if noFailover, _ := conn.Config(ctx, agent.DirectiveNoFailover); noFailover != "no" {
			return false
		}
	}
	return false
}
