package supervisor

import (
	"context"
	"os"
	"syscall"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

// lostNewestFor is how long after its sync a replica goes on reporting that, so that the operator sees it.
const lostNewestFor = 30 * time.Second

// keepReport tells the operator, through the server, what only the agent can see.
func (m *monitor) keepReport(ctx context.Context, info servers.Info) error {
	if info.LinkUp() {
		m.report.Behind = false
		if m.linkedAt.IsZero() {
			m.linkedAt = time.Now()
			m.dropDamaged()
		}
		m.report.LostNewest = m.report.LostNewest && time.Since(m.linkedAt) < lostNewestFor
	}
	m.report.ForkEnded = m.memory.endsForks()
	if m.pod.settings.Volume {
		m.measureVolume()
	}
	if m.report == m.reported {
		return nil
	}
	if err := m.conn.SetConfig(ctx, map[string]string{agent.DirectiveReport: m.report.String()}); err != nil {
		return err
	}
	m.reported = m.report
	return nil
}

func (m *monitor) measureVolume() {
	if time.Since(m.measuredAt) < mountsInterval {
		return
	}
	m.measuredAt = time.Now()
	var volume syscall.Statfs_t
	if syscall.Statfs(m.pod.path(agent.DataDir), &volume) != nil || volume.Blocks == 0 {
		return
	}
	// As df has it: blocks that only root may use count neither way.
	used := volume.Blocks - volume.Bfree
	m.report.VolumePercent = max(1, int(100*used/max(1, used+volume.Bavail)))
	m.report.VolumeFree = int64(volume.Bavail*uint64(volume.Bsize)) >> 20 << 20
	m.report.SnapshotSize = 0
	if snapshot, err := os.Stat(m.pod.path(agent.DataDir, rdbFile)); err == nil {
		m.report.SnapshotSize = snapshot.Size()
	}
}
