package rdb

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// listpackElements gives each number as its digits. whole is false for a damaged listpack.
func listpackElements(pack []byte) (elements [][]byte, whole bool) {
	const headerSize, end = 6, 0xff
	for pack = pack[min(headerSize, len(pack)):]; len(pack) > 0 && pack[0] != end; {
		element, size := listpackElement(pack)
		if size == 0 || size >= len(pack) {
			return nil, false
		}
		// Each ends with its size, in seven bits to a byte. Older servers put a zero before one that just fills its bytes.
		width := (bits.Len(uint(size)) + 6) / 7
		if pack[size] == 0 {
			width++
		}
		size += width
		elements, pack = append(elements, element), pack[min(size, len(pack)):]
	}
	return elements, len(pack) == 1
}

// listpackElement gives the size 0 for one that cannot be read.
func listpackElement(pack []byte) (element []byte, size int) {
	var head [9]byte
	copy(head[:], pack)
	text := func(at, length int) ([]byte, int) {
		if at+length > len(pack) {
			return nil, 0
		}
		return pack[at : at+length], at + length
	}
	signed := func(value uint64, width, size int) ([]byte, int) {
		return strconv.AppendInt(nil, int64(value<<(64-width))>>(64-width), 10), size
	}
	switch first, rest := head[0], binary.LittleEndian.Uint64(head[1:]); {
	case first < 0x80:
		return signed(uint64(first), 8, 1)
	case first < 0xc0:
		return text(1, int(first&0x3f))
	case first < 0xe0:
		return signed(uint64(first)<<8|uint64(head[1]), 13, 2)
	case first < 0xf0:
		return text(2, int(first&0x0f)<<8|int(head[1]))
	case first == 0xf0:
		return text(5, int(uint32(rest)))
	case first <= 0xf3:
		width := int(first-0xf1) + 2
		return signed(rest, 8*width, 1+width)
	case first == 0xf4:
		return signed(rest, 64, 9)
	}
	return nil, 0
}
