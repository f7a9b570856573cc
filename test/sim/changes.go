package sim

import "slices"

// This file has the changes that a settled object takes at the end of a run. No fault excuses a loss here.

const gibibyte = 1 << 30

func (w *platform) changeInPlace() {
	switch w.rand.IntN(4) {
	case 0:
		w.changeMemory()
	case 1:
		w.changeVolumes()
	case 2:
		w.loseVolumeWithMachine()
	default:
		w.changeTLS()
	}
}

// changeTo makes a change, and may kill the operator and take the change back before it is done. check runs at each tick until then.
func (w *platform) changeTo(apply func(int), from, to int, check func()) {
	apply(to)
	halfway := w.rand.IntN(25)
	for tick := range 40 {
		if tick == halfway && w.chance(0.5) {
			w.event("operator killed halfway", "")
			w.model.killOperator()
		}
		if tick == halfway && w.chance(0.4) {
			w.event("change taken back", "")
			apply(from)
		}
		w.model.advance()
		check()
	}
	w.model.settle()
	w.model.checkShape()
}

func (w *platform) changeMemory() {
	apply := func(size int) {
		w.revision.memory = int64(size) * gibibyte
		w.desired.MaxMemory = w.revision.memory
		w.event("memory", size)
	}
	apply(2)
	before, crowded := w.pods(), w.chance(0.3)
	for _, p := range before {
		p.member.granted, p.revision, p.resize = w.revision, w.revision, sized(w.revision.memory)
		p.noRoom = crowded && w.chance(0.5)
	}
	w.changeTo(apply, 2, 1+2*w.rand.IntN(2), func() {
		// A roll's replicas get their limit before or after their primary does.
		if !crowded {
			w.checkRoom()
		}
	})
	if !crowded && !slices.Equal(w.pods(), before) {
		w.fail(ResizesInPlace, "a pod was replaced")
	}
	for _, p := range w.pods() {
		if want := w.revision.memory; p.resizing || p.asked != want || p.limit != want {
			w.fail(Converges, "%s has %+v", p.member.name, p.resize)
		}
	}
}

func (w *platform) changeVolumes() {
	apply := func(class int) {
		w.class, w.desired.Volumes = class, class != 0
		w.event("storage class", class)
	}
	w.changeTo(apply, w.class, (w.class+1+w.rand.IntN(2))%3, w.checkShardsOut)
	for _, m := range w.members {
		if m.class != w.class {
			w.fail(Converges, "%s has a volume of class %d", m.name, m.class)
		}
	}
}

// checkShardsOut counts the shards in which a lasting member is being removed, or has not come back.
func (w *platform) checkShardsOut() {
	out := map[int]bool{}
	for _, m := range w.members {
		if !m.temporary && m.Index <= w.desired.Replicas && (m.deleting || m.pod == nil || !m.pod.served) {
			out[m.Shard] = true
		}
	}
	if len(out) > max(1, w.desired.MaxParallelShards) && slices.ContainsFunc(w.members, func(m *member) bool { return m.class != w.class }) {
		w.fail(ParallelLimit, "%d shards have a member out", len(out))
	}
}

func (w *platform) hasLostVolume(m *member) bool {
	return m.class != 0 && w.volumes[m.name] != nil && w.volumes[m.name].lost
}

func (w *platform) loseVolumeWithMachine() {
	if m := w.members[w.rand.IntN(len(w.members))]; m.class != 0 && w.desired.Replicas > 0 {
		w.event("machine out of service", m.name)
		m.pod.disk.lost = true
		w.model.powerOff(m.pod)
		w.model.settle()
		w.model.checkShape()
	}
}
