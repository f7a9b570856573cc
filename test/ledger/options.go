package ledger

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

// Options configures a Ledger. Only Seeds or Discover is required; zero means the default.
type Options struct {
	// Seeds are host:port pairs. A name stands for all its addresses, and is resolved at every reconnect.
	Seeds []string
	// Discover returns further seeds at every reconnect, such as the pods' current addresses.
	Discover func(ctx context.Context) ([]string, error)
	// Resolver resolves seeds and the host names that servers announce. The default is the system's.
	Resolver *net.Resolver

	// Plain makes the clients those of a single server. Like most such clients, they keep their
	// connection after an error such as READONLY, and only dial again once it has been closed.
	Plain bool

	// Username and Password are the first credentials; see Ledger.SetCredentials.
	// The user needs the keys "ledger:*", and every command but those of @admin.
	Username string
	Password string
	// TLS turns TLS on. Servers are dialled by address, so it usually needs a ServerName.
	TLS *tls.Config

	// Writers is the number of clients, each with its own connections. The default is 4.
	Writers int
	// Interval is each writer's rest after a write, and so the least possible gap. The default is 20 ms.
	Interval time.Duration
	// Preload is the number of keys written before the writers start. 16384 put one in every slot.
	Preload int
	// Ballast is asked after the preload how many more bytes to write, and again until it says none.
	// They are spread over the slots, do not compress, and are read back like the rest.
	Ballast func() (bytes int, err error)
	// StringsOnly makes every write one SET of a short string, so that all cost the same.
	// The user then needs only SET and GET, and CLUSTER SHARDS unless Plain is set.
	StringsOnly bool
	// Redis6 leaves out functions and the expiry of fields, which such a server lacks.
	Redis6 bool

	// WriteTimeout bounds one dial or write. A server that goes silent can lengthen a gap
	// by this much. The default is 500 ms.
	WriteTimeout time.Duration
	// Patience bounds Start, and the reading back in Finish. The default is 2 minutes.
	Patience time.Duration
	// MaxDuration ends the writers of a ledger that nobody stops. The default is 30 minutes.
	MaxDuration time.Duration
	// MaxAttempts ends a writer after that many writes, failed ones included. The default is 200,000.
	MaxAttempts int
}

func (o Options) withDefaults() (Options, error) {
	var faults []error
	if len(o.Seeds) == 0 && o.Discover == nil {
		faults = append(faults, errors.New("set Seeds or Discover"))
	}
	for _, seed := range o.Seeds {
		if _, _, err := net.SplitHostPort(seed); err != nil {
			faults = append(faults, fmt.Errorf("write each of Seeds as host:port: %w", err))
		}
	}
	faults = append(faults,
		setDefault("Writers", &o.Writers, 4),
		setDefault("Interval", &o.Interval, 20*time.Millisecond),
		setDefault("Preload", &o.Preload, 0),
		setDefault("WriteTimeout", &o.WriteTimeout, 500*time.Millisecond),
		setDefault("Patience", &o.Patience, 2*time.Minute),
		setDefault("MaxDuration", &o.MaxDuration, 30*time.Minute),
		setDefault("MaxAttempts", &o.MaxAttempts, 200_000),
	)
	o.Resolver = cmp.Or(o.Resolver, net.DefaultResolver)
	return o, errors.Join(faults...)
}

func setDefault[T int | time.Duration](name string, field *T, fallback T) error {
	if *field < 0 {
		return fmt.Errorf("%s is %v; give a positive value, or zero for the default", name, *field)
	}
	*field = cmp.Or(*field, fallback)
	return nil
}
