package servers

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// fields are the NAME=VALUE pairs of one line of CLIENT LIST, or of one replica in INFO.
type fields []string

func (f fields) text(name string) string {
	for _, pair := range f {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (f fields) seconds(name string) time.Duration {
	n, err := strconv.Atoi(f.text(name))
	if err != nil {
		return topology.Never
	}
	return time.Duration(n) * time.Second
}

func (c *Conn) clients(ctx context.Context, filter ...string) (clients []fields, err error) {
	text, err := textOf(c.do(ctx, append([]string{"CLIENT", "LIST"}, filter...)...))
	if err != nil {
		return nil, fmt.Errorf("CLIENT LIST: %w", err)
	}
	for line := range strings.Lines(text) {
		clients = append(clients, strings.Fields(line))
	}
	return clients, nil
}

// replicas reads lines such as slave0:ip=10.0.0.1,port=6379,state=online,offset=14,lag=0.
func (i Info) replicas() (replicas []fields) {
	for n := range i.Int("connected_slaves") {
		replicas = append(replicas, strings.Split(i["slave"+strconv.FormatInt(n, 10)], ","))
	}
	return replicas
}

// listening leaves out the followers that name no port, such as the archiver. None is a copy, and no write may wait for one.
func (i Info) listening() []fields {
	return slices.DeleteFunc(i.replicas(), func(replica fields) bool { return replica.text("port") == "0" })
}

// ReplicaIPs are the addresses of the servers that follow this one, from the replication section.
func (i Info) ReplicaIPs() (ips []string) {
	for _, replica := range i.listening() {
		ips = append(ips, replica.text("ip"))
	}
	return ips
}

// ReplicaAddresses are the same with their ports.
func (i Info) ReplicaAddresses() (addresses []string) {
	for _, replica := range i.listening() {
		addresses = append(addresses, net.JoinHostPort(replica.text("ip"), replica.text("port")))
	}
	return addresses
}

// SendingCopy reports a replica that has yet to acknowledge a full sync, from the replication section.
func (i Info) SendingCopy() bool {
	return slices.ContainsFunc(i.listening(), func(replica fields) bool { return replica.text("state") != "online" || replica.text("offset") == "0" })
}

// Followers lists whatever follows the server and is past its first transfer.
func (c *Conn) Followers(ctx context.Context) (online []topology.Follower, err error) {
	clients, err := c.clients(ctx, "TYPE", "replica")
	if err != nil {
		return nil, err
	}
	info, err := c.Info(ctx, "replication")
	var members []string
	for _, client := range clients {
		if ip, _, _ := net.SplitHostPort(client.text("addr")); client.text("user") == agent.ReplicationUser {
			members = append(members, ip)
		}
	}
	for _, replica := range info.replicas() {
		// A member may announce another address, which matters only where there is something to tell it from.
		ours := len(members) == len(info.listening()) || slices.Contains(members, replica.text("ip"))
		if replica.text("state") == "online" {
			online = append(online, topology.Follower{Member: ours && replica.text("port") != "0", Silence: replica.seconds("lag")})
		}
	}
	return online, err
}

// OperatorSilence is how long the server has had no command from a Pool; Never if none is connected.
func (c *Conn) OperatorSilence(ctx context.Context) (time.Duration, error) {
	clients, err := c.clients(ctx, "NAME", poolClientName)
	silence := topology.Never
	for _, client := range clients {
		silence = min(silence, client.seconds("idle"))
	}
	return silence, err
}

// CloseIdlest closes up to count of the applications' connections, those first that have been idle longest.
func (c *Conn) CloseIdlest(ctx context.Context, count int) error {
	clients, err := c.clients(ctx, "TYPE", "normal", "NOT-USER", agent.OperatorUser)
	if err != nil || len(clients) == 0 {
		return err
	}
	slices.SortStableFunc(clients, func(a, b fields) int { return int(b.seconds("idle").Seconds() - a.seconds("idle").Seconds()) })
	words := []string{"CLIENT", "KILL", "ID"}
	for _, client := range clients[:min(count, len(clients))] {
		words = append(words, client.text("id"))
	}
	return c.run(ctx, words...)
}
