package plan

// ResizeInPlace gives running pods other amounts of CPU and memory, all shards at once. A replica ignores
// maxmemory and holds whatever its primary takes, so a primary's maxmemory falls first and rises last.
func (c *Set) ResizeInPlace() {
	for _, s := range c.Shards {
		for _, m := range s.Members {
			if m.Resize == ResizeNone || m.Leaving || m.Stopping() {
				continue
			}
			if why := c.resize(s, m); why != "" {
				c.Progress(ReasonResizing, "resizing %s waits for %s", m.Name, why)
			} else {
				c.Progress(ReasonResizing, "resizing %s in place", m.Name)
			}
		}
	}
}

// resize takes a member's next step. It returns what that waits for, or "".
func (c *Set) resize(s *Shard, m *ShardMember) string {
	switch obstacle := c.memoryObstacle(s); {
	case m.Resize == ResizeInProgress:
		return "the kubelet"
	case s.Primary == nil && s.HasData():
		return s.Title + " to have a primary"
	case m.Resize == ResizeApplied:
		if behind := Find(s.Members, (*ShardMember).awaitsResources); behind != nil && m == s.Primary { //sim:raise-last
			return behind.Name + " to be resized"
		}
		c.Act(m.Name, FinishResize{})
	case obstacle.Reason != "":
		c.Fault(obstacle.Reason, "%s", obstacle.Message)
		return "a person"
	case s.Primary != nil && m != s.Primary && s.Primary.Resize == ResizeDue && s.Primary.allowsMore(c.MaxMemory): //sim:lower-first
		return s.Primary.Name + " to lower its maxmemory"
	default:
		c.Act(m.Name, Resize{})
	}
	return ""
}

func (m *ShardMember) awaitsResources() bool {
	return !m.Leaving && (m.Resize == ResizeDue || m.Resize == ResizeInProgress || m.outdated || m.Restarting)
}

// allowsMore compares an answering server's maxmemory with another. 0 is no limit.
func (m *ShardMember) allowsMore(maxMemory int64) bool {
	return maxMemory > 0 && (m.Server.MaxMemory == 0 || m.Server.MaxMemory > maxMemory)
}
