package loopback

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Server is a valkey-server with no agent.
type Server struct {
	*Process
	Log Log
	// IP is its own address, Dir its data folder, and Socket a way in that needs no TLS.
	IP, Dir, Socket string
}

// ServerOptions are what a Server boots from.
type ServerOptions struct {
	// Config is the text of valkey.conf. It cannot change the address or the folder.
	Config string
	// Files are put into the data folder first.
	Files map[string]string
	// Links are put there too, each to a file that is too large to copy.
	Links map[string]string
	// IP is a new address if empty.
	IP string
	// Program is valkey-server if empty. Sentinel starts it as one.
	Program  string
	Sentinel bool
}

// StartServer returns once the server answers. If it exits instead, the error holds its output.
func StartServer(opts ServerOptions) (s *Server, err error) {
	s = &Server{IP: opts.IP}
	if s.IP == "" {
		if s.IP, err = NewAddress(); err != nil {
			return nil, err
		}
	}
	if s.Dir, err = ShortTempDir(); err != nil {
		return nil, err
	}
	s.Socket = filepath.Join(s.Dir, "server.sock")
	if err := s.start(opts); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Server) start(opts ServerOptions) (err error) {
	for name, content := range opts.Files {
		if err := os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	for name, file := range opts.Links {
		if err := os.Symlink(file, filepath.Join(s.Dir, name)); err != nil {
			return err
		}
	}
	program := cmp.Or(opts.Program, "valkey-server")
	config := fmt.Sprintf("protected-mode no\n%s\nbind %s\ndir %q\nunixsocket %q\n", opts.Config, s.IP, s.Dir, s.Socket)
	if !strings.HasPrefix(program, "redis-server-6") { // which dials from the address that it binds
		config += "bind-source-addr " + s.IP + "\n"
	}
	command := exec.Command(program, "-")
	command.Stdin = strings.NewReader(config)
	if opts.Sentinel { // it needs a file, to rewrite
		command = exec.Command(program, "sentinel.conf", "--sentinel")
		if err := os.WriteFile(filepath.Join(s.Dir, "sentinel.conf"), []byte(config), 0o600); err != nil {
			return err
		}
	}
	command.Dir = s.Dir
	if s.Process, err = Start(command, &s.Log); err != nil {
		return fmt.Errorf("start %s (make test puts it on PATH): %w", program, err)
	}
	for deadline := time.Now().Add(patience); !s.Exited() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := Ask(s.Socket, "PING"); err == nil || strings.HasPrefix(err.Error(), "NOAUTH") {
			return nil
		}
	}
	return fmt.Errorf("%s did not come up:\n%s", program, &s.Log)
}

// Stop kills the server and removes its folder.
func (s *Server) Stop() error {
	if s.Process != nil {
		s.Kill()
	}
	return os.RemoveAll(s.Dir)
}

// ShortTempDir makes a folder whose path leaves room for a Unix socket's, which holds about 100 bytes.
func ShortTempDir() (string, error) {
	if len(os.TempDir()) > 40 {
		return os.MkdirTemp("/tmp", "vk")
	}
	return os.MkdirTemp("", "vk")
}
