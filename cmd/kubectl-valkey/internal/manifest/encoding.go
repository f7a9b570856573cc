package manifest

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// textEncoding is how a file was saved, and so how it is written back.
type textEncoding struct {
	mark string
	encoding.Encoding
}

// encodings are those that kubectl reads. UTF-8 is left as it is, so that a stray byte, as in a Latin-1 comment, is written back.
var encodings = []textEncoding{
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	{byteOrderMark, encoding.Nop},
	{"", encoding.Nop},
}

// DecodeText reads any other file of a user's in the same way.
func DecodeText(data []byte) (string, error) {
	text, _, err := decodeText(string(data))
	return text, err
}

func decodeText(data string) (string, textEncoding, error) {
	saved := encodings[slices.IndexFunc(encodings, func(e textEncoding) bool { return strings.HasPrefix(data, e.mark) })]
	text, err := saved.NewDecoder().String(data[len(saved.mark):])
	switch {
	case err != nil || saved.encode(text) != data:
		return "", saved, errors.New("damaged UTF-16, as when a UTF-8 tool appends to it; save it as UTF-8")
	case strings.Contains(text[:min(len(text), 4)], "\x00"):
		return "", saved, errors.New("not UTF-8, nor UTF-16 with a byte-order mark; save it as UTF-8")
	}
	return text, saved, nil
}

func (e textEncoding) encode(text string) string {
	data, _ := e.NewEncoder().String(text) // These encodings hold every character.
	return e.mark + data
}
