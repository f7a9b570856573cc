package cluster

import (
	"math"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// weightsLife is how long a weighing stands in for a new one.
	weightsLife = time.Minute
	// keyOverhead is the bytes of hash tables that a key needs. They count towards maxmemory, and not towards the dataset.
	keyOverhead = 32
	// A target keeps one part in spareParts of its maxmemory free, for the writes that arrive during a job.
	spareParts = 32
	// heavySlots is how many slots a move may pass over. Each one splits a range, which every client then has to track.
	heavySlots = 16
)

// chooseSlots picks the next job in a move of count slots. It picks none if the move would not fit, or if the source is to be weighed first.
// A target evicts its own keys to make room for a job, so the whole move must fit before any of it starts.
func (c *cluster) chooseSlots(source, target *member, count int, limits jobLimits) (slots topology.Slots, weighing bool) {
	from, room := source.Server, roomOn(target.Server)
	if from.Keys == 0 || footprint(from) <= min(room, limits.bytes) {
		return from.Slots.Highest(min(count, limits.slots)), false
	}
	if weighing = source.weights == nil || source.weights.Age > weightsLife; weighing {
		c.Act(source.Name, Weigh{})
	}
	if source.weights != nil {
		var need int64
		if slots, need = lightEnough(source, count, room); need > room {
			c.Fault(ReasonMigrationWouldNotFit, "%d slots of %s need about %d bytes, and %s has room for %d under its maxmemory of %d; raise the memory or keep more shards",
				count, source.Name, need, target.Name, room, target.Server.MaxMemory)
			return nil, weighing
		}
	}
	if weighing {
		c.Progress(ReasonMigratingSlots, "%d slots to move; measuring those of %s", c.slotsToMove, source.Name)
		return nil, true
	}
	return firstJob(source, slots, limits), false
}

func roomOn(target *topology.ClusterServer) int64 {
	if target.MaxMemory == 0 {
		return math.MaxInt64
	}
	return max(0, target.MaxMemory-target.MaxMemory/spareParts-target.UsedMemory-target.BacklogRoom)
}

func footprint(server *topology.ClusterServer) int64 {
	return server.DatasetMemory + server.Keys*keyOverhead
}

// lightEnough looks for count slots that fit: the highest, less the heaviest where the source has others to give.
// It returns its last try, and the most that those slots can need.
func lightEnough(source *member, count int, room int64) (slots topology.Slots, need int64) {
	offered, weights := source.Server.Slots, source.weights
	weighed := weights.Of(offered)
	// What the samples missed, such as one huge key among many, or what was written since, could be in any slot.
	unplaced := max(0, source.Server.DatasetMemory-weighed)
	for range 1 + heavySlots {
		slots = offered.Highest(count)
		bytes := weights.Of(slots)
		tables := float64(source.Server.Keys*keyOverhead) * float64(bytes) / float64(max(weighed, 1))
		need = min(bytes+int64(tables)+unplaced, footprint(source.Server))
		if need <= room || offered.Count() == count {
			break
		}
		heaviest := slots[0].First
		for slot := range slots.Backward() {
			if weights.Bytes[slot] > weights.Bytes[heaviest] {
				heaviest = slot
			}
		}
		offered = offered.Without(topology.Slots{{First: heaviest, Last: heaviest}})
	}
	return slots, need
}

// firstJob is as many of the highest slots as the limits allow. A slot that is too heavy for any job goes with no other keys.
func firstJob(source *member, slots topology.Slots, limits jobLimits) topology.Slots {
	var bytes int64
	count := 0
	for slot := range slots.Highest(limits.slots).Backward() {
		weight := source.weights.Bytes[slot]
		if bytes > 0 && weight > 0 && bytes+weight > limits.bytes {
			break
		}
		bytes += weight
		count++
	}
	return slots.Highest(count)
}
