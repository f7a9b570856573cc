package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// patience bounds every wait for a server. It is long because only a hung server should reach it.
const patience = time.Minute

// refusal is an error reply, as opposed to a broken connection.
type refusal string

func (r refusal) Error() string { return string(r) }

// reply is a RESP2 value: text for strings and numbers, items for arrays.
type reply struct {
	text  string
	items []reply
}

func (r reply) texts() []string {
	texts := make([]string, len(r.items))
	for i, item := range r.items {
		texts[i] = item.text
	}
	return texts
}

type client struct {
	conn   net.Conn
	reader *bufio.Reader
}

func (c *client) do(args ...string) (reply, error) {
	request := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(arg), arg)
	}
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return reply{}, err
	}
	if _, err := c.conn.Write(request); err != nil {
		return reply{}, err
	}
	return c.read()
}

func (c *client) read() (reply, error) {
	line, err := c.reader.ReadString('\n')
	if err != nil {
		return reply{}, err
	}
	kind, text := line[0], strings.TrimSuffix(line[1:], "\r\n")
	switch kind {
	case '+', ':':
		return reply{text: text}, nil
	case '-':
		return reply{}, refusal(text)
	}
	size, err := strconv.Atoi(text)
	switch {
	case err != nil || kind != '$' && kind != '*':
		return reply{}, fmt.Errorf("unexpected reply %q", line)
	case size < 0:
		return reply{}, nil
	case kind == '$':
		body := make([]byte, size+len("\r\n"))
		_, err := io.ReadFull(c.reader, body)
		return reply{text: string(body[:size])}, err
	}
	items := make([]reply, size)
	for i := range items {
		if items[i], err = c.read(); err != nil {
			return reply{}, err
		}
	}
	return reply{items: items}, nil
}

func (c *client) configGet(patterns ...string) (map[string]string, error) {
	pairs, err := c.do(append([]string{"CONFIG", "GET"}, patterns...)...)
	values := map[string]string{}
	for i := 0; i+1 < len(pairs.items); i += 2 {
		values[pairs.items[i].text] = pairs.items[i+1].text
	}
	return values, err
}

// configSet returns the server's complaint, which is empty if it took the values.
func (c *client) configSet(pairs ...string) (complaint string, err error) {
	_, err = c.do(append([]string{"CONFIG", "SET"}, pairs...)...)
	if refused, ok := err.(refusal); ok { //nolint:errorlint // do never wraps a refusal.
		return string(refused), nil
	}
	return "", err
}
