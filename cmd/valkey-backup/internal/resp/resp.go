// Package resp speaks to a server as a replica, as a primary and as a bulk loader. Client libraries do none of the first two, and copy each value for the third.
package resp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/controllers/servers"
)

// patience outlasts the ten seconds between a primary's pings, and a server's longest pause for a fork.
const patience = time.Minute

// Conn is a buffered connection. One goroutine may read while another writes.
type Conn struct {
	*bufio.Reader
	Writer *bufio.Writer
	// Close ends the connection, and any wait on it.
	Close func()
}

// Error is a server's error reply.
type Error string

func (e Error) Error() string { return string(e) }

// Code is the reply's first word, which the protocol reserves for its kind.
func (e Error) Code() string {
	code, _, _ := strings.Cut(string(e), " ")
	return code
}

type patient struct{ net.Conn }

func (p patient) Read(data []byte) (int, error) {
	_ = p.SetReadDeadline(time.Now().Add(patience)) // the read fails too
	return p.Conn.Read(data)
}

func (p patient) Write(data []byte) (int, error) {
	_ = p.SetWriteDeadline(time.Now().Add(patience)) // the write fails too
	return p.Conn.Write(data)
}

// New takes over a connection, which ends with the context.
func New(ctx context.Context, raw net.Conn) *Conn {
	release := context.AfterFunc(ctx, func() { _ = raw.Close() })
	return &Conn{bufio.NewReaderSize(patient{raw}, 64<<10), bufio.NewWriterSize(patient{raw}, 64<<10), func() { _, _ = release(), raw.Close() }}
}

// Dial connects, and logs in if the endpoint has a user.
func Dial(ctx context.Context, endpoint servers.Endpoint) (*Conn, error) {
	raw, err := endpoint.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := New(ctx, raw)
	if endpoint.Username != "" {
		if _, err := conn.Do("AUTH", endpoint.Username, endpoint.Password); err != nil {
			conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

// Send buffers a command, and returns its length. An error shows at the next flush.
func Send[Word string | []byte](w *bufio.Writer, words ...Word) (length int) {
	header := func(kind byte, n int) {
		written, _ := w.Write(append(strconv.AppendInt(append(w.AvailableBuffer(), kind), int64(n), 10), "\r\n"...))
		length += written
	}
	header('*', len(words))
	for _, word := range words {
		header('$', len(word))
		_, _ = w.Write([]byte(word))
		_, _ = w.WriteString("\r\n")
		length += len(word) + 2
	}
	return length
}

// Do sends a command and reads its reply. An error names only its first word, since the rest may be secret.
func (c *Conn) Do(words ...string) ([]string, error) {
	Send(c.Writer, words...)
	var reply []string
	err := c.Writer.Flush()
	if err == nil {
		reply, err = Read(c.Reader, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", words[0], err)
	}
	return reply, nil
}

// Read appends the elements of a reply or of a command, with nested arrays flattened.
func Read(r *bufio.Reader, elements []string) ([]string, error) {
	kind, text, err := readLine(r)
	if err != nil {
		return nil, err
	}
	if kind == '+' || kind == ':' {
		return append(elements, text), nil
	}
	count, err := strconv.Atoi(text)
	switch {
	case err != nil || (kind != '*' && kind != '$'):
		return nil, fmt.Errorf("a line of type %q is not of the protocol", kind)
	case count < 0:
		return append(elements, ""), nil
	case kind == '$':
		data := make([]byte, count+2)
		_, err = io.ReadFull(r, data)
		return append(elements, string(data[:count])), err
	}
	for range count {
		if elements, err = Read(r, elements); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// readLine passes over the empty lines with which a server keeps a waiting replica alive.
func readLine(r *bufio.Reader) (kind byte, text string, err error) {
	for text == "" {
		if text, err = r.ReadString('\n'); err != nil {
			return 0, "", err
		}
		text = strings.TrimRight(text, "\r\n")
	}
	if text[0] == '-' {
		return 0, "", Error(text[1:])
	}
	return text[0], text[1:], nil
}
