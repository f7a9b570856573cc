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
	counts := map[int]int64{}
	for name, value := range i {
		if rest, ok := strings.CutPrefix(value, "keys="); ok && strings.HasPrefix(name, "db") {
			database, _ := strconv.Atoi(name[2:])
			count, _, _ := strings.Cut(rest, ",")
			counts[database], _ = strconv.ParseInt(count, 10, 64)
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
