package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	configFile = "valkey.conf"
	logFile    = "output"
	socketFile = "socket"

	// Either line keeps a server off the network and leaves the other directive at its default.
	noAddress = `bind ""`
	noPort    = "port 0"
)

var errExited = errors.New("the server exited")

// lab runs one binary, in folders below a temporary one.
type lab struct {
	binary string
	root   string
	// password is the one that a server's config may set.
	password string
}

type server struct {
	client valkey.Client
	dir    string
	stop   func()
}

// start runs a server that is reached through a unix socket.
func (l lab) start(lines ...string) (*server, error) {
	return l.launch(append(lines, "unixsocket "+socketFile), func(s *server) error {
		return s.connect("unix", filepath.Join(s.dir, socketFile), l.password)
	})
}

// startOnLoopback runs a server that has no unix socket.
func (l lab) startOnLoopback() (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(address, ":")
	return l.launch([]string{"bind 127.0.0.1", "port " + port}, func(s *server) error {
		// Until the server says so, the port may be somebody else's.
		if !strings.Contains(output(s.dir), "Ready to accept connections") {
			return errors.New("not listening yet")
		}
		return s.connect("tcp", address, l.password)
	})
}

func (l lab) launch(lines []string, connect func(*server) error) (*server, error) {
	dir, err := os.MkdirTemp(l.root, "")
	if err != nil {
		return nil, err
	}
	if err := writeConfig(dir, lines...); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, logFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	ctx, kill := context.WithCancel(context.Background())
	cmd := l.command(ctx, dir, configFile)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	stop := func() { kill(); <-exited }

	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if s := (&server{dir: dir}); connect(s) == nil {
			s.stop = func() { s.client.Close(); stop() }
			return s, nil
		}
		select {
		case <-exited:
			stop()
			return nil, fmt.Errorf("%w: %s", errExited, output(dir))
		case <-time.After(5 * time.Millisecond):
		}
	}
	stop()
	return nil, fmt.Errorf("the server did not listen within %s: %s", patience, output(dir))
}

// parseLine returns the server's complaint about one line of a file, which is empty if the line parses.
// A broken line follows it, so that the server never gets as far as acting on it.
func (l lab) parseLine(line string) (complaint string, err error) {
	const broken = "no-such-directive 0"
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := l.command(ctx, l.root, "-")
	cmd.Stdin = strings.NewReader(line + "\n" + broken + "\n")
	text, err := cmd.CombinedOutput()
	if strings.Contains(string(text), ">>> '"+broken+"'") {
		return "", nil
	}
	if _, complaint, found := strings.Cut(string(text), ">>> '"+line+"'\n"); found {
		return strings.TrimSpace(complaint), nil
	}
	return "", errors.Join(fmt.Errorf("no verdict on the line %q: %s", line, text), err)
}

func (l lab) command(ctx context.Context, dir, config string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.binary, config) //nolint:gosec // Running the named binary is the job.
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	return cmd
}

func writeConfig(dir string, lines ...string) error {
	return os.WriteFile(filepath.Join(dir, configFile), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// output is what the server has logged so far.
func output(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, logFile))
	return string(text)
}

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
