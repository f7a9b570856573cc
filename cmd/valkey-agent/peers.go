package main

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

const peerTimeout = time.Second

// peer is another server of this cluster that answered.
type peer struct {
	*topology.Server
	address string
}

func (p *pod) dialPeer(ctx context.Context, ip string) (*servers.Conn, error) {
	tls, err := p.tls()
	if err != nil {
		return nil, err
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

// askPeers observes the servers at these addresses, side by side, and returns each one that answers once.
func (p *pod) askPeers(ctx context.Context, ips []string) []peer {
	return p.observePeers(ctx, ips, (*servers.Conn).Observe)
}

func (p *pod) observePeers(ctx context.Context, ips []string, observe func(*servers.Conn, context.Context) (*topology.Server, error)) []peer {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	var (
		mu    sync.Mutex
		wg    sync.WaitGroup
		peers []peer
	)
	for _, ip := range slices.Compact(slices.Sorted(slices.Values(ips))) {
		if ip == "" || ip == p.ip {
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
			// A dual-stack pod answers at two addresses.
			if err == nil && !slices.ContainsFunc(peers, func(seen peer) bool { return seen.RunID == server.RunID }) {
				peers = append(peers, peer{Server: server, address: ip})
			}
		})
	}
	wg.Wait()
	return peers
}

func addressesOf(peers []topology.Peer) []string {
	ips := make([]string, len(peers))
	for i, known := range peers {
		ips[i] = known.IP
	}
	return ips
}

// promote asks a replica to take over, and reports whether it did before ctx ended or it began to stop.
func (p *pod) promote(ctx context.Context, replica peer, mode topology.FailoverMode) bool {
	conn, err := p.dialPeer(ctx, replica.address)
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
