package plan

import (
	"fmt"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// CopiesOnVolume is how often a volume must hold the data at the least: a file, and the one that replaces it.
const CopiesOnVolume = 2

func (s *Shard) awaitsVolumes() bool {
	return slices.ContainsFunc(s.Members, func(m *ShardMember) bool { return m.AwaitsVolume && !m.Temporary })
}

// keepsData means that the member's next pod will find the data of the present one.
func (c *Set) keepsData(m *ShardMember) bool { return c.Volumes && !m.AwaitsVolume }

// needsTemporaryReplica means that a shard cannot do without any of its pods: one is its only copy, or its writes need every replica.
func (c *Set) needsTemporaryReplica(s *Shard) bool {
	return (c.Replicas == 0 && (!c.Volumes || s.awaitsVolumes())) || (c.Replicas > 0 && c.MinReplicas == c.Replicas)
}

// volumeSpare means that another member is the shard's one primary, that no loss is in question,
// and that a primary on a new volume has the data there.
func (c *Set) volumeSpare(m *ShardMember) bool {
	s := m.Shard
	if s.Primary == nil || s.Primary == m || OnePrimary(c, s, m) != "" || c.LossUnacknowledged || len(c.Plan.Losses) > 0 {
		return false
	}
	stored := s.Primary.Server.Health.Stored
	return !c.keepsData(s.Primary) || (stored != topology.StoredInProgress && stored != topology.StoredFailed)
}

// mayReplace reports a member that awaits another volume, and whose data is served elsewhere or does not exist.
func (c *Set) mayReplace(m *ShardMember) bool {
	s := m.Shard
	return m.AwaitsVolume && (m.Pod.Blank || c.volumeSpare(m) || (!s.HasData() && s.MissingProofOfNoData() == ""))
}

// replacing reports a shard between the removal of a member and its return, in which no pod shows that a copy is out.
func (c *Set) replacing(s *Shard) bool {
	return (len(s.Missing) > 0 || Find(s.Members, func(m *ShardMember) bool { return m.Deleting && !m.Leaving }) != nil) &&
		slices.ContainsFunc(c.Shards, (*Shard).awaitsVolumes)
}

func (c *Set) volumeObstacle(s *Shard) Problem {
	if s.Primary == nil || !s.awaitsVolumes() || c.VolumeSize == 0 || CopiesOnVolume*s.Primary.Server.Health.DataMemory <= c.VolumeSize {
		return Problem{}
	}
	return Problem{ReasonDataWouldNotFit, fmt.Sprintf("%s holds %d MiB, and a volume of %d MiB cannot hold that twice; raise persistence.size, or remove data",
		s.Title, s.Primary.Server.Health.DataMemory>>20, c.VolumeSize>>20)}
}

// GiveUpLostVolumes lets a pod leave a machine that is gone, once its shard is served without it.
func (c *Set) GiveUpLostVolumes() {
	for _, m := range c.all {
		if m.Pod.VolumeLost && !m.Deleting && !m.Shard.Busy && c.volumeSpare(m) {
			c.Act(m.Name, DeleteClaim{})
		}
	}
}
