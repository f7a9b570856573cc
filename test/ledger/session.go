package ledger

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"
)

type credentials struct {
	username string
	password string
}

// session is one goroutine's client. Its owner closes it after any failure and so gets a new one:
// valkey-go would wait up to a second before it refreshes the topology, and only ask servers it knows.
type session struct {
	ledger  *Ledger
	timeout time.Duration

	link        *link
	credentials *credentials
}

// link is a client with every connection that it has opened.
type link struct {
	client valkey.Client
	hangUp context.CancelFunc
}

func (l *link) close() {
	if l != nil {
		l.client.Close()
		l.hangUp()
	}
}

// open returns the client, connecting first if there is none or the credentials have changed.
func (s *session) open(ctx context.Context) (valkey.Client, error) {
	current := s.ledger.credentials.Load()
	if s.link != nil && s.credentials == current {
		return s.link.client, nil
	}
	s.close()
	seeds, err := s.seeds(ctx)
	if err != nil {
		return nil, err
	}
	if s.link, err = s.connectAny(ctx, seeds, current); err != nil {
		return nil, err
	}
	s.credentials = current
	return s.link.client, nil
}

func (s *session) close() {
	s.link.close()
	s.link = nil
}

// connectAny tries the seeds in random order, overlapping slow ones, and keeps the first link.
// Each try gets one seed: a dead one among several makes valkey.NewClient sleep for up to a second.
func (s *session) connectAny(ctx context.Context, seeds []string, login *credentials) (*link, error) {
	const headStart = 25 * time.Millisecond
	type outcome struct {
		link *link
		err  error
	}
	outcomes, decided := make(chan outcome), make(chan struct{})
	defer close(decided)
	try := func(seed string) {
		link, err := s.connect(ctx, seed, login)
		select {
		case outcomes <- outcome{link, err}:
		case <-decided:
			link.close()
		}
	}

	var faults []error
	for untried := rand.Perm(len(seeds)); len(faults) < len(seeds); {
		if len(untried) > 0 {
			go try(seeds[untried[0]])
			untried = untried[1:]
		}
		select {
		case result := <-outcomes:
			if result.err == nil {
				return result.link, nil
			}
			faults = append(faults, result.err)
		case <-time.After(headStart):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, errors.Join(faults...)
}

func (s *session) connect(ctx context.Context, seed string, login *credentials) (*link, error) {
	opts := &s.ledger.opts
	lifetime, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{seed},
		Username:    login.username,
		Password:    login.password,
		TLSConfig:   opts.TLS,
		Dialer:      net.Dialer{Timeout: s.timeout, KeepAlive: time.Minute, Resolver: opts.Resolver},
		DialCtxFn: func(ctx context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
			return dial(ctx, lifetime, address, dialer, config)
		},
		ConnWriteTimeout:    s.timeout,
		ClusterOption:       valkey.ClusterOption{MaxMovedRedirections: 8},
		ForceSingleClient:   opts.Plain,
		DisableRetry:        true,
		DisableCache:        true,
		ClientSetInfo:       valkey.DisableClientSetInfo,
		PipelineMultiplex:   -1,
		RingScaleEachConn:   4,
		ReadBufferEachConn:  16 << 10,
		WriteBufferEachConn: 16 << 10,
	})
	if err != nil {
		if client != nil && opts.Plain {
			client.Close()
		}
		hangUp()
		return nil, fmt.Errorf("%s: %w", seed, err)
	}
	connected := &link{client: client, hangUp: hangUp}
	// If the seed refuses CLUSTER SHARDS, valkey-go silently talks to that server alone.
	if !opts.Plain && client.Mode() != valkey.ClientModeCluster {
		connected.close()
		return nil, fmt.Errorf("%s refuses CLUSTER SHARDS: enable cluster mode and grant the user +cluster|shards", seed)
	}
	return connected, nil
}

// seeds returns the addresses of the moment. One source that answers is enough.
func (s *session) seeds(ctx context.Context) ([]string, error) {
	// Not the write timeout: a slow lookup should lengthen a gap, not make it endless.
	ctx, cancel := context.WithTimeout(ctx, max(s.timeout, 2*time.Second))
	defer cancel()
	opts := &s.ledger.opts
	names, faults := opts.Seeds, []error{errors.New("no seed has an address")}
	if opts.Discover != nil {
		more, err := opts.Discover(ctx)
		names, faults = slices.Concat(names, more), append(faults, err)
	}
	var addresses []string
	for _, name := range names {
		host, port, err := net.SplitHostPort(name)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		ips, err := opts.Resolver.LookupHost(ctx, host)
		faults = append(faults, err)
		for _, ip := range ips {
			addresses = append(addresses, net.JoinHostPort(ip, port))
		}
	}
	if len(addresses) == 0 {
		return nil, errors.Join(faults...)
	}
	return addresses, nil
}

// dial ties a connection to lifetime, since valkey-go keeps those that open after its Close.
func dial(ctx, lifetime context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	if err := lifetime.Err(); err != nil {
		return nil, err
	}
	connect := dialer.DialContext
	if config != nil {
		connect = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext
	}
	conn, err := connect(ctx, "tcp", address)
	if err == nil {
		context.AfterFunc(lifetime, func() { _ = conn.Close() })
	}
	return conn, err
}

// rest waits, and tells whether ctx is still live.
func rest(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
