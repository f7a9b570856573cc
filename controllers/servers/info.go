package servers

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Info is the fields of INFO or CLUSTER INFO.
type Info map[string]string

// ParseInfo reads the text of the reply.
func ParseInfo(text string) Info {
	info := Info{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			info[name] = value
		}
	}
	return info
}

// Info reads the given sections of INFO.
func (c *Conn) Info(ctx context.Context, sections ...string) (Info, error) {
	text, err := textOf(c.do(ctx, append([]string{"INFO"}, sections...)...))
	if err != nil {
		return nil, fmt.Errorf("INFO: %w", err)
	}
	return ParseInfo(text), nil
}

// Int is a numeric field, or 0 if it is absent.
func (i Info) Int(name string) int64 {
	n, _ := strconv.ParseInt(i[name], 10, 64)
	return n
}

// Primary reports the role, from the replication section.
func (i Info) Primary() bool { return i["role"] == "master" }

// LinkUp reports whether a replica is connected and past its first transfer.
func (i Info) LinkUp() bool { return i["master_link_status"] == "up" }

// Unsynced reports a replica that has not been linked since it became one. The offset of
// a deposed primary counts writes that its shard discarded, so it says nothing about its data.
func (i Info) Unsynced() bool { return !i.Primary() && !i.hasSynced() }

// Loading reports whether the server is reading a dataset, from the persistence section.
func (i Info) Loading() bool { return i["loading"] == "1" }

// Offset is how far the server's data reaches in the replication stream.
func (i Info) Offset() int64 {
	if i.Primary() {
		return i.Int("master_repl_offset")
	}
	return i.Int("slave_repl_offset")
}

// Databases are the counts of keys in the keyspace section's lines, such as db0:keys=3,expires=0.
func (i Info) Databases() map[int]int64 {
	return i.countKeys(func(keys, _ int64) int64 { return keys })
}

// LastingKeys is Databases for the keys with no expiry.
func (i Info) LastingKeys() map[int]int64 {
	return i.countKeys(func(keys, expiring int64) int64 { return keys - expiring })
}

func (i Info) countKeys(count func(keys, expiring int64) int64) map[int]int64 {
	counts := map[int]int64{}
	for name, value := range i {
		var keys, expiring int64
		if number, numbered := strings.CutPrefix(name, "db"); numbered && strings.HasPrefix(value, "keys=") {
			database, _ := strconv.Atoi(number)
			_, _ = fmt.Sscanf(value, "keys=%d,expires=%d", &keys, &expiring) // the server wrote it
			counts[database] = count(keys, expiring)
		}
	}
	return counts
}

// Keys sums the Databases.
func (i Info) Keys() (total int64) {
	for _, count := range i.Databases() {
		total += count
	}
	return total
}
