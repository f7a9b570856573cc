package archiver

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
)

func TestRetentionKeepsWhatItPromisesAndNoMore(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 1))
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	for range 2000 {
		var backups []format.Manifest
		var windows []backup.Window
		now := 0
		for range random.IntN(6) {
			start := now + 1 + random.IntN(10)
			now = start + random.IntN(5)
			backups = append(backups, format.Manifest{Start: at(start), End: at(now)})
		}
		if random.IntN(2) == 0 {
			windows = []backup.Window{{Start: at(0), End: at(random.IntN(now + 20))}}
		}
		cutoff := at(random.IntN(now + 20))
		kept, found := oldestKept(backups, windows, cutoff)
		replays := len(windows) > 0 && windows[0].End.After(cutoff)
		if !found {
			g.Expect(len(backups) == 0 || (replays && backups[0].End.After(cutoff))).To(BeTrue(), "nothing goes, although a backup could take over")
			continue
		}
		for i, m := range backups {
			newest := i == len(backups)-1
			needed := newest || m.End.After(cutoff) || (replays && backups[i+1].End.After(cutoff))
			g.Expect(!m.Start.Before(kept.Start)).To(Equal(needed), "backup %d of %v, with the cutoff %v and the windows %v", i, backups, cutoff, windows)
		}
	}
}
