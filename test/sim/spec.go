package sim

// The largest spec that a run asks for. A Valkey may have one more replica.
const (
	maxShards   = 4
	maxReplicas = 2
)

func (w *platform) revise() {
	w.revision = revision{number: w.now}
	w.event("revision", w.revision)
}

func (w *platform) reviseBadly() {
	w.revision = revision{number: w.now, flaw: []string{flawPull, flawSchedule, flawProbe}[w.rand.IntN(3)]}
	w.event("bad revision", w.revision)
}

// endStorm leaves the spec alone from here on, once a bad revision is corrected.
func (w *platform) endStorm() {
	w.stormy, w.calmSince = false, w.now
	w.log("calm")
	w.mendCapacity()
	if w.revision.flaw != "" {
		w.revision = revision{number: w.now + 1}
	}
}
