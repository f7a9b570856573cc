package recovery

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/store"
)

// counted adds what passes to a total.
type counted struct{ total *atomic.Int64 }

func (c counted) Write(data []byte) (int, error) {
	c.total.Add(int64(len(data)))
	return len(data), nil
}

// readSnapshot gives use the RDB file. Its checksum is known only at its end, and damage can look like any other fault before that.
func (r *route) readSnapshot(ctx context.Context, shard shardRoute, total *atomic.Int64, use func(io.Reader) error) (err error) {
	defer func() { err = r.instead(err, shard.manifest.Start) }()
	name := shard.manifest.Dir + shard.snapshot.File
	file, err := r.Get(ctx, name, 0, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	stored := io.TeeReader(file, io.MultiWriter(sum, counted{total}))
	decoder, _ := zstd.NewReader(stored) // only an option can fail
	err = use(decoder)
	decoder.Close()
	if backup.ReasonDataWouldNotFit.Is(err) {
		return err
	}
	if _, drainErr := io.Copy(io.Discard, stored); drainErr != nil {
		return drainErr
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != shard.snapshot.SHA256 {
		return backup.ReasonFileDamaged.Errorf("%s is damaged: it does not match its checksum", r.URL(name))
	}
	return err
}

// readStream gives the shard's frames as one stream of commands, and fetches a few ahead.
func (r *route) readStream(ctx context.Context, shard shardRoute, total *atomic.Int64) io.ReadCloser {
	type result struct {
		data []byte
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	decoder, _ := zstd.NewReader(nil) // only an option can fail
	ahead := make(chan chan result, store.AtOnce)
	go func() {
		defer close(ahead)
		for _, frame := range shard.frames {
			next := make(chan result, 1)
			select {
			case <-ctx.Done():
				return
			case ahead <- next:
			}
			go func() {
				data, err := r.readFrame(ctx, decoder, frame)
				total.Add(frame.Size)
				next <- result{data, r.instead(err, frame.doubtful)}
			}()
		}
	}()
	stream, pipe := io.Pipe()
	go func() {
		defer cancel()
		var err error
		for next := range ahead {
			frame := <-next
			if err = frame.err; err == nil {
				_, err = pipe.Write(frame.data)
			}
			if err != nil {
				break
			}
		}
		_ = pipe.CloseWithError(cmp.Or(err, ctx.Err()))
	}()
	return stream
}

func (r *route) readFrame(ctx context.Context, decoder *zstd.Decoder, frame frameRef) ([]byte, error) {
	data, err := r.Read(ctx, frame.segment, frame.at, frame.Size)
	if err != nil {
		return nil, err
	}
	if format.Checksum(data) == frame.SHA256 {
		if data, err = decoder.DecodeAll(data, nil); err == nil && int64(len(data)) == frame.End.Offset-frame.Start {
			return data[frame.from-frame.Start : frame.to-frame.Start], nil
		}
	}
	return nil, backup.ReasonFileDamaged.Errorf("%s is damaged: it does not match its checksum", r.URL(frame.segment))
}
