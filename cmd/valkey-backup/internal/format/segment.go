package format

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/backup"
)

// maxHeader is far more than the header of a segment of a thousand shards.
const maxHeader = 64 << 20

// Header opens a segment, which holds a few seconds of every shard's stream.
type Header struct {
	Version int     `json:"version"`
	Frames  []Frame `json:"frames,omitempty"`
	// Points are the seconds for which all is stored once this segment is.
	Points []Point `json:"points,omitempty"`
}

// Frame is the bytes of a stream from the offset Start up to End, as one zstd frame.
type Frame struct {
	Start  int64    `json:"start"`
	End    Position `json:"end"`
	Size   int64    `json:"size"`
	SHA256 string   `json:"sha256"`
}

// Point is where every shard stood as a second began.
type Point struct {
	Time   time.Time `json:"time"`
	Shards []Shard   `json:"shards"`
}

// Checksum is the SHA-256 of some bytes, in hex.
func Checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// EncodeSegment writes a line with the header's checksum, a line with the header, and then the frames in its order.
func EncodeSegment(header Header, frames []byte) []byte {
	header.Version = Version
	line, _ := json.Marshal(header) // nothing in it can fail
	return slices.Concat([]byte(Checksum(line)), []byte("\n"), line, []byte("\n"), frames)
}

// ReadHeader also returns where in the segment the frames begin.
func ReadHeader(name string, segment io.Reader) (header Header, frames int64, err error) {
	lines := bufio.NewReader(io.LimitReader(segment, maxHeader))
	sum, sumErr := lines.ReadBytes('\n')
	line, lineErr := lines.ReadBytes('\n')
	if err := errors.Join(sumErr, lineErr); err != nil && !errors.Is(err, io.EOF) {
		return header, 0, err
	}
	if string(sum) != Checksum(bytes.TrimSuffix(line, []byte("\n")))+"\n" {
		return header, 0, backup.ReasonFileDamaged.Errorf("%s is damaged: its header does not match its checksum", name)
	}
	err = Decode(name, line, &header)
	return header, int64(len(sum) + len(line)), err
}
