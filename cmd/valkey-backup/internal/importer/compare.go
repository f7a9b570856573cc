package importer

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// sampleSize is how many keys are picked at random, in all. The source refuses writes meanwhile, so it does not grow with the data.
const sampleSize = 500

type databaseKey struct {
	database int
	name     string
}

// recentKeys are those that a stream wrote last, which a lost end of it would show in.
type recentKeys struct {
	keys [64]databaseKey
	next int
}

func (r *recentKeys) add(database int, name string) {
	r.keys[r.next], r.next = databaseKey{database, name}, (r.next+1)%len(r.keys)
}

// probe is how a key of one type is compared: by its size, and by a part of it that is cheap to read.
type probe struct {
	size string
	part []string
	// lookUp finds in the target the member that part picked at random; empty where part reads the same on both sides.
	lookUp string
}

var probes = map[string]probe{
	"string": {size: "STRLEN", part: []string{"GETRANGE", "0", "255"}},
	"list":   {size: "LLEN", part: []string{"LINDEX", "-1"}},
	"zset":   {size: "ZCARD", part: []string{"ZRANGE", "0", "1"}},
	"stream": {size: "XLEN", part: []string{"XREVRANGE", "+", "-", "COUNT", "1"}},
	"set":    {size: "SCARD", part: []string{"SRANDMEMBER"}, lookUp: "SISMEMBER"},
	"hash":   {size: "HLEN", part: []string{"HRANDFIELD", "1", "WITHVALUES"}, lookUp: "HGET"},
}

func (p probe) commands(key string) [][]string {
	return [][]string{{p.size, key}, slices.Insert(slices.Clone(p.part), 1, key), {"PTTL", key}}
}

// sampled is what the source has of a key.
type sampled struct {
	databaseKey
	kind, size string
	part       []string
	expires    bool
}

// compareCounts is exact, since nothing expires in the target.
func compareCounts(t *target, shards source.Shards, counts func(servers.Info) map[int]int64) error {
	want, got := map[int]int64{}, map[int]int64{0: -int64(len(t.Primaries))} // less the records
	for _, shard := range shards {
		for database, count := range counts(shard.Primary.Info) {
			want[database] += count
		}
	}
	for _, p := range t.Primaries {
		info, err := p.Info("keyspace")
		if err != nil {
			return err
		}
		for database, count := range counts(info) {
			got[database] += count
		}
	}
	for _, database := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
		if want[database] != got[database] {
			return backup.ReasonSidesDiffer.Errorf("database %d has %d keys in the source, and %d in the target", database, want[database], got[database])
		}
	}
	return nil
}

// sample reads count random keys of each database, and the given ones. It takes three round trips for a database.
func (im *Importer) sample(ctx context.Context, server source.Server, count int, given []databaseKey) (found []sampled, err error) {
	err = im.source.Ask(ctx, server.Address, func(conn *resp.Conn) error {
		for database := range server.Databases() {
			replies, err := conn.DoAll(append([][]string{{"SELECT", strconv.Itoa(database)}}, slices.Repeat([][]string{{"RANDOMKEY"}}, count)...)...)
			if err != nil {
				return err
			}
			keys := slices.Concat(replies[1:]...)
			for _, key := range given {
				if key.database == database && key.name != "" {
					keys = append(keys, key.name)
				}
			}
			slices.Sort(keys)
			more, err := readKeys(conn, database, slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == "" }))
			if found = append(found, more...); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func readKeys(conn *resp.Conn, database int, keys []string) (found []sampled, err error) {
	types, err := conn.DoAll(forEach(keys, "TYPE")...)
	if err != nil {
		return nil, err
	}
	var commands [][]string
	for i, key := range keys {
		if p, known := probes[first(types[i])]; known {
			found, commands = append(found, sampled{databaseKey: databaseKey{database, key}, kind: first(types[i])}), append(commands, p.commands(key)...)
		}
	}
	replies, err := conn.DoAll(commands...)
	if resp.CodeOf(err) == "WRONGTYPE" {
		return nil, nil // it is still being written, so this is only the check of the rights
	} else if err != nil {
		return nil, err
	}
	var present []sampled
	for i, key := range found {
		ttl := first(replies[3*i+2])
		// One that has expired meanwhile may have given any answer.
		if key.size, key.part, key.expires = first(replies[3*i]), replies[3*i+1], ttl != "-1"; ttl != "-2" {
			present = append(present, key)
		}
	}
	return present, nil
}

// compareSample is for one of the source's primaries, which refuses writes.
func (im *Importer) compareSample(ctx context.Context, t *target, primary source.Server, shards int, recent []databaseKey) error {
	keys, err := im.sample(ctx, primary, 1+sampleSize/shards/max(len(primary.Databases()), 1), recent)
	if err != nil {
		return err
	}
	for _, key := range keys {
		p, how := t.BySlot[topology.SlotOf([]byte(key.name))], probes[key.kind]
		if err := p.Use(key.database); err != nil {
			return err
		}
		commands, want := how.commands(key.name), key.part
		if how.lookUp != "" {
			commands[1], want = []string{how.lookUp, key.name, first(key.part)}, []string{"1"}
		}
		replies, err := p.DoAll(commands...)
		if err != nil && resp.CodeOf(err) != "WRONGTYPE" {
			return err
		}
		sameSize := first(replies[0]) == key.size
		if key.kind == "hash" { // the source may have deleted fields that expired since
			sizeThere, _ := strconv.Atoi(key.size)
			sizeHere, _ := strconv.Atoi(first(replies[0]))
			if sameSize, want = sizeHere >= sizeThere, replies[1]; len(key.part) == 2 {
				want = key.part[1:]
			}
		}
		if err != nil || !sameSize || !slices.Equal(replies[1], want) || key.expires != (first(replies[2]) != "-1") {
			return backup.ReasonSidesDiffer.Errorf("the key %.200q of database %d is not the same on both sides", key.name, key.database)
		}
	}
	return nil
}
