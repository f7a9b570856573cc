package probe

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/valkey-io/valkey-go"
)

// patience bounds every wait for a server. It is long because only a hung server should reach it.
const patience = time.Minute

// connect logs in as the user "default", which takes any password until one is set.
func (s *server) connect(network, address, password string) (err error) {
	s.client, err = valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{address}, Username: "default", Password: password,
		DialCtxFn: func(ctx context.Context, _ string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
			return dialer.DialContext(ctx, network, address)
		},
		Dialer: net.Dialer{Timeout: patience}, ConnWriteTimeout: patience,
		// One connection for everything, since a probed directive can keep a new one out.
		ForceSingleClient: true, PipelineMultiplex: -1, DisableCache: true, DisableRetry: true,
	})
	return err
}

func (s *server) do(words ...string) valkey.ValkeyResult {
	return s.client.Do(context.Background(), s.client.B().Arbitrary(words...).Build())
}

func (s *server) configGet(patterns ...string) (map[string]string, error) {
	return s.do(append([]string{"CONFIG", "GET"}, patterns...)...).AsStrMap()
}

// configSet returns the server's complaint, which is empty if it took the values.
func (s *server) configSet(pairs ...string) (complaint string, err error) {
	err = s.do(append([]string{"CONFIG", "SET"}, pairs...)...).Error()
	if _, refused := valkey.IsValkeyErr(err); refused {
		return err.Error(), nil
	}
	return "", err
}
