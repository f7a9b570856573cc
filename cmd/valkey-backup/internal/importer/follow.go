package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/load"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	// batchBytes of the stream keep a server busy for a few milliseconds.
	batchBytes       = 128 << 10
	acknowledgeEvery = 200 * time.Millisecond
)

// position is how much of a stream one of the target's shards has. The zero value says that nobody knows.
type position struct {
	format.Position
	// Database is the one that the stream has selected there.
	Database int `json:"database"`
}

// follower copies one of the source's shards, and applies its stream.
type follower struct {
	im    *Importer
	index int
	shard source.Shard
	// alone means that the source has no other shard.
	alone bool
	// from is the server that it follows.
	from source.Server
	// stored has the position of each of the target's shards; nil before a copy.
	stored []position

	target *load.Target
	lanes  []*lane
	link   *resp.Conn
	at     position
	// id is that of the stream, and applied how far the target has it. They are nil and -1 until the snapshot is loaded.
	id      atomic.Pointer[string]
	applied atomic.Int64
	// confirms has it acknowledge its true offset, to a server that waits for that before it exits.
	confirms atomic.Bool
	// moduleData means that the snapshot had some, which is left out.
	moduleData atomic.Bool

	// mu is held while a batch is read and applied.
	mu sync.Mutex
	// limit is where the stream ends for a cut-over.
	limit  int64
	recent recentKeys
}

func (im *Importer) newFollower(index int, shards source.Shards, stored []position) *follower {
	f := &follower{im: im, index: index, shard: shards[index], alone: len(shards) == 1, from: shards[index].Primary, stored: stored, limit: math.MaxInt64}
	f.applied.Store(-1)
	// A replica spares the primary a fork, and is not counted by its min-replicas-to-write.
	for _, replica := range f.shard.Replicas {
		if replica.LinkUp() && replica.ID() == f.shard.Primary.ID() && (stored == nil || continues(replica, stored)) {
			f.from = replica
		}
	}
	return f
}

func earliest(positions []position) position {
	return slices.MinFunc(positions, func(a, b position) int { return cmp.Compare(a.Offset, b.Offset) })
}

// continues reports a server that can go on from all of the positions. After a failover, one of them may hold writes that the source has discarded.
func continues(server source.Server, positions []position) bool {
	for _, p := range positions {
		present := p.ID == server.ID() && p.Offset <= server.StreamOffset()
		if former := p.ID == server.Info["master_replid2"] && p.Offset < server.Int("second_repl_offset"); !present && !former {
			return false
		}
	}
	return server.Int("repl_backlog_active") == 1 && earliest(positions).Offset+1 >= server.Int("repl_backlog_first_byte_offset")
}

// storedPositions has them by the source's shard and then the target's; nil unless every shard can be continued.
func (t *target) storedPositions(shards source.Shards) (all [][]position) {
	if !t.hasLayout(shards) {
		return nil
	}
	for i, shard := range shards {
		positions := make([]position, len(t.records))
		for j, record := range t.records {
			_ = json.Unmarshal([]byte(record[positionField(i)]), &positions[j]) // a missing one stays zero
		}
		if all = append(all, positions); !continues(shard.Primary, positions) {
			return nil
		}
	}
	return all
}

// run ends only with an error, or with the context.
func (f *follower) run(ctx context.Context, found survey.Survey) (err error) {
	if f.target, err = load.Dial(ctx, f.im.finder, found); err != nil {
		return err
	}
	if err := (&target{Target: f.target}).importing(); err != nil {
		return err
	}
	if f.link, err = f.im.source.Dial(ctx, f.from.Address); err != nil {
		return err
	}
	if f.stored == nil {
		err = f.copy()
	} else {
		err = f.resume()
	}
	if err != nil {
		return err
	}
	for i, p := range f.target.Primaries {
		f.lanes = append(f.lanes, &lane{Primary: p, field: positionField(f.index), stored: f.stored[i]})
	}
	f.id.Store(new(f.at.ID))
	f.applied.Store(f.at.Offset)
	go f.acknowledge(ctx)
	for err == nil {
		if _, err = f.link.Peek(1); err != nil {
			return source.Explain(f.from.Address, err)
		}
		var ended bool
		if ended, err = f.applyBatch(); ended {
			<-ctx.Done()
			return ctx.Err()
		}
	}
	return err
}

func (f *follower) copy() (err error) {
	file, at, err := f.link.FullSync(f.from.Info["valkey_version"])
	if err != nil {
		return source.Explain(f.from.Address, err)
	}
	var count load.Count
	file = counted{file, &f.im.read}
	// No key is left out for its expiry, since the stream may yet extend that.
	if err := f.target.Load(file, f.shard.Slots, time.UnixMilli(0), &count); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, file); err != nil {
		return err
	}
	f.at = position{at, f.target.StreamDatabase}
	f.stored = slices.Repeat([]position{f.at}, len(f.target.Primaries))
	f.moduleData.Store(count.ModuleData > 0)
	return (&target{Target: f.target}).onRecords("HSET", positionField(f.index), encode(f.at))
}

func (f *follower) resume() error {
	f.at = earliest(f.stored)
	f.at.ID = f.from.ID()
	if err := f.link.Continue(f.from.Info["valkey_version"], f.at.Position); errors.Is(err, resp.ErrCannotContinue) {
		return errAgain // the next survey shows why
	} else if err != nil {
		return source.Explain(f.from.Address, err)
	}
	return nil
}

// acknowledge gives the offset 0, so that no WAIT takes the importer for a copy.
func (f *follower) acknowledge(ctx context.Context) {
	for offset := int64(0); f.link.Acknowledge(offset) == nil && survey.Sleep(ctx, acknowledgeEvery); {
		if f.confirms.Load() {
			offset = f.applied.Load()
		}
	}
}

// applyBatch applies what has arrived. ended means that the limit is reached.
func (f *follower) applyBatch() (ended bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for start := f.at.Offset; f.at.Offset < f.limit && f.link.Buffered() > 0 && f.at.Offset-start < batchBytes; {
		before := f.link.Consumed()
		command, err := resp.Read(f.link.Reader, nil)
		if err != nil || len(command) == 0 {
			return false, source.Explain(f.from.Address, cmp.Or(err, io.ErrNoProgress))
		}
		size := f.link.Consumed() - before
		f.im.read.Add(size)
		if err := f.route(command, size); err != nil {
			return false, err
		}
	}
	if err := f.flush(); err != nil {
		return false, err
	}
	f.applied.Store(f.at.Offset)
	return f.at.Offset >= f.limit, nil
}

// counted adds what it reads to a total.
type counted struct {
	io.Reader
	total *atomic.Int64
}

func (c counted) Read(data []byte) (int, error) {
	n, err := c.Reader.Read(data)
	c.total.Add(int64(n))
	return n, err
}
