package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/load"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// The fields of the record, a hash that each of the target's shards has from before the first key until the target is released.
// It is stored and replicated with the data, so it is true of whichever copy survives. It also has a position for each of the source's shards.
const (
	// fieldImport is the ValkeyImport's UID. No application has written since, so all the data is the import's own.
	fieldImport = "import"
	// fieldLayout is the slots of both sides, for which alone the positions hold.
	fieldLayout = "layout"
	// fieldCopied is there once the first copy is whole.
	fieldCopied = "copied"
	// fieldCutOver is only in the first shard, so that one write decides a cut-over.
	fieldCutOver = "cutOver"
)

func positionField(shard int) string { return "position" + strconv.Itoa(shard) }

// recordKeys has the record's name for a shard that begins with each slot. Slot 0 begins one, however the slots move.
var recordKeys = sync.OnceValue(func() (keys [topology.SlotCount]string) {
	for tag, left := 0, topology.SlotCount; left > 0; tag++ {
		if slot := topology.SlotOf([]byte(strconv.Itoa(tag))); keys[slot] == "" {
			keys[slot], left = fmt.Sprintf("valkey-operator-import:{%d}", tag), left-1
		}
	}
	return keys
})

func recordKey(p *load.Primary) string { return recordKeys()[p.Slots[0].First] }

// cutOverRecord is written before the source is touched, so that whichever pod comes next can undo that.
type cutOverRecord struct {
	Stops     []source.Stop `json:"stops"`
	Unstopped []string      `json:"unstopped,omitempty"`
	Compared  bool          `json:"compared"`
}

// target is the primaries, and their records as the attempt found them.
type target struct {
	*load.Target
	uid     string
	found   survey.Survey
	records []map[string]string
	// ours means that some shard has this import's record, and copied that every shard has a whole copy.
	ours, copied bool
	cutOver      cutOverRecord
}

func (im *Importer) dialTarget(ctx context.Context) (_ *target, err error) {
	t := &target{uid: im.settings.UID, found: im.finder.Survey(ctx, surveyLimit), copied: true}
	if t.Target, err = load.Dial(ctx, im.finder, t.found); err != nil {
		return nil, err
	}
	for _, p := range t.Primaries {
		reply, err := p.Do("HGETALL", recordKey(p))
		if err != nil {
			return nil, err
		}
		record := map[string]string{}
		for pair := range slices.Chunk(reply, 2) {
			record[pair[0]] = pair[1]
		}
		if record[fieldImport] != t.uid {
			clear(record)
		}
		t.records, t.ours, t.copied = append(t.records, record), t.ours || len(record) > 0, t.copied && record[fieldCopied] != ""
	}
	if stored := t.records[0][fieldCutOver]; stored != "" {
		err = json.Unmarshal([]byte(stored), &t.cutOver)
	}
	return t, err
}

// importing has the connections see a key that has expired. With import-mode, which the operator sets, such a key stays
// until the source deletes it, so a write that reached the source in time also reaches it here.
func (t *target) importing() error {
	if err := t.Everywhere("CLIENT", "IMPORT-SOURCE", "ON"); resp.Replied(err) {
		return backup.ReasonWaitingForServers.Errorf("waiting for the target's servers to be in import-mode")
	} else if err != nil {
		return err
	}
	return nil
}

func layoutOf(shards source.Shards, primaries []survey.Server) string {
	var layout struct{ Source, Target []string }
	for _, shard := range shards {
		layout.Source = append(layout.Source, shard.Slots.String())
	}
	for _, p := range primaries {
		layout.Target = append(layout.Target, p.Slots.String())
	}
	return encode(layout)
}

func (t *target) layout(shards source.Shards) string {
	primaries, _ := t.found.Owners()
	return layoutOf(shards, primaries)
}

func (t *target) hasLayout(shards source.Shards) bool {
	layout := t.layout(shards)
	return !slices.ContainsFunc(t.records, func(record map[string]string) bool { return record[fieldLayout] != layout })
}

func encode(value any) string {
	text, _ := json.Marshal(value) // nothing in these can fail
	return string(text)
}

// onRecords runs a command whose first argument is each shard's record.
func (t *target) onRecords(command string, args ...string) error {
	for _, p := range t.Primaries {
		if err := onRecord(p, command, args...); err != nil {
			return err
		}
	}
	return nil
}

func onRecord(p *load.Primary, command string, args ...string) error {
	err := p.Use(0)
	if err == nil {
		_, err = p.DoAlone(append([]string{command, recordKey(p)}, args...)...)
	}
	return load.Refusal("the import's own record", err)
}

// begin empties the shards. One that has a key always has its record too.
func (t *target) begin(shards source.Shards) error {
	if err := t.CloseOthers(); err != nil {
		return err
	}
	// An application may have written between the attempt's first look and the closing of the target.
	if err := t.checkEmpty(); err != nil {
		return err
	}
	for _, p := range t.Primaries {
		if err := p.Use(0); err != nil {
			return err
		}
		if _, err := p.DoAll([]string{"MULTI"}, []string{"FLUSHALL", "SYNC"}, []string{"FUNCTION", "FLUSH"},
			[]string{"HSET", recordKey(p), fieldImport, t.uid, fieldLayout, t.layout(shards)}, []string{"EXEC"}); err != nil {
			return load.Refusal("to be emptied", err)
		}
	}
	t.ours, t.copied = true, false
	return nil
}

// checkEmpty passes a target whose data is the import's own.
func (t *target) checkEmpty() error {
	if t.ours {
		return nil
	}
	for _, p := range t.Primaries {
		replies, err := p.DoAll([]string{"INFO", "keyspace"}, []string{"FUNCTION", "LIST"})
		if err != nil {
			return err
		}
		if servers.ParseInfo(first(replies[0])).Keys() > 0 || len(replies[1]) > 0 {
			return backup.ReasonTargetNotEmpty.Errorf("the target has keys or functions, which an import would delete; create another ValkeyImport for an empty target")
		}
	}
	return nil
}

// spoil has the next attempt copy everything again.
func (t *target) spoil() error { return t.onRecords("HDEL", fieldLayout) }

func (t *target) replicateAll() error {
	// WAIT covers only what came before its own connection's last write.
	if err := t.onRecords("HSET", fieldCopied, "true"); err != nil {
		return err
	}
	return t.Replicate()
}

// storeCutOver waits for the replicas, so that no failover takes it back.
func (t *target) storeCutOver(record cutOverRecord) error {
	if err := onRecord(t.Primaries[0], "HSET", fieldCutOver, encode(record)); err != nil {
		return err
	}
	t.cutOver = record
	return t.Replicate()
}

// release takes the first shard's record last, so that an attempt after a crash still knows of the cut-over.
func (t *target) release(volumes bool) error {
	if !t.ours {
		return nil
	}
	// An earlier attempt may have taken some records.
	whole := t.cutOver.Compared || !slices.ContainsFunc(t.records, func(record map[string]string) bool { return len(record) > 0 && record[fieldCopied] == "" })
	// Outside import-mode the target is open, and may have an application's keys.
	whole = whole || t.importing() != nil
	if err := t.CloseOthers(); err != nil {
		return err
	}
	for _, p := range slices.Backward(t.Primaries) {
		var err error
		if whole {
			err = onRecord(p, "DEL")
		} else {
			_, err = p.DoAll([]string{"FUNCTION", "FLUSH"}, []string{"FLUSHALL", "SYNC"})
		}
		if err != nil {
			return err
		}
	}
	if volumes {
		t.Save()
	}
	return t.Replicate()
}

// keysOf leaves out the records.
func keysOf(primaries []survey.Server) (keys int64) {
	for _, p := range primaries {
		keys += max(p.Keys-1, 0)
	}
	return keys
}

// moved reports a target that no longer has the attempt's primaries and slots, or cannot show that it has.
func (im *Importer) moved(ctx context.Context, t *target) bool {
	primaries, err := im.finder.Survey(ctx, surveyLimit).Primaries()
	return err != nil || !t.has(primaries)
}

func (t *target) has(primaries []survey.Server) bool {
	return slices.EqualFunc(primaries, t.Primaries, func(a survey.Server, b *load.Primary) bool {
		return a.IP == b.IP && a.Slots.Equal(b.Slots) && a.Stream.ID == b.Stream.ID
	})
}

// unchanged surveys the target again, and fails if the attempt's connections no longer lead to its primaries.
func (im *Importer) unchanged(ctx context.Context, t *target) error {
	primaries, err := im.finder.Survey(ctx, surveyLimit).Primaries()
	if err != nil {
		return nil //nolint:nilerr // one that is only slow must not cost a copy; a write to one that is gone fails
	}
	if !t.has(primaries) {
		return cmp.Or(ctx.Err(), errAgain)
	}
	im.update(func(report *backup.Report) { report.Import.Keys = keysOf(primaries) })
	return nil
}
