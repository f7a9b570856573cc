// Package resp speaks to a server as a replica, as a primary and as a bulk loader. Client libraries do none of the first two, and copy each value for the third.
package resp

import (
	"bufio"
	"context"
	"errors"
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
	raw   *patient
}

// longestString is four times what a server takes by default. Whatever announces more is no server.
const longestString = 2 << 30

// Error is a server's error reply.
type Error string

// Error leaves out the arguments of an unknown command, which the server repeats.
func (e Error) Error() string {
	text, _, _ := strings.Cut(string(e), ", with args beginning with")
	return text
}

// Code is the reply's first word, which the protocol reserves for its kind.
func (e Error) Code() string {
	code, _, _ := strings.Cut(string(e), " ")
	return code
}

type patient struct {
	net.Conn
	received int64
}

func (p *patient) Read(data []byte) (int, error) {
	_ = p.SetReadDeadline(time.Now().Add(patience)) // the read fails too
	n, err := p.Conn.Read(data)
	p.received += int64(n)
	return n, err
}

func (p *patient) Write(data []byte) (int, error) {
	_ = p.SetWriteDeadline(time.Now().Add(patience)) // the write fails too
	return p.Conn.Write(data)
}

// New takes over a connection, which ends with the context.
func New(ctx context.Context, raw net.Conn) *Conn {
	release := context.AfterFunc(ctx, func() { _ = raw.Close() })
	p := &patient{Conn: raw}
	return &Conn{bufio.NewReaderSize(p, 64<<10), bufio.NewWriterSize(p, 64<<10), func() { _, _ = release(), raw.Close() }, p}
}

// Consumed counts the bytes that have been read.
func (c *Conn) Consumed() int64 { return c.raw.received - int64(c.Buffered()) }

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

// DoAll sends the commands together. Its error is that of the first which failed.
func (c *Conn) DoAll(commands ...[]string) (replies [][]string, err error) {
	for _, words := range commands {
		Send(c.Writer, words...)
	}
	if err := c.Writer.Flush(); err != nil {
		return nil, err
	}
	for _, words := range commands {
		reply, failure := Read(c.Reader, nil)
		if replies = append(replies, reply); failure != nil && err == nil {
			err = fmt.Errorf("%s: %w", words[0], failure)
		}
		if failure != nil && !Replied(failure) {
			break
		}
	}
	return replies, err
}

// Info reads one section or, with none, the usual ones.
func (c *Conn) Info(section ...string) (servers.Info, error) {
	reply, err := c.Do(append([]string{"INFO"}, section...)...)
	if err != nil {
		return nil, err
	}
	return servers.ParseInfo(strings.Join(reply, "")), nil
}

// Replied reports an error reply, after which the connection can be used.
func Replied(err error) bool { return CodeOf(err) != "" }

// CodeOf is the Code of an error reply; empty for any other error.
func CodeOf(err error) string {
	reply, _ := errors.AsType[Error](err)
	return reply.Code()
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
	case err != nil || (kind != '*' && kind != '$') || count > longestString:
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
