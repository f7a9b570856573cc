package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

// Outside cluster mode the server ignores its cluster directives, so the operator and the agent
// leave each other notes in two of them. They are read in one round trip with the server's state.
const (
	directiveCharter = "cluster-announce-hostname"
	directiveWord    = DirectiveNodeName
)

// A server that follows port 0 follows nobody. It refuses writes, and refuses to be copied.
const (
	NobodyHost = "127.0.0.1"
	NobodyPort = "0"
)

// ObserveReplicated reads the state of a Valkey's server. It returns ErrLoading until the agent has given its word.
func (c *Conn) ObserveReplicated(ctx context.Context) (*topology.Server, error) {
	server, err := c.ObserveOwn(ctx)
	if err == nil && server.Name == "" {
		return nil, ErrLoading
	}
	return server, err
}

// ObserveOwn is ObserveReplicated for the agent, which has yet to give that word.
func (c *Conn) ObserveOwn(ctx context.Context) (*topology.Server, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	replies := c.client.DoMulti(ctx,
		c.command("INFO", "server", "replication", "persistence", "memory", "clients", "keyspace"),
		c.command(append([]string{"CONFIG", "GET", directiveCharter, directiveWord}, healthDirectives...)...),
	)
	text, infoErr := textOf(replies[0])
	notes, notesErr := replies[1].AsStrMap()
	if err := cmp.Or(infoErr, notesErr); err != nil {
		return nil, fmt.Errorf("reading the server's state: %w", err)
	}
	info := parseInfo(text)
	if info.Loading() {
		return nil, ErrLoading
	}
	name, wordText, _ := strings.Cut(notes[directiveWord], "_")
	word, _ := topology.ParseWord(wordText)
	replication := &topology.Replication{
		Word:           word,
		Charter:        topology.ParseCharter(notes[directiveCharter]),
		ID:             info["master_replid"],
		PrimarySilence: info.primarySilence(),
	}
	if info["master_port"] != NobodyPort {
		replication.PrimaryIP = info["master_host"]
	}
	return &topology.Server{
		Peer:        topology.Peer{Primary: info.Primary()},
		Name:        name,
		RunID:       info["run_id"],
		LinkUp:      info.LinkUp(),
		Electable:   word.Live && !word.Stopping,
		Offset:      info.StreamOffset(),
		Keys:        info.keys(),
		AppendOnly:  info["aof_enabled"] == "1",
		MaxMemory:   info.Int("maxmemory"),
		Health:      info.health(notes),
		Replication: replication,
	}, nil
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

// GiveWord publishes what an agent says about the server of the named node.
func (c *Conn) GiveWord(ctx context.Context, node string, word topology.Word) error {
	return c.SetConfig(ctx, map[string]string{directiveWord: node + "_" + word.String()})
}

// SetCharter tells a primary's agent its terms.
func (c *Conn) SetCharter(ctx context.Context, charter topology.Charter) error {
	return c.SetConfig(ctx, map[string]string{directiveCharter: charter.String()})
}

// Promote makes a replica a primary under a charter.
func (c *Conn) Promote(ctx context.Context, charter topology.Charter) error {
	if err := c.SetCharter(ctx, charter); err != nil {
		return err
	}
	return c.run(ctx, "REPLICAOF", "NO", "ONE")
}

// Follow makes the server a replica of the one at ip, whose data will replace its own.
func (c *Conn) Follow(ctx context.Context, ip string, port int) error {
	return c.run(ctx, "REPLICAOF", ip, strconv.Itoa(port))
}

// Hold makes the server a replica of nobody. It keeps its data.
func (c *Conn) Hold(ctx context.Context) error {
	return c.run(ctx, "REPLICAOF", NobodyHost, NobodyPort)
}

// DisconnectClients closes every connection but those of replication and of the given user.
func (c *Conn) DisconnectClients(ctx context.Context, spared string) error {
	return errors.Join(
		c.run(ctx, "CLIENT", "KILL", "TYPE", "normal", "NOT-USER", spared),
		c.run(ctx, "CLIENT", "KILL", "TYPE", "pubsub"),
	)
}
