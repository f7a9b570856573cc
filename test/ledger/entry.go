package ledger

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

const (
	slotCount = 16384
	// slotStride is odd, so a walk visits every slot, and near the golden section,
	// so a few steps reach every shard.
	slotStride = 10125
	// preloader is the writer number of preloaded keys.
	preloader = -1
	keyPrefix = "ledger:"
)

// entry is one attempt to write. No two attempts share a key, so one
// that timed out and lands late cannot stand in for a write that was lost.
type entry struct {
	writer  int
	attempt int
	slot    int
	shape   *shape
	// sent is zero for a preloaded key.
	sent, acknowledged time.Time
}

func (e entry) key(run string) string {
	return fmt.Sprintf("%s%s:{%s}:%d:%d:%s", keyPrefix, run, slotTags()[e.slot], e.writer, e.attempt, e.shape.name)
}

func (e entry) record(run string) record {
	key, value := e.key(run), fmt.Sprintf("attempt %d of writer %d in run %s", e.attempt, e.writer, run)
	return e.shape.record(names{key: key, twin: key + ":twin", value: value, library: libraryName(run)})
}

func libraryName(run string) string { return "ledger_" + run }

func (l *Ledger) nthShape(n int) *shape {
	if l.opts.StringsOnly {
		return plainString
	}
	next := everyShape[n%len(everyShape)]
	if l.opts.Redis6 && next.recent {
		return plainString
	}
	return next
}

func nthSlot(n int) int {
	return n % slotCount * slotStride % slotCount
}

// SlotTag is a hash tag that puts a key in a slot.
func SlotTag(slot int) string { return "{" + slotTags()[slot] + "}" }

// slotTags holds a hash tag for each slot.
var slotTags = sync.OnceValue(func() []string {
	tags := make([]string, slotCount)
	for n, missing := 0, slotCount; missing > 0; n++ {
		tag := strconv.Itoa(n)
		if slot := topology.SlotOf([]byte(tag)); tags[slot] == "" {
			tags[slot] = tag
			missing--
		}
	}
	return tags
})
