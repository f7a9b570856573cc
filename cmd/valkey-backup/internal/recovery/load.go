package recovery

import (
	"errors"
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

// loaded counts what a recovery has written and left out.
type loaded struct{ keys, expired, moduleData int64 }

func eachRecord(file io.Reader, visit func(*rdb.Reader, rdb.Record) error) error {
	records, err := rdb.NewReader(file)
	for err == nil {
		var record rdb.Record
		if record, err = records.Next(); err == nil {
			if err := visit(records, record); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	} else if errors.Is(err, rdb.ErrFormat) {
		return backup.ReasonDataRefused.Errorf("%v", err)
	}
	return err
}

// load writes a snapshot's libraries, and its keys that are in the given slots.
func (t *target) load(file io.Reader, slots topology.Slots, count *loaded) error {
	var wanted [topology.SlotCount]bool
	for slot := range slots.Backward() {
		wanted[slot] = true
	}
	now := time.Now().UnixMilli()
	if err := eachRecord(file, func(records *rdb.Reader, record rdb.Record) error {
		switch record.Kind {
		case rdb.Library:
			if err := t.settle(); err != nil {
				return err
			}
			return refusal("a function library", t.everywhere("FUNCTION", "LOAD", "REPLACE", string(record.Name)))
		case rdb.ModuleData:
			count.moduleData++
		case rdb.Key:
			if slot := topology.SlotOf(record.Name); wanted[slot] && record.ExpiresAt != 0 && record.ExpiresAt < now {
				count.expired++
			} else if wanted[slot] {
				count.keys++
				return t.bySlot[slot].write(records, record)
			}
		default:
		}
		return nil
	}); err != nil {
		return err
	}
	return t.settle()
}

func (p *primary) write(records *rdb.Reader, key rdb.Record) error {
	if err := p.use(key.Database); err != nil {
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
	p.keys, p.bytes, p.unwaited = append(p.keys, string(key.Name)), p.bytes+length, p.unwaited+length
	if len(p.keys)-p.sent < batchKeys && p.bytes < batchBytes {
		return nil
	}
	err := p.flush()
	if err != nil && length > largestValue {
		return backup.ReasonDataRefused.Errorf("the key %.200q takes %d MiB; raise proto-max-bulk-len and client-query-buffer-limit in config above that", key.Name, length>>20)
	}
	if err == nil && p.unwaited >= waitBytes && p.replicas > 0 {
		p.unwaited = 0
		_, err = p.doAlone("WAIT", strconv.Itoa(p.replicas), "1000")
	}
	return err
}

// doAlone sends a command once every earlier one is answered.
func (p *primary) doAlone(words ...string) ([]string, error) {
	for range 2 {
		if err := p.flush(); err != nil {
			return nil, err
		}
	}
	return p.Do(words...)
}

func (p *primary) use(database int) error {
	if database == p.database {
		return nil
	}
	_, err := p.doAlone("SELECT", strconv.Itoa(database))
	if reply, replied := errors.AsType[resp.Error](err); replied && reply.Code() == "ERR" {
		return backup.ReasonTooManyDatabases.Errorf("the data has keys in database %d, which these servers lack; set cluster-databases (in a Valkey, databases) in config to at least %d", database, database+1)
	}
	p.database = database
	return err
}

// flush sends this batch, and reads the replies to the one before.
func (p *primary) flush() (err error) {
	if err := p.Writer.Flush(); err != nil {
		return err
	}
	reply := make([]string, 0, 1)
	for _, key := range p.keys[:p.sent] {
		if _, err := resp.Read(p.Reader, reply); err != nil {
			return refusal(fmt.Sprintf("the key %.200q", key), err)
		}
	}
	p.keys = append(p.keys[:0], p.keys[p.sent:]...)
	p.sent, p.bytes = len(p.keys), 0
	return nil
}
