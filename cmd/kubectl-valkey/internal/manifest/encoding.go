package manifest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"
)

const byteOrderMark = "\ufeff"

// encoding is how a file was saved. kubectl knows UTF-8, and UTF-16 with a byte-order mark.
type encoding struct {
	marked bool
	// utf16 is nil for UTF-8.
	utf16 interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
}

var errEncoding = errors.New("not UTF-8, nor UTF-16 with a byte-order mark; save it as UTF-8")

// decodeText keeps bytes that are not UTF-8, such as a Latin-1 comment, so that they can be written back.
func decodeText(data []byte) (string, encoding, error) {
	var saved encoding
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		saved.utf16 = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		saved.utf16 = binary.BigEndian
	}
	text := string(data)
	if saved.utf16 != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = saved.utf16.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
		if !bytes.Equal(saved.encode(text), data) {
			return "", saved, errors.New("damaged UTF-16, as when a UTF-8 tool appends to it; save it as UTF-8")
		}
	}
	text, saved.marked = strings.CutPrefix(text, byteOrderMark)
	if strings.Contains(text[:min(len(text), 4)], "\x00") {
		return "", saved, errEncoding
	}
	return text, saved, nil
}

func (e encoding) encode(text string) []byte {
	if e.marked {
		text = byteOrderMark + text
	}
	if e.utf16 == nil {
		return []byte(text)
	}
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = e.utf16.AppendUint16(data, unit)
	}
	return data
}
