package sim

import (
	"slices"
	"strconv"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// tickAge is how much older a job gets in one tick.
	tickAge = 5 * time.Second
	// keyBytes makes the fuller servers too large for one job.
	keyBytes = 4 << 20
)

// job is an atomic slot migration.
type job struct {
	name           string
	source, target *server
	slots          topology.Slots
	state          topology.MigrationState
	changed        int
	// hung means that the job neither ends nor fails by itself.
	hung bool
}

func (w *world) startMigration(source *server, targetID nodeID, slots topology.Slots) bool {
	e := source.find(targetID)
	if e == nil || !e.primary || e == source.me || !source.me.primary || !slots.Without(source.me.slots).Empty() ||
		slices.ContainsFunc(w.jobs, func(j *job) bool { return j.source == source && j.slots.Overlaps(slots) }) {
		return false
	}
	j := &job{name: strconv.Itoa(w.rand.Int()), source: source, target: w.dialNode(source, targetID), slots: slots, changed: w.now}
	j.hung = w.stormy && w.chance(w.faultRate/2)
	source.history = append(source.history, j)
	if j.target != nil {
		j.target.history = append(j.target.history, j)
	}
	w.jobs = append(w.jobs, j)
	return true
}

func (w *world) migrate() {
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool {
		switch {
		case j.hung && j.viable():
			return false
		case !j.viable() || (w.stormy && w.chance(w.faultRate)):
			j.state = topology.MigrationFailed
			w.event("migration failed", j.source)
		case w.chance(0.6):
			if w.stormy && w.chance(0.3) {
				w.finishUnheard(j)
			} else {
				w.finish(j)
			}
		default:
			return false
		}
		j.changed = w.now
		return true
	})
}

func (w *world) cancelMigrations(source *server) bool {
	running := len(w.jobs)
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool {
		if j.source == source {
			j.state, j.changed = topology.MigrationCancelled, w.now
		}
		return j.source == source
	})
	return len(w.jobs) < running
}

func (j *job) viable() bool {
	source, target := j.source, j.target
	if target == nil || !source.running() || !target.running() || !connected(source.pod, target.pod) || !target.me.primary {
		return false
	}
	seen := target.find(source.me.id)
	return seen != nil && j.slots.Without(seen.slots).Empty() && j.slots.Without(source.me.slots).Empty()
}

func (w *world) finish(j *job) {
	source, target := j.source, j.target
	j.state = topology.MigrationSucceeded
	w.event("migration", j.slots.String()+" to "+target.String())
	target.data = target.data.without(target.data.in(j.slots)).with(source.data.in(j.slots))
	target.offset++
	target.currentEpoch = max(target.currentEpoch, source.currentEpoch)
	target.bumpEpoch()
	target.seize(target.me, j.slots)
	w.transfer(source, target, j.slots)
	w.hear(source, target)
	w.announce(target)
	for _, s := range w.servers {
		w.stream(s)
	}
}

// finishUnheard is a drill: some third server misses the move, and the donor's pod is deleted right after it.
func (w *world) finishUnheard(j *job) {
	if third := w.servers[w.rand.IntN(len(w.servers))]; third != j.source && third != j.target {
		w.event("move unheard", third)
		w.excuse(third.pod.member.Shard)
		third.pod.isolated = true
	}
	w.finish(j)
	w.excuse(j.source.pod.member.Shard)
	j.source.pod.terminating, j.source.pod.blameless = true, true
}

func (w *world) migrationsOf(s *server) []topology.Migration {
	var jobs []topology.Migration
	for _, j := range slices.Backward(s.history) {
		seen := topology.Migration{Name: j.name, Export: j.source == s, Slots: j.slots, State: j.state, Age: time.Duration(w.now-j.changed) * tickAge}
		if j.state == topology.MigrationFailed {
			seen.Message = "Connection lost"
		}
		jobs = append(jobs, seen)
	}
	return jobs
}
