package archiver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	surveyLimit = 2 * time.Second
	// A server's fork lives, and copies pages, until its snapshot has been read. So a snapshot is given up when the
	// store holds it up for stallLimit, or for pausedLimit while the server's agent slows writes to save memory.
	stallLimit, pausedLimit = 10 * time.Second, time.Second
	// lastPartsLimit is the time that the store has once the fork has ended.
	lastPartsLimit = 5 * time.Minute
)

// newEncoder takes the fastest level, since a longer snapshot costs the server memory.
func newEncoder(to io.Writer) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // the options are valid
	return encoder
}

// takeBackup takes the shards one after another, so it holds only if no slot moves meanwhile.
func (a *Archiver) takeBackup(ctx context.Context, wanted backup.Wanted) error {
	found := a.finder.Survey(ctx, surveyLimit)
	before, err := found.Primaries()
	if err != nil {
		return err
	}
	manifest := a.newManifest(format.BackupsDir, wanted)
	return a.take(ctx, manifest, found, before, func() error {
		after, err := a.finder.Survey(ctx, surveyLimit).Primaries()
		if err == nil && !slices.EqualFunc(before, after, func(b, a survey.Server) bool { return b.Slots.Equal(a.Slots) && b.Epoch == a.Epoch }) {
			err = errors.New("slots moved, or a shard failed over, during the backup")
		}
		if err != nil {
			// It counts as an attempt, since the servers have forked.
			return backup.ReasonInterrupted.Errorf("%v", err)
		}
		return nil
	})
}

// takeBase takes the shards whose stream has no snapshot to start from.
func (a *Archiver) takeBase(ctx context.Context) error {
	found, ids := a.finder.Survey(ctx, surveyLimit), a.recorder.withoutBase()
	owners, _ := found.Owners()
	owners = slices.DeleteFunc(owners, func(owner survey.Server) bool { return !slices.Contains(ids, owner.Stream.ID) })
	if len(owners) == 0 {
		return backup.ReasonWaitingForServers.Errorf("waiting for a primary, to take a new base")
	}
	return a.take(ctx, a.newManifest(format.BasesDir, backup.Wanted{}), found, owners, func() error { return nil })
}

func (a *Archiver) newManifest(dir string, wanted backup.Wanted) format.Manifest {
	start := time.Now().UTC()
	return format.Manifest{
		Version: format.Version, Source: a.settings.Owner, Name: wanted.Name, UID: wanted.UID, Start: start,
		Dir: dir + strings.TrimSuffix(format.Stamp(start)+"-"+wanted.Name, "-") + "/",
	}
}

// take stores a snapshot of each primary's shard and, if check then finds nothing, the manifest.
func (a *Archiver) take(ctx context.Context, manifest format.Manifest, found survey.Survey, primaries []survey.Server, check func() error) (err error) {
	// No server forks for a store that takes no write.
	if err := a.updateIndex(ctx, func(*format.Index) {}); err != nil {
		return err
	}
	defer func() {
		if a.recorder.settleBases(err == nil); err != nil && !backup.ReasonStoreUnreachable.Is(err) {
			_ = a.remove(ctx, manifest.Dir, "\xff") // retention removes what is left
		}
	}()
	for i, primary := range primaries {
		snapshot := format.Snapshot{File: fmt.Sprintf("shard-%d.rdb.zst", i), Shard: primary.Shard(), UsedMemory: primary.UsedMemory}
		if err := a.storeSnapshot(ctx, manifest.Dir, &snapshot, a.sourceFor(ctx, found, primary), func(read, written int64) {
			// The memory in use is the only measure of a snapshot that is known ahead, and is usually the larger.
			percent := (100*int64(i) + min(99, 100*read/max(1, primary.UsedMemory))) / int64(len(primaries))
			a.locked(func() {
				a.progress[manifest.UID] = backup.Progress{Start: manifest.Start, Percent: int(percent), Bytes: manifest.Size() + written}
			})
		}); err != nil {
			return err
		}
		manifest.Snapshots = append(manifest.Snapshots, snapshot)
	}
	if err := check(); err != nil {
		return err
	}
	manifest.End = time.Now().UTC()
	if err := a.folder.PutJSON(ctx, manifest.Dir+format.ManifestFile, manifest); err != nil {
		return err
	}
	a.locked(func() { a.catalog.Manifests = append(a.catalog.Manifests, manifest) })
	slog.Info("stored", "folder", a.folder.URL(manifest.Dir), "bytes", manifest.Size())
	return nil
}

// sourceFor prefers a replica, once it has all that the primary had.
func (a *Archiver) sourceFor(ctx context.Context, found survey.Survey, primary survey.Server) survey.Server {
	for _, replica := range found.Replicas(primary.Stream.ID) {
		if replica, err := reached(ctx, a.finder, replica.IP, primary.Position()); err == nil {
			return replica
		}
	}
	return primary
}

// reached waits a moment for a server to come to a position.
func reached(ctx context.Context, finder *survey.Finder, ip string, position format.Position) (survey.Server, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	for {
		server, err := finder.Ask(ctx, ip)
		if err != nil || (server.Stream.ID == position.ID && server.Offset >= position.Offset) {
			return server, err
		}
		if server.Stream.ID != position.ID || !survey.Sleep(ctx, 10*time.Millisecond) {
			return server, fmt.Errorf("the server at %s is behind", ip)
		}
	}
}

// storeSnapshot streams from the server through the compressor into the store, and fills in the rest of the snapshot.
func (a *Archiver) storeSnapshot(ctx context.Context, dir string, snapshot *format.Snapshot, source survey.Server, progress func(read, written int64)) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	conn, err := resp.Dial(ctx, a.finder.Endpoint(source.IP))
	if err != nil {
		return err
	}
	defer conn.Close()
	file, position, err := conn.Snapshot(source.Version)
	if err != nil {
		return err
	}
	// A primary with no backlog takes a new ID as it makes one.
	if source.Backlog >= 0 && position.ID != snapshot.ID {
		return errors.New("the shard failed over before its snapshot")
	}
	snapshot.Position, snapshot.Time, snapshot.ValkeyVersion = position, time.Now().UTC(), source.Version
	a.recorder.beginBase(position, snapshot.Time)

	compressed, pipe := io.Pipe()
	defer func() { _ = compressed.Close() }()
	read, written, sum := &meter{Reader: file}, &meter{Reader: compressed}, sha256.New()
	go func() {
		encoder := newEncoder(io.MultiWriter(pipe, sum))
		_, err := encoder.ReadFrom(read)
		if err = cmp.Or(err, encoder.Close()); err != nil {
			abandon(err)
		}
		_ = pipe.CloseWithError(err)
	}()
	var watching sync.WaitGroup
	defer watching.Wait()
	defer abandon(nil)
	watching.Go(func() {
		for progress(0, 0); survey.Sleep(ctx, pausedLimit/4); {
			progress(read.count.Load(), written.count.Load())
			if heldUp := read.unread(); heldUp > lastPartsLimit || (!read.ended.Load() && a.harms(ctx, source.IP, heldUp)) {
				abandon(backup.ReasonStoreUnreachable.Errorf("the store took the snapshot too slowly, so it was given up to spare the server"))
			}
		}
	})
	if err := a.folder.Upload(ctx, dir+snapshot.File, written, snapshot.UsedMemory); err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	snapshot.Size, snapshot.SHA256 = written.count.Load(), fmt.Sprintf("%x", sum.Sum(nil))
	return nil
}

func (a *Archiver) harms(ctx context.Context, ip string, heldUp time.Duration) bool {
	if heldUp < pausedLimit || heldUp > stallLimit {
		return heldUp > stallLimit
	}
	server, err := a.finder.Ask(ctx, ip)
	return err == nil && server.WritesPaused
}

// meter counts what is read.
type meter struct {
	io.Reader
	count atomic.Int64
	ended atomic.Bool
	// rested is when the last read returned; nil during one.
	rested atomic.Pointer[time.Time]
}

func (m *meter) Read(data []byte) (int, error) {
	m.rested.Store(nil)
	n, err := m.Reader.Read(data)
	m.count.Add(int64(n))
	m.ended.Store(err != nil)
	m.rested.Store(new(time.Now()))
	return n, err
}

// unread is how long its reader has been busy with something else.
func (m *meter) unread() time.Duration {
	if rested := m.rested.Load(); rested != nil {
		return time.Since(*rested)
	}
	return 0
}
