package load

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/rdb"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// A batch is sent while the server runs the one before. Its replies must fit in the socket's buffer.
	batchKeys, batchBytes = 2000, 1 << 20
	// waitBytes keeps the replicas so near that their buffers do not fill.
	waitBytes = 4 << 20
	// largestValue is the default of proto-max-bulk-len.
	largestValue = 512 << 20
)

// batch is a primary's commands whose replies have not been read.
type batch struct {
	database int
	// keys names each command, oldest first. The first sent of them have been flushed.
	keys            []string
	sent            int
	bytes, unwaited int
}

// Count is what a load has written and left out.
type Count struct{ Keys, Expired, ModuleData int64 }

// Load writes a snapshot's libraries, and its keys that are in the given slots and do not expire before a time.
func (t *Target) Load(file io.Reader, slots topology.Slots, before time.Time, count *Count) error {
	var wanted [topology.SlotCount]bool
	for slot := range slots.Backward() {
		wanted[slot] = true
	}
	limit := before.UnixMilli()
	if err := rdb.Each(file, func(records *rdb.Reader, record rdb.Record) error {
		switch record.Kind {
		case rdb.Library:
			return t.LoadLibrary(string(record.Name))
		case rdb.ModuleData:
			count.ModuleData++
		case rdb.StreamDatabase:
			t.StreamDatabase, _ = strconv.Atoi(string(record.Text)) // the server wrote it
		case rdb.Key:
			if slot := topology.SlotOf(record.Name); wanted[slot] && record.ExpiresAt != 0 && record.ExpiresAt < limit {
				count.Expired++
			} else if wanted[slot] {
				count.Keys++
				return t.BySlot[slot].write(records, record)
			}
		default:
		}
		return nil
	}); err != nil {
		return err
	}
	return t.Settle()
}

// LoadLibrary gives every shard a function library.
func (t *Target) LoadLibrary(code string) error {
	if err := t.Settle(); err != nil {
		return err
	}
	return Refusal("a function library", t.Everywhere("FUNCTION", "LOAD", "REPLACE", code))
}

// Restore writes one key from a payload of DUMP. expiresAt is in Unix milliseconds; 0 for never.
func (t *Target) Restore(database int, key, payload string, expiresAt int64) error {
	p := t.BySlot[topology.SlotOf([]byte(key))]
	if err := p.Use(database); err != nil {
		return err
	}
	return p.queued(key, resp.Send(p.Writer, "RESTORE", key, strconv.FormatInt(expiresAt, 10), payload, "ABSTTL", "REPLACE"))
}

func (p *Primary) write(records *rdb.Reader, key rdb.Record) error {
	if err := p.Use(key.Database); err != nil {
		return err
	}
	var length int
	switch expiry := strconv.AppendInt(nil, key.ExpiresAt, 10); {
	case key.Text == nil:
		length = resp.Send(p.Writer, []byte("RESTORE"), key.Name, expiry, records.Payload(key), []byte("ABSTTL"))
	case key.ExpiresAt == 0: // SET spares both sides a checksum
		length = resp.Send(p.Writer, []byte("SET"), key.Name, key.Text)
	default:
		length = resp.Send(p.Writer, []byte("SET"), key.Name, key.Text, []byte("PXAT"), expiry)
	}
	return p.queued(string(key.Name), length)
}

// queued notes a command, and sends the batch if that is full.
func (p *Primary) queued(key string, length int) error {
	p.keys, p.bytes, p.unwaited = append(p.keys, key), p.bytes+length, p.unwaited+length
	if len(p.keys)-p.sent < batchKeys && p.bytes < batchBytes {
		return nil
	}
	err := p.flush()
	if err != nil && length > largestValue {
		return backup.ReasonDataRefused.Errorf("the key %.200q takes %d MiB; raise proto-max-bulk-len and client-query-buffer-limit in config above that", key, length>>20)
	}
	if err == nil && p.unwaited >= waitBytes && p.replicas > 0 {
		p.unwaited = 0
		_, err = p.DoAlone("WAIT", strconv.Itoa(p.replicas), "1000")
	}
	return err
}

// DoAlone sends a command once every earlier one is answered.
func (p *Primary) DoAlone(words ...string) ([]string, error) {
	for range 2 {
		if err := p.flush(); err != nil {
			return nil, err
		}
	}
	return p.Do(words...)
}

// Use selects a database.
func (p *Primary) Use(database int) error {
	if database == p.database {
		return nil
	}
	_, err := p.DoAlone("SELECT", strconv.Itoa(database))
	if resp.CodeOf(err) == "ERR" {
		return LacksDatabase(database)
	}
	p.database = database
	return err
}

// LacksDatabase is the error for one that cannot be selected.
func LacksDatabase(database int) error {
	return backup.ReasonTooManyDatabases.Errorf("the data has keys in database %d, which these servers lack; set cluster-databases (in a Valkey, databases) in config to at least %d", database, database+1)
}

// flush sends this batch, and reads the replies to the one before.
func (p *Primary) flush() (err error) {
	if err := p.Writer.Flush(); err != nil {
		return err
	}
	reply := make([]string, 0, 1)
	for _, key := range p.keys[:p.sent] {
		if _, err := resp.Read(p.Reader, reply); err != nil {
			return Refusal(fmt.Sprintf("the key %.200q", key), err)
		}
	}
	p.keys = append(p.keys[:0], p.keys[p.sent:]...)
	p.sent, p.bytes = len(p.keys), 0
	return nil
}
