package servers

import (
	"context"
	"fmt"
	"net"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/controllers/topology"
)

// Source is what a follower that is no member needs to know of a server.
type Source struct {
	Primary, LinkUp bool
	Version         string
	Uptime          time.Duration
	Stream          topology.Stream
	// Offset is how far the data reaches in the stream, and FormerOffset how far that is also the former stream.
	Offset, FormerOffset int64
	// Backlog is the lowest offset from which it can continue a follower; -1 without a backlog.
	Backlog int64
	// Slots and Epoch count for a primary. Outside cluster mode that is every slot.
	Slots topology.Slots
	Epoch uint64
	// PeerIPs are its primary and its replicas.
	PeerIPs []string
	// CountsFollowers means that min-replicas-to-write is set, which takes any follower of a primary for a replica.
	CountsFollowers bool
	// Stopping means that it waits for its followers before it exits.
	Stopping, WritesPaused, AppendOnly bool
	Keys, UsedMemory                   int64
}

// ObserveSource reads the offset and the slots in one round trip, so that they belong together.
func (c *Conn) ObserveSource(ctx context.Context, cluster bool) (Source, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	commands := []valkeygo.Completed{c.command("INFO", "server", "clients", "memory", "persistence", "replication", "keyspace")}
	if cluster {
		commands = append(commands, c.command("CLUSTER", "NODES"))
	}
	replies := c.client.DoMulti(ctx, commands...)
	text, err := textOf(replies[0])
	if err != nil {
		return Source{}, fmt.Errorf("INFO: %w", err)
	}
	info := ParseInfo(text)
	if info.Loading() {
		return Source{}, ErrLoading
	}
	source := Source{
		Primary: info.Primary(), LinkUp: info.LinkUp(), Version: info["valkey_version"], Uptime: time.Duration(info.Int("uptime_in_seconds")) * time.Second,
		Stream: topology.Stream{ID: info["master_replid"], FormerID: info["master_replid2"]},
		Offset: info.StreamOffset(), FormerOffset: info.Int("second_repl_offset") - 1, Backlog: info.Int("repl_backlog_first_byte_offset") - 1,
		Slots: topology.AllSlots(), PeerIPs: info.ReplicaIPs(), CountsFollowers: info["min_slaves_good_slaves"] != "",
		Stopping: info["shutdown_in_milliseconds"] != "", WritesPaused: info["paused_actions"] != "none", AppendOnly: info.AppendOnly(),
		Keys: info.Keys(), UsedMemory: info.DataMemory(),
	}
	if source.LinkUp {
		source.PeerIPs = append(source.PeerIPs, info["master_host"])
	}
	if cluster {
		view, err := viewOf(replies[1])
		if err != nil {
			return Source{}, err
		}
		source.Slots, source.Epoch = view.Myself().Slots, view.Myself().Epoch
	}
	return source, nil
}

// Connect opens a connection and says nothing on it, for replication, which no client library speaks.
func (e Endpoint) Connect(ctx context.Context) (net.Conn, error) {
	config, err := e.TLS.config()
	if err != nil {
		return nil, err
	}
	return e.connect(ctx, &net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}, config)
}
