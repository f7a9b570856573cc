package loopback

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const patience = 30 * time.Second

// Session is one connection. Unlike a client library it never dials again, so a test sees it close.
type Session struct {
	conn    net.Conn
	replies *bufio.Reader
}

// Dial connects to the path of a Unix socket, or to the client port of an IP address.
func Dial(at string) (*Session, error) {
	network, address := "tcp", net.JoinHostPort(at, "6379")
	if strings.HasPrefix(at, "/") {
		network, address = "unix", at
	} else if !net.ParseIP(at).IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address", at)
	}
	conn, err := net.DialTimeout(network, address, patience)
	if err != nil {
		return nil, err
	}
	return &Session{conn: conn, replies: bufio.NewReader(conn)}, nil
}

// Close ends the connection.
func (s *Session) Close() { _ = s.conn.Close() }

// Do sends a command. The elements of an array come back one to a line, and a null as "".
func (s *Session) Do(words ...string) (string, error) {
	request := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	if err := s.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	if _, err := s.conn.Write(request); err != nil {
		return "", err
	}
	return s.read()
}

func (s *Session) read() (string, error) {
	line, err := s.replies.ReadString('\n')
	if err != nil {
		return "", err
	}
	text := strings.TrimSuffix(line[1:], "\r\n")
	count, _ := strconv.Atoi(text)
	switch line[0] {
	case '-':
		return "", errors.New(text)
	case '$':
		if count < 0 {
			return "", nil
		}
		data := make([]byte, count+2)
		_, err := io.ReadFull(s.replies, data)
		return string(data[:count]), err
	case '*':
		elements, failures := make([]string, max(count, 0)), make([]error, max(count, 0))
		for i := range elements {
			elements[i], failures[i] = s.read()
		}
		return strings.Join(elements, "\n"), errors.Join(failures...)
	}
	return text, nil
}

// Ask sends one command as the default user, on a connection of its own.
func Ask(at string, words ...string) (string, error) {
	session, err := Dial(at)
	if err != nil {
		return "", err
	}
	defer session.Close()
	return session.Do(words...)
}

// Fields asks for INFO or CLUSTER INFO, and splits the answer.
func Fields(at string, words ...string) (map[string]string, error) {
	text, err := Ask(at, words...)
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields, err
}

// Calls counts how often the server has run a command, named as in "cluster|nodes".
func Calls(at, command string) (calls int, err error) {
	stats, err := Fields(at, "INFO", "commandstats")
	if line, called := stats["cmdstat_"+command]; called {
		_, err = fmt.Sscanf(line, "calls=%d", &calls)
	}
	return calls, err
}

// Config reads one directive.
func Config(at, name string) (string, error) {
	text, err := Ask(at, "CONFIG", "GET", name)
	_, value, found := strings.Cut(text, "\n")
	if err == nil && !found {
		err = fmt.Errorf("the server has no directive %q", name)
	}
	return value, err
}

var prober = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Probe runs an HTTP probe. Its error holds the answer.
func Probe(ip string, port int, path string) error {
	response, err := prober.Get("http://" + net.JoinHostPort(ip, strconv.Itoa(port)) + path)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return nil
}
