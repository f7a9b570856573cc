package rdb

import (
	"bufio"
	"encoding/binary"
	"strconv"
	"strings"
)

// Versions from redis74 up to valkey9 are Redis's. Valkey refuses them, and gives the types above typeStream another meaning.
const redis74, valkey9 = 12, 80

// The types of Redis 7.4 and later that Valkey has in another form.
const (
	redisHashWithExpiry       = 24
	redisPackedHashWithExpiry = 25
	redisStreamOf86           = 26
	redisStreamOf88           = 27
)

func (r *Reader) ofRedis() bool { return r.version >= redis74 && r.version < valkey9 }

// Convert makes a payload of DUMP one that Valkey restores.
func Convert(key, payload string) (string, error) {
	const footerSize = 10
	if len(payload) <= footerSize {
		return payload, nil // the server refuses it
	}
	r := &Reader{version: binary.LittleEndian.Uint16([]byte(payload[len(payload)-footerSize:]))}
	if !r.ofRedis() {
		return payload, nil
	}
	r.in = bufio.NewReaderSize(strings.NewReader(payload[1:]), 64)
	record := Record{Name: []byte(key), valueType: payload[0]}
	r.readValue(&record)
	return string(r.Payload(record)), r.err
}

func (r *Reader) convert(valueType byte) (byte, []byte) {
	switch valueType {
	case redisHashWithExpiry:
		return typeHashWithExpiry, r.convertHash()
	case redisPackedHashWithExpiry:
		return typeHashWithExpiry, r.convertPackedHash()
	case redisStreamOf86, redisStreamOf88:
		return typeStream, r.convertStream(valueType)
	}
	r.fail("it has Redis's type %d, which Valkey 9 lacks", valueType)
	return valueType, nil
}

func appendLength(out []byte, length uint64) []byte {
	if length < 0x40 {
		return append(out, byte(length))
	}
	return binary.BigEndian.AppendUint64(append(out, 0x81), length)
}

// appendExpiry takes 0 for a field that never expires, where Valkey has -1.
func appendExpiry(out []byte, at uint64) []byte {
	if at == 0 {
		at = ^at
	}
	return binary.LittleEndian.AppendUint64(out, at)
}

// convertHash reads the earliest expiry, and then each field after its own. That counts from 1 for the earliest.
func (r *Reader) convertHash() []byte {
	earliest, count := binary.LittleEndian.Uint64(r.number(timeSize)), r.length()
	out := appendLength(nil, count)
	r.times(count, func() {
		expiry := r.length()
		if expiry != 0 {
			expiry += earliest - 1
		}
		at := len(r.raw)
		r.strings(2)
		out = appendExpiry(append(out, r.raw[at:]...), expiry)
	})
	return out
}

// convertPackedHash reads the earliest expiry, and then a listpack with each field, its value and its expiry.
func (r *Reader) convertPackedHash() []byte {
	r.take(timeSize)
	elements, whole := listpackElements(r.text())
	if !whole || len(elements)%3 != 0 {
		r.fail("it has a damaged listpack")
		return nil
	}
	out := appendLength(nil, uint64(len(elements)/3))
	for ; len(elements) > 0; elements = elements[3:] {
		for _, text := range elements[:2] {
			out = append(appendLength(out, uint64(len(text))), text...)
		}
		expiry, err := strconv.ParseUint(string(elements[2]), 10, 64)
		if err != nil {
			r.fail("it has a field whose expiry is no number")
		}
		out = appendExpiry(out, expiry)
	}
	return out
}

// convertStream leaves out what later versions added, and fails where that is in use.
func (r *Reader) convertStream(valueType byte) (out []byte) {
	at := len(r.raw)
	r.skipStream(valueType, func() {
		if valueType == redisStreamOf88 {
			if out = append(out, r.raw[at:]...); r.length() != 0 {
				r.fail("it has entries that XNACK released, which Valkey 9 lacks; claim or acknowledge them")
			}
			at = len(r.raw)
		}
	})
	out = append(out, r.raw[at:]...)
	// Idempotent producers: two settings, the producers, and two counters.
	if r.lengths(2); r.length() != 0 {
		r.fail("it has idempotent producers, which Valkey 9 lacks; stop using IDMP, and let their entries expire")
	}
	r.lengths(2)
	return out
}
