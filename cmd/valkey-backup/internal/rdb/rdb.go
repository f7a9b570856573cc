// Package rdb splits a snapshot of Redis or Valkey into its records. RESTORE takes each value as it is stored, but for the few that redis.go converts.
package rdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"slices"
	"strconv"

	"valkey.io/valkey-operator/api/backup"
)

// Kind tells the records that a load acts on.
type Kind int

// The kinds.
const (
	Other Kind = iota
	Key
	Library
	// Import is a slot migration that was under way. It crashes a server that is not in cluster mode.
	Import
	// ModuleData is what a module stores outside any key.
	ModuleData
	// StreamDatabase has, as its Text, the database that the replication stream has selected.
	StreamDatabase
)

// The bytes that begin a record and are not the type of a key.
const (
	opImport    = 243
	opSlotInfo  = 244
	opLibrary   = 245
	opModule    = 247
	opIdle      = 248
	opFrequency = 249
	opAux       = 250
	opResize    = 251
	opExpiry    = 252
	opSelect    = 254
	opEnd       = 255
)

// ErrFormat marks a fault in the file, as opposed to a failure to read it.
var ErrFormat = backup.ReasonDataRefused.Errorf("the data cannot be loaded")

// End closes a file. A checksum of zero is not checked.
var End = []byte{opEnd, 0, 0, 0, 0, 0, 0, 0, 0}

// Record is valid until the next is read.
type Record struct {
	Kind Kind
	// Raw is the record as it is stored.
	Raw []byte
	// Name is the key, or the library's code.
	Name     []byte
	Database int
	// ExpiresAt is in Unix milliseconds; 0 for never.
	ExpiresAt int64
	// Text is the value if that is a string; otherwise nil.
	Text []byte

	valueType byte
	value     []byte
}

// Reader reads one file. After its first error its methods do nothing, so that only Next needs to check.
type Reader struct {
	// Header is the magic word and the version.
	Header []byte

	in           *bufio.Reader
	version      uint16
	database     int
	expiresAt    int64
	raw, payload []byte
	err          error
}

// NewReader reads the header.
func NewReader(file io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(file, 256<<10)}
	r.Header = slices.Clone(r.take(9))
	version, err := strconv.ParseUint(string(bytes.TrimPrefix(bytes.TrimPrefix(r.Header, []byte("VALKEY")), []byte("REDIS"))), 10, 16)
	if r.version = uint16(version); r.err == nil && err != nil {
		r.fail("it is no RDB file")
	}
	return r, r.err
}

// Each visits the records of a file.
func Each(file io.Reader, visit func(*Reader, Record) error) error {
	records, err := NewReader(file)
	for err == nil {
		var record Record
		if record, err = records.Next(); err == nil {
			if err := visit(records, record); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Next returns io.EOF after the last record.
func (r *Reader) Next() (Record, error) {
	r.raw = r.raw[:0]
	var record Record
	switch op := r.octet(); op {
	case opEnd:
		if r.take(8); r.err == nil {
			r.err = io.EOF
		}
	case opSelect:
		r.database = int(r.length())
	case opExpiry:
		r.expiresAt = int64(binary.LittleEndian.Uint64(r.number(8)))
	case opFrequency:
		r.take(1)
	case opIdle:
		r.lengths(1)
	case opResize:
		r.lengths(2)
	case opSlotInfo:
		r.lengths(3)
	case opAux:
		if record.Name, record.Text = r.text(), r.text(); string(record.Name) == "repl-stream-db" {
			record.Kind = StreamDatabase
		}
	case opLibrary:
		record.Kind, record.Name = Library, r.text()
	case opImport:
		if r.ofRedis() {
			r.fail("it has a key with a module's metadata, which Valkey lacks")
		}
		r.strings(1)
		r.lengths(2 * r.length())
		record.Kind = Import
	case opModule:
		r.skipModule()
		record.Kind = ModuleData
	default:
		record = Record{Kind: Key, Name: r.text(), Database: r.database, ExpiresAt: r.expiresAt, valueType: op}
		r.expiresAt = 0
		r.readValue(&record)
	}
	record.Raw = r.raw
	return record, r.err
}

func (r *Reader) readValue(key *Record) {
	at, sound := len(r.raw), r.err == nil
	switch {
	case key.valueType == typeString:
		key.Text = r.text()
	case r.ofRedis() && key.valueType > typeStream:
		key.valueType, key.value = r.convert(key.valueType)
	default:
		r.skipValue(key.valueType)
	}
	if key.value == nil {
		key.value = r.raw[at:]
	}
	if sound && errors.Is(r.err, ErrFormat) {
		r.err = fmt.Errorf("the key %.200q: %w", key.Name, r.err)
	}
}

// jones is the polynomial of Valkey's checksum, which unlike the standard library's inverts nothing.
var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

// Payload is a key's value as DUMP would give it. It is valid until the next call.
func (r *Reader) Payload(key Record) []byte {
	r.payload = append(append(r.payload[:0], key.valueType), key.value...)
	version := r.version
	if r.ofRedis() {
		version = valkey9
	}
	r.payload = binary.LittleEndian.AppendUint16(r.payload, version)
	r.payload = binary.LittleEndian.AppendUint64(r.payload, ^crc64.Update(^uint64(0), jones, r.payload))
	return r.payload
}

func (r *Reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
	}
}

// take reads in steps, so that a damaged length costs no more memory than the file has bytes.
func (r *Reader) take(count uint64) []byte {
	start := len(r.raw)
	for count > 0 && r.err == nil {
		at, step := len(r.raw), int(min(count, 1<<20))
		r.raw = slices.Grow(r.raw, step)[:at+step]
		if _, err := io.ReadFull(r.in, r.raw[at:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			r.fail("it ends in the middle of a record")
		} else if err != nil {
			r.err = err
		}
		count -= uint64(step)
	}
	return r.raw[start:len(r.raw):len(r.raw)]
}

// number is take for a few bytes, and gives zeros after an error.
func (r *Reader) number(size uint64) []byte {
	if data := r.take(size); r.err == nil {
		return data
	}
	return make([]byte, size)
}

func (r *Reader) octet() byte { return r.number(1)[0] }
