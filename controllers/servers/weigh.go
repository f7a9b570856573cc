package servers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// sampledKeys is shared among the slots with keys, so a weighing costs the same on a server of any size.
	sampledKeys = 1 << 15
	// keysPerTrip keeps the server's other clients from waiting for more than a moment.
	keysPerTrip = 1 << 10
)

// WeighSlots measures the bytes that each of the server's slots takes. Valkey counts only a slot's keys,
// so their size comes from MEMORY USAGE of a sample. Only database 0 is sampled, so a slot may have none: its keys count as typicalKey bytes.
func (c *Conn) WeighSlots(ctx context.Context, typicalKey int64) (map[int]int64, error) {
	counts, err := c.keyCounts(ctx)
	if err != nil || len(counts) == 0 {
		return nil, err
	}
	perSlot := min(sampledKeys/len(counts), keysPerTrip)
	bytes := make(map[int]int64, len(counts))
	for slots := range slices.Chunk(slices.Sorted(maps.Keys(counts)), keysPerTrip/perSlot) {
		samples, err := c.sampleSizes(ctx, slots, perSlot)
		if err != nil {
			return nil, err
		}
		for _, slot := range slots {
			sizes := samples[slot]
			if len(sizes) == 0 {
				sizes = []int64{typicalKey}
			}
			var sum int64
			for _, size := range sizes {
				sum += size
			}
			bytes[slot] = sum * counts[slot] / int64(len(sizes))
		}
	}
	return bytes, nil
}

// keyCounts has an entry for each slot with keys.
func (c *Conn) keyCounts(ctx context.Context) (map[int]int64, error) {
	rows, err := c.do(ctx, "CLUSTER", "SLOT-STATS", "SLOTSRANGE", "0", strconv.Itoa(topology.SlotCount-1)).ToArray()
	if err != nil {
		return nil, fmt.Errorf("CLUSTER SLOT-STATS: %w", err)
	}
	counts := map[int]int64{}
	for _, row := range rows {
		pair, _ := row.ToArray()
		if len(pair) != 2 {
			return nil, fmt.Errorf("CLUSTER SLOT-STATS: a row has %d fields, want 2", len(pair))
		}
		slot, slotErr := pair[0].AsInt64()
		stats, statsErr := pair[1].AsIntMap()
		if err := cmp.Or(slotErr, statsErr); err != nil {
			return nil, fmt.Errorf("CLUSTER SLOT-STATS: %w", err)
		}
		if stats["key-count"] > 0 {
			counts[int(slot)] = stats["key-count"]
		}
	}
	return counts, nil
}

// sampleSizes measures up to perSlot keys in each of the slots.
func (c *Conn) sampleSizes(ctx context.Context, slots []int, perSlot int) (map[int][]int64, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	var listings, usages []valkeygo.Completed
	for _, slot := range slots {
		listings = append(listings, c.command("CLUSTER", "GETKEYSINSLOT", strconv.Itoa(slot), strconv.Itoa(perSlot)))
	}
	var slotOf []int
	for i, reply := range c.client.DoMulti(ctx, listings...) {
		keys, err := reply.AsStrSlice()
		if err != nil {
			return nil, fmt.Errorf("CLUSTER GETKEYSINSLOT: %w", err)
		}
		for _, key := range keys {
			usages, slotOf = append(usages, c.command("MEMORY", "USAGE", key)), append(slotOf, slots[i])
		}
	}
	sizes := map[int][]int64{}
	for i, reply := range c.client.DoMulti(ctx, usages...) {
		if size, err := reply.AsInt64(); err == nil {
			sizes[slotOf[i]] = append(sizes[slotOf[i]], size)
		} else if !valkeygo.IsValkeyNil(err) { // nil is for a key that has just gone
			return nil, fmt.Errorf("MEMORY USAGE: %w", err)
		}
	}
	return sizes, nil
}
