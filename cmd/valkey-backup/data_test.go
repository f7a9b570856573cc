package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// farAway, in Unix milliseconds, is an expiry that even the stored backup never reaches.
const farAway = 4_000_000_000_000

// writeEveryType writes each type in each of its encodings. A later call with another seed also changes what an earlier one wrote.
func (s *set) writeEveryType(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	value := func() string {
		switch random.IntN(5) {
		case 0:
			return fmt.Sprint(random.Int64N(1<<(8*(1+random.IntN(5)))) - 100)
		case 1:
			return strings.Repeat("compresses ", random.IntN(30))
		case 2:
			return fmt.Sprintf("\r\n\x00\xff%x", random.Uint64())
		}
		return fmt.Sprintf("%x", random.Uint64())
	}
	for n, size := range []int{1, 3, 20, 140, 600} {
		// Names that are stored as numbers, compressed, and with braces that are no hash tag.
		key := func(kind string) string {
			return fmt.Sprintf([]string{"%s:%d", "{%s}:%d", "%s{}{a}%d", strings.Repeat("long ", 12) + "%s %d", "\xfe%s}%d{"}[n], kind, n)
		}
		each := func(command []any, element func(i int) []any) {
			for i := range size {
				command = append(command, element(i)...)
			}
			s.do(command...)
		}
		s.do("SET", random.IntN(100_000)-200, value())
		s.do("SET", key("expiring"), value(), "PXAT", farAway+random.Int64N(1000))
		s.do("APPEND", key("string"), strings.Repeat(value(), size))
		s.do("INCRBYFLOAT", key("number"), random.Float64())
		s.do("SETBIT", key("bitmap"), random.IntN(size*100), 1)
		s.do("GEOADD", key("geo"), random.IntN(180), random.IntN(80), value())
		each([]any{"RPUSH", key("list")}, func(int) []any { return []any{strings.Repeat(value(), 1+size/100)} })
		each([]any{"SADD", key("set")}, func(int) []any { return []any{random.IntN(1e4), fmt.Sprintf("%x", random.Uint32())} })
		each([]any{"SADD", key("integers")}, func(int) []any { return []any{random.Int64()} })
		each([]any{"ZADD", key("sorted")}, func(int) []any { return []any{random.NormFloat64(), fmt.Sprintf("%x", random.Uint32())} })
		each([]any{"PFADD", key("hyperloglog")}, func(int) []any { return []any{value(), value(), value(), value()} })
		each([]any{"HSET", key("hash")}, func(i int) []any { return []any{i, fmt.Sprintf("%x", random.Uint32())} })
		each([]any{"HSET", key("fields")}, func(i int) []any { return []any{i, value()} })
		if s.program != redis6 {
			s.do("HPEXPIREAT", key("fields"), farAway+random.Int64N(1000), "FIELDS", 1, random.IntN(size))
		}
		s.do("PEXPIREAT", key("sorted"), farAway+random.Int64N(1000))
		s.do("LPOP", key("list"), size/2)

		group := fmt.Sprint("group", seed)
		s.do("XGROUP", "CREATE", key("stream"), group, "$", "MKSTREAM")
		for i := range min(size, 150) + 2 {
			s.do("XADD", key("stream"), fmt.Sprint(seed, "-", i+1), "field", value())
		}
		s.do("XREADGROUP", "GROUP", group, "first", "COUNT", 2, "STREAMS", key("stream"), ">")
		s.do("XREADGROUP", "GROUP", group, "second", "COUNT", size, "STREAMS", key("stream"), ">")
		s.do("XACK", key("stream"), group, fmt.Sprint(seed, "-1"))
		s.do("XDEL", key("stream"), fmt.Sprint(seed, "-2"))
		s.do("EVAL", "redis.call('INCR', KEYS[1]) redis.call('RPUSH', KEYS[2], redis.call('GET', KEYS[1]))", 2, fmt.Sprintf("{%d}count", n), fmt.Sprintf("{%d}counts", n))
	}
	if api := map[bool]string{true: "server", false: "redis"}[s.program == ""]; s.program != redis6 {
		s.everywhere("FUNCTION", "LOAD", fmt.Sprintf("#!lua name=library%d\n%s.register_function('f%[1]d', function() return '%[3]s' end)", seed, api, strings.Repeat("a", 50)))
	}
}

// writeInDatabase writes every type there, and returns to database 0.
func (s *set) writeInDatabase(database int, seed uint64) {
	s.everywhere("SELECT", database)
	s.writeEveryType(seed)
	s.everywhere("SELECT", 0)
}
