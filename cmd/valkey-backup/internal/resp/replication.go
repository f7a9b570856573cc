package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
)

// introduce names no port, by which the agents tell a follower from a member. Without a version, Valkey would send an old
// format of snapshot, which cannot hold the expiry of a field. Redis and Valkey 7 know no such option.
func (c *Conn) introduce(version string, more ...string) error {
	if _, err := c.Do("REPLCONF", "version", version); err != nil && !Replied(err) {
		return err
	}
	_, err := c.Do(append([]string{"REPLCONF", "capa", "eof", "capa", "psync2"}, more...)...)
	return err
}

// ErrCannotContinue says that a server no longer has what follows a position.
var ErrCannotContinue = errors.New("the server cannot continue the stream")

// Continue asks for the stream that follows a position. The connection then gives its bytes.
func (c *Conn) Continue(version string, from format.Position) error {
	if err := c.introduce(version); err != nil {
		return err
	}
	reply, err := c.Do("PSYNC", from.ID, strconv.FormatInt(from.Offset+1, 10))
	if err == nil && reply[0] != "CONTINUE "+from.ID {
		return fmt.Errorf("%w, and answers %s", ErrCannotContinue, reply[0])
	}
	return err
}

// Acknowledge tells the server that the follower lives, and how far it has come.
func (c *Conn) Acknowledge(offset int64) error {
	Send(c.Writer, "REPLCONF", "ACK", strconv.FormatInt(offset, 10))
	return c.Writer.Flush()
}

// Snapshot has the server fork, and returns the RDB file and its place in the stream. The options are those of REPLCONF.
func (c *Conn) Snapshot(version string, options ...string) (file io.Reader, at format.Position, err error) {
	return c.FullSync(version, append([]string{"rdb-only", "1"}, options...)...)
}

// FullSync is Snapshot, after whose last byte and an acknowledgement the connection gives the stream.
func (c *Conn) FullSync(version string, options ...string) (file io.Reader, at format.Position, err error) {
	if err := c.introduce(version, options...); err != nil {
		return nil, at, err
	}
	reply, err := c.Do("PSYNC", "?", "-1")
	if err != nil {
		return nil, at, err
	}
	if _, err := fmt.Sscanf(reply[0], "FULLRESYNC %s %d", &at.ID, &at.Offset); err != nil {
		return nil, at, fmt.Errorf("PSYNC was answered with %s", reply[0])
	}
	_, header, err := readLine(c.Reader)
	if err != nil {
		return nil, at, err
	}
	if mark, diskless := strings.CutPrefix(header, "EOF:"); diskless {
		return &marked{conn: c, mark: []byte(mark)}, at, nil
	}
	size, err := strconv.ParseInt(header, 10, 64)
	return &sized{c, size}, at, err
}

// errCutShort is not io.ErrUnexpectedEOF, which the S3 client takes for the end of a last part.
var errCutShort = errors.New("the server ended its snapshot early, as it does when it stops or runs short of memory")

// marked reads a file that ends with a mark, after which the server sends nothing unasked.
type marked struct {
	conn  *Conn
	mark  []byte
	ended bool
}

func (m *marked) Read(data []byte) (int, error) {
	if m.ended {
		return 0, io.EOF
	}
	if next, _ := m.conn.Peek(len(m.mark)); bytes.Equal(next, m.mark) {
		_, _ = m.conn.Discard(len(m.mark)) // it is there
		m.ended = true
		return 0, io.EOF
	}
	if _, err := m.conn.Peek(len(m.mark) + 1); err != nil {
		return 0, errCutShort
	}
	ahead, _ := m.conn.Peek(m.conn.Buffered()) // they are there
	return m.conn.Discard(copy(data, ahead[:len(ahead)-len(m.mark)]))
}

// sized reads a file that the server has written to its disk first.
type sized struct {
	conn *Conn
	left int64
}

func (s *sized) Read(data []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.conn.Read(data[:min(int64(len(data)), s.left)])
	if s.left -= int64(n); err != nil {
		return n, errCutShort
	}
	return n, nil
}
