package supervisor

import (
	"bytes"
	"encoding/binary"
	"io"
	"strconv"
)

// snapshotOffset reads the replication offset from an RDB file's header; 0 if it has none.
func snapshotOffset(rdb io.Reader) int64 {
	// The auxiliary fields come first and are short: opcode 0xfa, then a name and a value.
	header, _ := io.ReadAll(io.LimitReader(rdb, 1024))
	_, value, found := bytes.Cut(header, []byte("\xfa\x0brepl-offset"))
	if !found || len(value) < 5 {
		return 0
	}
	switch encoding, rest := value[0], value[1:]; {
	case encoding == 0xc0:
		return int64(rest[0])
	case encoding == 0xc1:
		return int64(binary.LittleEndian.Uint16(rest))
	case encoding == 0xc2:
		return int64(binary.LittleEndian.Uint32(rest))
	case encoding < 0x40 && int(encoding) <= len(rest):
		offset, _ := strconv.ParseInt(string(rest[:encoding]), 10, 64)
		return offset
	}
	return 0
}
