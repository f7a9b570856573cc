package rdb

import (
	"encoding/binary"
	"strconv"
)

// The types of key that Valkey 9 writes.
const (
	typeString          = 0
	typeSet             = 2
	typeHash            = 4
	typeSortedSet       = 5
	typeModule          = 7
	typeIntegerSet      = 11
	typePackedHash      = 16
	typePackedSortedSet = 17
	typeList            = 18
	typePackedSet       = 20
	typeStream          = 21
	typeHashWithExpiry  = 22
)

// The types that Redis wrote before 7.2, and that Valkey still loads.
const (
	typeZiplistSortedSet = 12
	typeZiplistHash      = 13
	typeZiplistList      = 14
	typeStreamOfRedis6   = 15
	typeStreamOfRedis70  = 19
)

// The ways to store a string other than as its bytes.
const (
	asInt8 = iota
	asInt16
	asInt32
	asLZF
)

const streamIDSize, timeSize = 16, 8

// lengthOrEncoding reads a length, or the way in which the string that follows is stored.
func (r *Reader) lengthOrEncoding() (value uint64, encoded bool) {
	switch first := r.octet(); {
	case first < 0x40:
		return uint64(first), false
	case first < 0x80:
		return uint64(first&0x3f)<<8 | uint64(r.octet()), false
	case first == 0x80:
		return uint64(binary.BigEndian.Uint32(r.number(4))), false
	case first == 0x81:
		return binary.BigEndian.Uint64(r.number(8)), false
	default:
		return uint64(first - 0xc0), true
	}
}

func (r *Reader) length() uint64 {
	value, encoded := r.lengthOrEncoding()
	if encoded {
		r.fail("it has a string where a length belongs")
	}
	return value
}

func (r *Reader) times(count uint64, read func()) {
	for ; count > 0 && r.err == nil; count-- {
		read()
	}
}

func (r *Reader) lengths(count uint64) { r.times(count, func() { r.length() }) }

func (r *Reader) strings(count uint64) { r.times(count, func() { r.readString(false) }) }

// text reads a string, and is never nil.
func (r *Reader) text() []byte { return r.readString(true) }

func (r *Reader) readString(expand bool) []byte {
	length, encoded := r.lengthOrEncoding()
	switch {
	case !encoded:
		return r.take(length)
	case length == asInt8:
		return strconv.AppendInt(nil, int64(int8(r.octet())), 10)
	case length == asInt16:
		return strconv.AppendInt(nil, int64(int16(binary.LittleEndian.Uint16(r.number(2)))), 10)
	case length == asInt32:
		return strconv.AppendInt(nil, int64(int32(binary.LittleEndian.Uint32(r.number(4)))), 10)
	case length != asLZF:
		r.fail("it has a string in the unknown encoding %d", length)
		return nil
	}
	stored, whole := r.length(), r.length()
	data := r.take(stored)
	if expand && r.err == nil {
		if data = expandLZF(data); uint64(len(data)) != whole {
			r.fail("it has a compressed string that does not come to its length")
		}
	}
	return data
}

// expandLZF stops at the first fault, which leaves the result short.
func expandLZF(in []byte) (out []byte) {
	for len(in) > 1 {
		control, rest := int(in[0]), in[1:]
		if control < 32 {
			count := min(control+1, len(rest))
			out, in = append(out, rest[:count]...), rest[count:]
			continue
		}
		count := control >> 5
		if count == 7 && len(rest) > 1 {
			count, rest = count+int(rest[0]), rest[1:]
		}
		from := len(out) - (control&31)<<8 - int(rest[0]) - 1
		if from < 0 {
			break
		}
		for i := range count + 2 {
			out = append(out, out[from+i])
		}
		in = rest[1:]
	}
	return out
}

func (r *Reader) skipValue(valueType byte) {
	switch valueType {
	case typeIntegerSet, typePackedHash, typePackedSortedSet, typePackedSet, typeZiplistSortedSet, typeZiplistHash:
		r.strings(1)
	case typeSet, typeZiplistList:
		r.strings(r.length())
	case typeHash:
		r.strings(2 * r.length())
	case typeHashWithExpiry:
		r.times(r.length(), func() { r.strings(2); r.take(timeSize) })
	case typeSortedSet:
		r.times(r.length(), func() { r.strings(1); r.take(8) })
	case typeList:
		r.times(r.length(), func() { r.lengths(1); r.strings(1) })
	case typeStream, typeStreamOfRedis6, typeStreamOfRedis70:
		r.skipStream(valueType, func() {})
	case typeModule:
		r.skipModule()
	default:
		r.fail("it has the type %d, which Valkey 9 lacks", valueType)
	}
}

// skipStream calls afterGroup at the end of each consumer group.
func (r *Reader) skipStream(valueType byte, afterGroup func()) {
	// Of the stream: its length, its last, first and highest deleted ID, and the count of entries ever added.
	// Of a group: its last ID and the count of entries read. Of a consumer: when it was seen, and when it was active.
	ofStream, ofGroup, ofConsumer := uint64(8), uint64(3), uint64(2)
	switch valueType {
	case typeStreamOfRedis6:
		ofStream, ofGroup, ofConsumer = 3, 2, 1
	case typeStreamOfRedis70:
		ofConsumer = 1
	}
	r.strings(2 * r.length())
	r.lengths(ofStream)
	r.times(r.length(), func() {
		r.strings(1)
		r.lengths(ofGroup)
		// Its pending entries, and its consumers with theirs.
		r.times(r.length(), func() { r.take(streamIDSize + timeSize); r.lengths(1) })
		r.times(r.length(), func() { r.strings(1); r.take(ofConsumer * timeSize); r.take(streamIDSize * r.length()) })
		afterGroup()
	})
}

// skipModule reads a module's ID and its values. Each names its type first, and the type 0 ends them.
func (r *Reader) skipModule() {
	const signed, unsigned, float, double, text = 1, 2, 3, 4, 5
	r.lengths(1)
	for valueType := r.length(); valueType != 0 && r.err == nil; valueType = r.length() {
		switch valueType {
		case signed, unsigned:
			r.lengths(1)
		case float:
			r.take(4)
		case double:
			r.take(8)
		case text:
			r.strings(1)
		default:
			r.fail("it has a module's value of the unknown type %d", valueType)
		}
	}
}
