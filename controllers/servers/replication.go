package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

var replicationDirectives = []string{agent.DirectivePrimaryConfig, agent.DirectiveNodeName, agent.DirectiveRelayIPv4, agent.DirectiveRelayIPv6, "bind"}

// ObserveReplicated reads the state of a Valkey's server. It returns ErrLoading until the agent has set its DataStatus.
func (c *Conn) ObserveReplicated(ctx context.Context) (*topology.ReplicatedServer, error) {
	server, err := c.ObserveOwn(ctx)
	if err == nil && server.Name == "" {
		return nil, ErrLoading
	}
	return server, err
}

// ObserveOwn is ObserveReplicated for the agent, which has yet to set it.
func (c *Conn) ObserveOwn(ctx context.Context) (*topology.ReplicatedServer, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	replies := c.client.DoMulti(ctx,
		c.command("INFO", "server", "replication", "persistence", "memory", "clients", "keyspace"),
		c.command(slices.Concat([]string{"CONFIG", "GET"}, replicationDirectives, healthDirectives)...),
	)
	text, infoErr := textOf(replies[0])
	notes, notesErr := replies[1].AsStrMap()
	if err := cmp.Or(infoErr, notesErr); err != nil {
		return nil, fmt.Errorf("reading the server's state: %w", err)
	}
	info := ParseInfo(text)
	if info.Loading() {
		return nil, ErrLoading
	}
	name, text, _ := strings.Cut(notes[agent.DirectiveNodeName], "_")
	data, _ := agent.ParseDataStatus(text)
	server := &topology.ReplicatedServer{
		Server: info.server(notes), Data: data, Config: agent.ParsePrimaryConfig(notes[agent.DirectivePrimaryConfig]),
		PrimarySilence: info.primarySilence(),
		RelayTo:        cmp.Or(notes[agent.DirectiveRelayIPv4], notes[agent.DirectiveRelayIPv6]), Closed: notes["bind"] == "",
	}
	server.Name, server.Offset, server.Electable = name, info.StreamOffset(), data.Electable()
	if info["master_port"] != agent.NobodyPort {
		server.PrimaryIP = info["master_host"]
	}
	return server, nil
}

// StreamOffset is like Offset, and also holds for a replica that has no primary.
func (i Info) StreamOffset() int64 { return i.Int("master_repl_offset") }

func (i Info) primarySilence() time.Duration {
	name := "master_link_down_since_seconds"
	if i.LinkUp() {
		name = "master_last_io_seconds_ago"
	}
	if _, known := i[name]; !known || i.Int(name) < 0 {
		return topology.Never
	}
	return time.Duration(i.Int(name)) * time.Second
}

// SetDataStatus publishes what an agent says about the server of the named node.
func (c *Conn) SetDataStatus(ctx context.Context, node string, status agent.DataStatus) error {
	return c.SetConfig(ctx, map[string]string{agent.DirectiveNodeName: node + "_" + status.String()})
}

// SetPrimaryConfig tells a primary's agent what to do.
func (c *Conn) SetPrimaryConfig(ctx context.Context, config agent.PrimaryConfig) error {
	return c.SetConfig(ctx, map[string]string{agent.DirectivePrimaryConfig: config.String()})
}

// Promote makes a replica a primary.
func (c *Conn) Promote(ctx context.Context, config agent.PrimaryConfig) error {
	if err := c.SetPrimaryConfig(ctx, config); err != nil {
		return err
	}
	return c.run(ctx, "REPLICAOF", "NO", "ONE")
}

// Follow makes the server a replica of the one at ip, whose data will replace its own.
func (c *Conn) Follow(ctx context.Context, ip string) error {
	return c.run(ctx, "REPLICAOF", ip, strconv.Itoa(agent.ClientPort))
}

// FollowNobody makes the server a replica of nobody. It keeps its data.
func (c *Conn) FollowNobody(ctx context.Context) error {
	return c.run(ctx, "REPLICAOF", agent.NobodyHost, agent.NobodyPort)
}

// DisconnectClients closes every connection but those of replication and of the operator's user.
func (c *Conn) DisconnectClients(ctx context.Context) error {
	return errors.Join(
		c.run(ctx, "CLIENT", "KILL", "TYPE", "normal", "NOT-USER", agent.OperatorUser),
		c.run(ctx, "CLIENT", "KILL", "TYPE", "pubsub"),
	)
}

// DisconnectIdleClients closes those of the applications' connections that wait for no reply.
func (c *Conn) DisconnectIdleClients(ctx context.Context) error {
	return c.run(ctx, "CLIENT", "KILL", "TYPE", "normal", "NOT-USER", agent.OperatorUser, "NOT-FLAGS", "b")
}

// RelayTo tells the server's agent where to pass new connections.
func (c *Conn) RelayTo(ctx context.Context, ip string) error {
	v4, v6 := ip, ""
	if strings.Contains(ip, ":") {
		v4, v6 = "", ip
	}
	return c.SetConfig(ctx, map[string]string{agent.DirectiveRelayIPv4: v4, agent.DirectiveRelayIPv6: v6})
}

// Listen has the server take new TCP connections at these addresses, or refuse them all with "". Open ones stay.
func (c *Conn) Listen(ctx context.Context, bind string) error {
	return c.SetConfig(ctx, map[string]string{"bind": bind})
}

// ResumeWrites ends a pause.
func (c *Conn) ResumeWrites(ctx context.Context) error { return c.run(ctx, "CLIENT", "UNPAUSE") }
