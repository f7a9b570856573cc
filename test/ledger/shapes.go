package ledger

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
)

const (
	noiseSize   = 1 << 10
	ballastSize = 16_000
	// farFuture is an expiry time in seconds. It is absolute, so every copy must give back this very number.
	farFuture = "4102444800"
	// twoWrites is a script's body. Servers replicate it as a transaction, and a second run would show.
	twoWrites = "redis.call('APPEND', KEYS[1], ARGV[1]) return redis.call('RPUSH', KEYS[2], ARGV[1])"
)

type command []string

// record is how one entry is written, and how it is read back.
type record struct {
	writes, reads []command
	// want holds the answer to each of the reads, as fmt.Sprint prints it.
	want []string
}

// names are what an entry's commands are made of. Both keys are in one slot.
type names struct{ key, twin, value, library string }

// shape is one kind of data.
type shape struct {
	name string
	// alone keeps it out of batches, since valkey-go sends a transaction only with commands of one slot.
	alone bool
	// recent means that Redis 6 cannot write it.
	recent bool
	record func(names) record
}

var (
	plainString = &shape{name: "string", record: func(n names) record { return text(n.key, n.value) }}
	ballast     = &shape{name: "ballast", record: func(n names) record { return text(n.key, noise(n.key, ballastSize)) }}
)

// everyShape is what a ledger writes in turn.
var everyShape = []*shape{
	plainString,
	{name: "noise", record: func(n names) record { return text(n.key, noise(n.key, noiseSize)) }},
	{name: "expiring", record: func(n names) record {
		return record{
			writes: []command{{"SET", n.key, n.value, "EXAT", farFuture}},
			reads:  []command{{"GET", n.key}, {"EXPIRETIME", n.key}},
			want:   []string{n.value, farFuture},
		}
	}},
	{name: "bitmap", record: func(n names) record {
		return record{
			writes: []command{{"BITFIELD", n.key, "INCRBY", "u8", "8", "65"}},
			reads:  []command{{"GET", n.key}},
			want:   []string{"\x00A"},
		}
	}},
	// PFCOUNT stores its result, so it is a read that replicates.
	{name: "hyperloglog", record: func(n names) record {
		return record{
			writes: []command{{"PFADD", n.key, "a", "b", "c"}, {"PFCOUNT", n.key}},
			reads:  []command{{"PFCOUNT", n.key}},
			want:   []string{"3"},
		}
	}},
	{name: "hash", recent: true, record: func(n names) record {
		return record{
			writes: []command{{"HSET", n.key, "kept", n.value, "expiring", "1"}, {"HEXPIREAT", n.key, farFuture, "FIELDS", "1", "expiring"}},
			reads:  []command{{"HGETALL", n.key}, {"HEXPIRETIME", n.key, "FIELDS", "2", "kept", "expiring"}},
			want:   []string{"map[expiring:1 kept:" + n.value + "]", "[-1 " + farFuture + "]"},
		}
	}},
	{name: "list", record: func(n names) record {
		return record{
			writes: []command{{"RPUSH", n.key, "first", n.value, "last"}},
			reads:  []command{{"LRANGE", n.key, "0", "-1"}},
			want:   []string{"[first " + n.value + " last]"},
		}
	}},
	{name: "set", record: func(n names) record {
		return record{
			writes: []command{{"SADD", n.key, "other", n.value}},
			reads:  []command{{"SCARD", n.key}, {"SMISMEMBER", n.key, "other", n.value}},
			want:   []string{"2", "[1 1]"},
		}
	}},
	{name: "zset", record: func(n names) record {
		return record{
			writes: []command{{"ZADD", n.key, "2.5", "other", "-1", n.value}},
			reads:  []command{{"ZRANGE", n.key, "0", "-1", "WITHSCORES"}},
			want:   []string{"[[" + n.value + " -1] [other 2.5]]"},
		}
	}},
	{name: "geo", record: func(n names) record {
		return record{
			writes: []command{{"GEOADD", n.key, "13.361389", "38.115556", n.value}},
			reads:  []command{{"GEOHASH", n.key, n.value}},
			want:   []string{"[sqc8b49rny0]"},
		}
	}},
	{name: "stream", record: func(n names) record {
		return record{
			writes: []command{
				{"XADD", n.key, "1-1", "field", n.value},
				{"XGROUP", "CREATE", n.key, "group", "0"},
				{"XREADGROUP", "GROUP", "group", "reader", "STREAMS", n.key, ">"},
			},
			reads: []command{{"XRANGE", n.key, "-", "+"}, {"XPENDING", n.key, "group"}},
			want:  []string{"[[1-1 [field " + n.value + "]]]", "[1 1-1 1-1 [[reader 1]]]"},
		}
	}},
	{name: "transaction", alone: true, record: func(n names) record {
		return pair(n, command{"MULTI"}, command{"APPEND", n.key, n.value}, command{"RPUSH", n.twin, n.value}, command{"EXEC"})
	}},
	{name: "script", record: func(n names) record {
		return pair(n, command{"EVAL", twoWrites, "2", n.key, n.twin, n.value})
	}},
	// It is also read through a function, so a shard that has the key and lacks the library shows.
	{name: "function", recent: true, record: func(n names) record {
		r := pair(n, command{"FCALL", n.library + "_write", "2", n.key, n.twin, n.value})
		r.reads[0] = command{"FCALL_RO", n.library + "_read", "1", n.key}
		return r
	}},
}

func text(key, value string) record {
	return record{writes: []command{{"SET", key, value}}, reads: []command{{"GET", key}}, want: []string{value}}
}

// pair is the record of writes that do what twoWrites does.
func pair(n names, writes ...command) record {
	return record{writes: writes, reads: []command{{"GET", n.key}, {"LRANGE", n.twin, "0", "-1"}}, want: []string{n.value, "[" + n.value + "]"}}
}

// noise does not compress. It follows from the key, so the ledger need not keep it.
func noise(key string, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(key))).Read(data) // it never fails
	return string(data)
}

func librarySource(library string) string {
	return fmt.Sprintf(`#!lua name=%s
redis.register_function(%s, function(KEYS, ARGV) %s end)
redis.register_function{function_name = %s, flags = {'no-writes'}, callback = function(KEYS) return redis.call('GET', KEYS[1]) end}`,
		library, strconv.Quote(library+"_write"), twoWrites, strconv.Quote(library+"_read"))
}
