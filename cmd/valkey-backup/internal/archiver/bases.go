package archiver

import (
	"time"

	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
)

// following reports whether every shard has a stream, so that a snapshot would fall within it.
func (r *recorder) following() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.whole
}

// withoutBase lists the replication IDs of the streams that have none, and are due one.
func (r *recorder) withoutBase() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		if s.Base.ID == "" && s.missed == 0 && !r.full() && time.Now().After(s.baseAt) {
			ids = append(ids, s.End.ID)
		}
	}
	return ids
}

// beginBase makes a snapshot that has begun the base of its stream, if that needs one.
func (r *recorder) beginBase(position format.Position, at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.find(position.ID); s != nil && s.Base.ID == "" && position.Offset >= s.Start {
		s.Base, s.BaseTime = position, at
	}
}

// settleBases keeps or forgets the bases that have begun.
func (r *recorder) settleBases(stored bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.streams {
		if !s.baseStored && !stored {
			s.Base = format.Position{}
		}
		s.baseStored = s.Base.ID != ""
	}
}

// noteGap returns when to take the next base. Gaps that follow each other mean a store too slow for the writes, which more forks will not mend.
func (r *recorder) noteGap() time.Time {
	switch since := time.Since(r.gapAt); {
	case since > 2*longestBaseDelay:
		r.baseDelay = 0
	case since > partingSurveys*time.Second: // or else it is another shard's part in the same gap
		r.baseDelay = min(2*r.baseDelay+10*time.Second, longestBaseDelay)
	}
	r.gapAt = time.Now()
	return r.gapAt.Add(r.baseDelay)
}
