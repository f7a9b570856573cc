package servers

import (
	"context"
	"fmt"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// recentSave is how long a snapshot counts as proof that the next one will succeed.
const recentSave = 2 * time.Minute

// healthDirectives are what Info.health needs beside the sections server, clients, memory and persistence.
var healthDirectives = []string{agent.DirectiveReport, "save", "stop-writes-on-bgsave-error"}

// Health reads what Observe also does, from a server of any kind.
func (c *Conn) Health(ctx context.Context) (topology.Health, error) {
	info, err := c.Info(ctx, "server", "clients", "memory", "persistence")
	if err != nil {
		return topology.Health{}, err
	}
	config, err := c.do(ctx, append([]string{"CONFIG", "GET"}, healthDirectives...)...).AsStrMap()
	if err != nil {
		return topology.Health{}, fmt.Errorf("CONFIG GET: %w", err)
	}
	return info.health(config), nil
}

// Save starts a snapshot.
func (c *Conn) Save(ctx context.Context) error { return c.run(ctx, "BGSAVE", "SCHEDULE") }

// RewriteAppendOnly starts a rewrite of the append-only file.
func (c *Conn) RewriteAppendOnly(ctx context.Context) error { return c.run(ctx, "BGREWRITEAOF") }

// PurgeMemory has the allocator return freed memory to the kernel.
func (c *Conn) PurgeMemory(ctx context.Context) error { return c.run(ctx, "MEMORY", "PURGE") }

func (i Info) health(config map[string]string) topology.Health {
	health := topology.Health{
		Report:      agent.ParseReport(config[agent.DirectiveReport]),
		DataMemory:  i.DataMemory(),
		SaveTime:    i.SaveTime(),
		ClientsFull: i.ClientsFull(),
	}
	switch {
	case i.AppendOnly() && i["aof_last_write_status"] == "err":
		health.DiskError, health.RefusesWrites = topology.DiskErrorAppend, true
	case i["rdb_last_bgsave_status"] == "err":
		health.DiskError = topology.DiskErrorSave
		health.RefusesWrites = config["save"] != "" && config["stop-writes-on-bgsave-error"] == "yes"
	case i.AppendOnly() && i["aof_last_bgrewrite_status"] == "err":
		health.DiskError = topology.DiskErrorRewrite
	}
	health.Stored = i.stored(health)
	return health
}

func (i Info) stored(health topology.Health) topology.Stored {
	if i.AppendOnly() {
		// Only the first rewrite leaves the server with no whole file, and INFO does not tell it from a later one.
		switch {
		case i["aof_last_write_status"] == "err" || i["aof_last_bgrewrite_status"] == "err":
			return topology.StoredFailed
		case i["aof_rewrite_in_progress"] == "1" || i["aof_rewrite_scheduled"] == "1":
			return topology.StoredInProgress
		}
		return topology.StoredSafely
	}
	failed := health.DiskError == topology.DiskErrorSave
	// The old snapshot stays until the new one is whole. Data is hardly ever larger in a snapshot than in memory.
	needed := health.SnapshotSize + health.SnapshotSize/10
	if needed == 0 || failed {
		needed = max(needed, i.Int("used_memory_dataset"))
	}
	age := time.UnixMicro(i.Int("server_time_usec")).Sub(time.Unix(i.Int("rdb_last_save_time"), 0))
	switch {
	case i["rdb_bgsave_in_progress"] == "1":
		return topology.StoredInProgress
	case health.VolumePercent > 0 && health.VolumeFree < needed:
		return topology.StoredNoRoom
	case failed || i.Int("rdb_last_bgsave_time_sec") < 0 || age > recentSave:
		return topology.StoredStale
	}
	return topology.StoredSafely
}

// AppendOnly reports whether appendonly is on, from the persistence section.
func (i Info) AppendOnly() bool { return i["aof_enabled"] == "1" }

// SaveTime is how long the last snapshot took, from the persistence section.
func (i Info) SaveTime() time.Duration {
	return time.Duration(max(0, i.Int("rdb_last_bgsave_time_sec"))) * time.Second
}

// DataMemory is the memory that counts against maxmemory, from the memory section.
func (i Info) DataMemory() int64 { return i.Int("used_memory") - i.Int("mem_not_counted_for_evict") }

// ClientsFull reports a server that would refuse a connection, from the clients section.
func (i Info) ClientsFull() bool {
	taken := i.Int("connected_clients") + i.Int("connected_slaves") + i.Int("cluster_connections")
	return i.Int("maxclients") > 0 && taken >= i.Int("maxclients")
}
