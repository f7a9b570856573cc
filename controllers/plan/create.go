package plan

import "slices"

// FindWanted sorts a shard's members into staying and leaving, and lists the missing ones. lastPrimary names the member that last led.
func (c *Set) FindWanted(s *Shard, lastPrimary string) {
	if s.Leaving || !c.needsTemporaryReplica(s) {
		s.TemporaryReplica = false
	}
	count := 1 + c.Replicas + OneIf(s.TemporaryReplica)
	if s.Leaving {
		// Slots cannot leave without a server to give them away.
		count = OneIf(len(s.Members) == 0 && s.HasData() && (lastPrimary == "" || slices.Contains(c.Strays, lastPrimary)))
	}
	var wanted []int
	for index := 0; len(wanted) < count; index++ {
		if !slices.Contains(c.Strays, c.Naming.NodeName(s.Position(index))) { //sim:stray-names
			wanted = append(wanted, index)
		}
	}
	for _, m := range s.Members {
		place := slices.Index(wanted, m.Index)
		m.Leaving = place < 0
		// In the place of a member that became a stray, it stays, and may need a temporary replica of its own.
		m.Temporary = m.Temporary && (m.Leaving || place > c.Replicas)
	}
	// A leaving primary that was deleted by hand is needed again for its volume, or to take its slots back.
	if last, ok := c.Naming.Position(lastPrimary); ok && s.Primary == nil && s.HasData() &&
		(c.Volumes || len(s.Members) == 0) && !slices.Contains(wanted, last.Index) && !slices.Contains(c.Strays, lastPrimary) {
		wanted = append(wanted, last.Index)
	}
	s.Missing = slices.DeleteFunc(wanted, func(index int) bool {
		return slices.ContainsFunc(s.Members, func(m *ShardMember) bool { return m.Index == index })
	})
}

// CreateMembers makes the missing members.
func (c *Set) CreateMembers() {
	for _, s := range c.Shards {
		for _, index := range s.Missing {
			name := c.Naming.NodeName(s.Position(index))
			if slices.Contains(c.AwaitingCollection, name) {
				c.Progress(ReasonCreatingNodes, "waiting for ValkeyNode %s of a deleted cluster to go", name)
				continue
			}
			if c.FirstPodFirst && index > 0 && s.firstPodUnplaced() {
				c.Progress(ReasonCreatingNodes, "ValkeyNode %s waits for the shard's first pod to be placed", name)
				continue
			}
			if !c.ForeignSecrets {
				c.Act(name, Create{
					Position: s.Position(index), DiscardData: c.Volumes && s.OldVolumesStale,
					Temporary: s.TemporaryReplica && index == s.Missing[len(s.Missing)-1] && Find(s.Members, func(m *ShardMember) bool { return m.Temporary }) == nil,
				})
			}
			c.Progress(ReasonCreatingNodes, "creating ValkeyNode %s", name)
		}
	}
}

func (s *Shard) firstPodUnplaced() bool {
	return slices.Contains(s.Missing, 0) || Find(s.Members, func(m *ShardMember) bool { return m.Index == 0 && m.Pod.Machine == "" && !m.Pod.Stuck() }) != nil
}
