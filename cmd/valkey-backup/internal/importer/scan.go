package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/rdb"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
	"valkey.io/valkey-operator/controllers/servers"
)

// changeCount differs after any write to a primary, and not after an expiry. It is zero where INFO does not tell.
type changeCount struct{ runID, savedAt, changes string }

func changeCounts(shards source.Shards) (counts []changeCount) {
	for _, shard := range shards {
		info := shard.Primary.Info
		if info["rdb_changes_since_last_save"] == "" {
			return nil
		}
		counts = append(counts, changeCount{info["run_id"], info["rdb_last_save_time"], info["rdb_changes_since_last_save"]})
	}
	return counts
}

// scanAndWait is for a source that cannot be followed, and whose writes a person must stop. It returns nil after a cut-over.
func (im *Importer) scanAndWait(ctx context.Context, t *target, shards source.Shards) (err error) {
	for {
		request := im.lastRequest()
		if request.Step == backup.StepCutOver && !t.ours {
			return im.failCutOver(request.Generation, backup.ReasonSourceRefused.Errorf("the source cannot be followed or stopped, so stop all writes to it first"))
		}
		cutOver := request.Step == backup.StepCutOver && request.Settled
		same := im.scanned != nil && slices.Equal(im.scanned, changeCounts(shards))
		switch {
		case !t.copied || !t.hasLayout(shards) || (cutOver && !same && im.scannedFor != request.Generation):
			if err := im.scan(ctx, t, shards); err != nil {
				return err
			}
			if cutOver {
				im.scannedFor = request.Generation
			}
			return errAgain
		case cutOver && !same && changeCounts(shards) != nil:
			return im.failCutOver(request.Generation, backup.ReasonSourceWritten.Errorf("the source was written to or saved during the last copy; stop all its writers, and cut over again"))
		case cutOver:
			return im.finishScan(ctx, t, shards, request.Generation)
		}
		im.update(func(report *backup.Report) {
			report.Problem, report.Summary, report.Import.InSync = nil, "the source is copied", same
		})
		if err := im.unchanged(ctx, t); err != nil || !survey.Sleep(ctx, watchEvery) {
			return cmp.Or(err, ctx.Err())
		}
		if shards, err = im.source.Survey(ctx); err != nil {
			return err
		}
	}
}

// finishScan counts only the keys that never expire, since the source has deleted others meanwhile.
func (im *Importer) finishScan(ctx context.Context, t *target, shards source.Shards, generation int64) error {
	err := compareCounts(t, shards, servers.Info.LastingKeys)
	for i := 0; i < len(shards) && err == nil; i++ {
		err = im.compareSample(ctx, t, shards[i].Primary, len(shards), nil)
	}
	if backup.ReasonSidesDiffer.Is(err) {
		im.scanned = nil
		return im.failCutOver(generation, err)
	}
	if err == nil {
		err = t.replicateAll()
	}
	if err == nil {
		err = t.storeCutOver(cutOverRecord{Compared: true})
	}
	if err != nil {
		return err
	}
	return im.reportCompared(t)
}

func (im *Importer) scan(ctx context.Context, t *target, shards source.Shards) error {
	im.scanned = nil
	if err := im.begin(ctx, t, shards, false); err != nil {
		return err
	}
	for _, shard := range shards {
		if err := im.copyLibraries(ctx, t, shard.Primary); err != nil {
			return err
		}
		if err := im.eachPage(ctx, shard.Primary, func(conn *resp.Conn, database int, keys []string) error {
			return im.copyPage(conn, t, shard.Primary, database, keys)
		}); err != nil {
			return err
		}
	}
	err := t.Settle()
	if err == nil {
		im.scanned, im.fruitless, err = changeCounts(shards), 0, t.onRecords("HSET", fieldCopied, "true")
	}
	return err
}

// copyPage reads one value at a time, so that a page of large ones takes no more memory than the largest.
func (im *Importer) copyPage(conn *resp.Conn, t *target, server source.Server, database int, keys []string) error {
	expiry, since := "PEXPIRETIME", int64(0)
	if major, _ := server.Version(); major < 7 {
		expiry, since = "PTTL", time.Now().UnixMilli()
	}
	for _, key := range keys {
		resp.Send(conn.Writer, "DUMP", key)
		resp.Send(conn.Writer, expiry, key)
	}
	if err := conn.Writer.Flush(); err != nil {
		return err
	}
	for _, key := range keys {
		reply, err := resp.Read(conn.Reader, nil)
		if err == nil {
			reply, err = resp.Read(conn.Reader, reply)
		}
		if err != nil || len(reply) != 2 {
			return fmt.Errorf("DUMP of the key %.200q: %w", key, cmp.Or(err, io.ErrNoProgress))
		}
		expiresAt, _ := strconv.ParseInt(reply[1], 10, 64)
		if reply[0] == "" || expiresAt == -2 {
			continue // it has expired
		}
		if expiresAt += since; reply[1] == "-1" {
			expiresAt = 0
		}
		im.read.Add(int64(len(key) + len(reply[0])))
		payload, err := rdb.Convert(key, reply[0])
		if err == nil {
			err = t.Restore(database, key, payload, expiresAt)
		}
		if err != nil {
			return backup.ProblemOf(err) // it is not the source's
		}
	}
	return nil
}

func (im *Importer) copyLibraries(ctx context.Context, t *target, server source.Server) error {
	var list []string
	if err := im.source.Ask(ctx, server.Address, func(conn *resp.Conn) (err error) {
		if list, err = conn.Do("FUNCTION", "LIST", "WITHCODE"); resp.CodeOf(err) == "ERR" {
			return nil // it has no functions at all
		}
		return err
	}); err != nil {
		return err
	}
	for i := 1; i < len(list); i++ {
		if list[i-1] == "library_code" && strings.HasPrefix(list[i], "#!") {
			if err := t.LoadLibrary(list[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
