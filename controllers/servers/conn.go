// Package servers is the product's only way to talk to Valkey servers.
package servers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	dialTimeout = 2 * time.Second
	// commandTimeout bounds every call, so that a hung server holds up nobody for long.
	commandTimeout = 2 * time.Second
)

// Endpoint says how to reach and log in to one server. It is comparable.
type Endpoint struct {
	// Address is host:port, or the path of a Unix socket.
	Address  string
	Unix     bool
	Username string
	Password string
	// TLS is the zero value for plaintext. A TLS endpoint never falls back to plaintext.
	TLS TLS
}

// Address joins an IPv4 or IPv6 address with a port.
func Address(ip string, port int) string {
	return net.JoinHostPort(ip, strconv.Itoa(port))
}

// Conn is a connection to one server. It is safe for concurrent use.
type Conn struct {
	client valkeygo.Client
	heard  atomic.Pointer[time.Time]
	socket atomic.Pointer[net.Conn]
}

// Heard is when the server last sent anything, an error included.
func (c *Conn) Heard() time.Time { return *c.heard.Load() }

// stamped notes each read in its Conn.
type stamped struct {
	net.Conn
	owner *Conn
}

func (s stamped) Read(buffer []byte) (int, error) {
	n, err := s.Conn.Read(buffer)
	if n > 0 {
		s.owner.heard.Store(new(time.Now()))
	}
	return n, err
}

// Dial connects and logs in. A successful login is what proves that the server is one of ours.
func Dial(ctx context.Context, endpoint Endpoint) (*Conn, error) { return dial(ctx, endpoint, "") }

func dial(ctx context.Context, endpoint Endpoint, clientName string) (*Conn, error) {
	tlsConfig, err := endpoint.TLS.config()
	if err != nil {
		return nil, err
	}
	timeout := dialTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Millisecond, min(timeout, time.Until(deadline)))
	}
	conn := &Conn{}
	client, err := valkeygo.NewClient(valkeygo.ClientOption{
		InitAddress: []string{endpoint.Address},
		Username:    endpoint.Username,
		Password:    endpoint.Password,
		ClientName:  clientName,
		DialCtxFn: func(ctx context.Context, _ string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
			raw, err := endpoint.connect(ctx, dialer, tlsConfig)
			if err != nil {
				return nil, err
			}
			conn.socket.Store(&raw)
			return stamped{Conn: raw, owner: conn}, nil
		},
		// The defaults suit applications: they route by slot, retry, and take 1 MiB per connection.
		ForceSingleClient:   true,
		DisableCache:        true,
		DisableRetry:        true,
		ClientSetInfo:       valkeygo.DisableClientSetInfo,
		PipelineMultiplex:   -1,
		RingScaleEachConn:   3,
		ReadBufferEachConn:  16 << 10,
		WriteBufferEachConn: 4 << 10,
		ConnWriteTimeout:    commandTimeout,
		Dialer:              net.Dialer{Timeout: timeout, KeepAlive: 30 * time.Second},
	})
	if err != nil {
		if client != nil {
			client.Close()
		}
		return nil, fmt.Errorf("connecting to %s: %w", endpoint.Address, err)
	}
	conn.client = client
	return conn, nil
}

// connect takes a nil config for plaintext.
func (e Endpoint) connect(ctx context.Context, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	switch {
	case e.Unix:
		return dialer.DialContext(ctx, "unix", e.Address)
	case config != nil:
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", e.Address)
	}
	return dialer.DialContext(ctx, "tcp", e.Address)
}

// Close ends the connection.
func (c *Conn) Close() { c.client.Close() }

// Ping makes one round trip.
func (c *Conn) Ping(ctx context.Context) error { return c.do(ctx, "PING").Error() }

// Refused reports whether err is a server's answer, as opposed to a failure to get one.
func Refused(err error) bool {
	var answer *valkeygo.ValkeyError
	return errors.As(err, &answer)
}

// CauseTimeout is the Cause of an error that TimedOut.
const CauseTimeout = "no answer in time"

// TimedOut reports whether err is a wait for a server that came to nothing.
func TimedOut(err error) bool {
	var timeout net.Error
	return errors.As(err, &timeout) && timeout.Timeout()
}

// Cause words a failure to reach a server without the details that change from try to try.
func Cause(err error) string {
	var network *net.OpError
	switch {
	case TimedOut(err):
		return CauseTimeout
	case errorCode(err) == "WRONGPASS":
		return "it refuses the login of " + agent.OperatorUser + " with the password in the Secret of the system passwords: " + err.Error()
	case errors.As(err, &network):
		return network.Err.Error()
	}
	return err.Error()
}

// SilenceOf classifies a failure to observe a server.
func SilenceOf(err error) topology.Silence {
	silence := topology.Silence{Detail: Cause(err)}
	if errors.Is(err, ErrLoading) {
		silence.Kind = topology.SilenceLoading
	} else if errorCode(err) == "BUSY" {
		silence.Kind = topology.SilenceBusy
	}
	return silence
}

// errorCode is the first word of a server's error reply, which the protocol reserves for its kind; empty for any other error.
func errorCode(err error) string {
	answer, ok := errors.AsType[*valkeygo.ValkeyError](err)
	if !ok {
		return ""
	}
	code, _, _ := strings.Cut(answer.Error(), " ")
	return code
}

// bounded limits one call to commandTimeout. The client keeps a place for each call that timed out, and waits
// for a free one whatever the context says, so a timeout also closes the socket. The next call dials again.
func (c *Conn) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	began := time.Now()
	return ctx, func() {
		if time.Since(began) >= commandTimeout && c.Heard().Before(began) {
			_ = (*c.socket.Load()).Close() // it may be closed already
		}
		cancel()
	}
}

// LoginRefused reports a server that does not accept the user or the password.
func LoginRefused(err error) bool { return errorCode(err) == "WRONGPASS" || denied(err) }

func (c *Conn) command(words ...string) valkeygo.Completed {
	return c.client.B().Arbitrary(words[0]).Args(words[1:]...).Build()
}

func (c *Conn) do(ctx context.Context, words ...string) valkeygo.ValkeyResult {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	return c.client.Do(ctx, c.command(words...))
}

// textOf reads a multi-line reply. RESP3 marks it with its format, which valkey-go leaves in.
func textOf(reply valkeygo.ValkeyResult) (string, error) {
	text, err := reply.ToString()
	return strings.TrimPrefix(text, "txt:"), err
}

// run sends a command that answers OK. Errors name its first two words only, since the rest may be secret.
func (c *Conn) run(ctx context.Context, words ...string) error {
	if err := c.do(ctx, words...).Error(); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(words[:min(2, len(words))], " "), err)
	}
	return nil
}
