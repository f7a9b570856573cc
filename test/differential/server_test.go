package differential

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// patience bounds every wait. Only a hung server reaches it, which is why the operator's own client is not used.
const patience = 2 * time.Minute

// tester may do everything, whatever the generated users do to "default".
var tester = render.ACLUser{Name: "_tester", Rules: []string{"on", "nopass", "~*", "&*", "+@all"}}

// lab starts one binary, in folders below a temporary one.
type lab struct {
	binary, version, root string
}

func newLab(binary string) lab {
	GinkgoHelper()
	path, err := exec.LookPath(binary)
	Expect(err).NotTo(HaveOccurred(), "put valkey-server on PATH, or list binaries in VALKEY_SERVERS")
	l := lab{binary: must(filepath.Abs(path)), root: must(os.MkdirTemp("", "differential"))}
	DeferCleanup(func() { Eventually(os.RemoveAll, patience).WithArguments(l.root).Should(Succeed()) })
	_, rest, found := strings.Cut(string(must(exec.Command(l.binary, "--version").Output())), " v=")
	Expect(found).To(BeTrue())
	l.version = strings.Fields(rest)[0]

	for name, text := range must(loopback.NewCertificate("localhost")) {
		Expect(os.WriteFile(filepath.Join(l.root, name), []byte(text), 0o600)).To(Succeed())
	}
	return l
}

type server struct {
	dir  string
	stop func()
}

// start boots as the agent does: the rendered file, then the pod's own lines, on standard input.
// The error is the server's last output if it exits.
func (l lab) start(config string, withTLS bool) (s *server, err error) {
	GinkgoHelper()
	// Another process may take a free port first, and a generated loglevel may hide that.
	for range 3 {
		if s, err = l.startOnce(config, withTLS); err == nil || strings.Contains(err.Error(), ">>> '") {
			break
		}
	}
	return s, err
}

func freePorts() (client, bus string) {
	GinkgoHelper()
	var ports [2]string
	for i := range ports {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports[0], ports[1]
}

func (l lab) startOnce(config string, withTLS bool) (*server, error) {
	GinkgoHelper()
	s := &server{dir: must(os.MkdirTemp(l.root, ""))}
	s.writeUsers(nil)
	port, busPort := freePorts()
	own := [][2]string{
		{"dir", s.dir}, {"aclfile", agent.ACLFile}, {"unixsocket", agent.SocketFile},
		{"bind", "127.0.0.1"}, {"rdma-bind", "127.0.0.1"}, {"cluster-port", busPort},
	}
	if !withTLS {
		own = append(own, [2]string{"port", port})
	} else {
		certificate, key := filepath.Join(l.root, agent.CertFile), filepath.Join(l.root, agent.KeyFile)
		own = append(own, [][2]string{{"tls-port", port}, {"tls-ca-cert-file", filepath.Join(l.root, agent.CAFile)}, {"tls-cert-file", certificate}, {"tls-key-file", key}}...)
	}
	for _, line := range own {
		config += agent.ConfigLine(line[0], line[1])
	}
	log := must(os.Create(filepath.Join(s.dir, "output")))
	defer log.Close()
	cmd := exec.Command(l.binary, "-")
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.dir, []string{"LC_ALL=C"}, strings.NewReader(config), log, log
	Expect(cmd.Start()).To(Succeed())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	s.stop = func() { _ = cmd.Process.Kill(); <-exited; _ = os.RemoveAll(s.dir) }

	for deadline := time.Now().Add(patience); s.do("PING") != nil; {
		select {
		case <-exited:
			output := bytes.TrimSpace(must(os.ReadFile(log.Name())))
			s.stop()
			return nil, fmt.Errorf("exited: %s", output[max(0, len(output)-500):])
		case <-time.After(2 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			s.stop()
			Fail("the server neither answers nor exits with:\n" + config)
		}
	}
	return s, nil
}

func (s *server) writeUsers(acl render.ACL) {
	GinkgoHelper()
	Expect(os.WriteFile(filepath.Join(s.dir, agent.ACLFile), []byte(render.ACL{tester}.File()+acl.File()), 0o600)).To(Succeed())
}

func (s *server) do(words ...string) error {
	_, err := s.ask(words...)
	return err
}

// ask sends one command on a new connection, so that no generated timeout or limit can close an idle one.
// It never retries, so a crash shows as an error that is no *valkey.ValkeyError.
func (s *server) ask(words ...string) (any, error) {
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{filepath.Join(s.dir, agent.SocketFile)}, Username: tester.Name, Password: "any",
		DialCtxFn: func(ctx context.Context, path string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", path)
		},
		Dialer: net.Dialer{Timeout: patience}, ConnWriteTimeout: patience,
		ForceSingleClient: true, PipelineMultiplex: -1, DisableCache: true, DisableRetry: true,
		// The defaults take over a megabyte for each connection.
		RingScaleEachConn: 1, ReadBufferEachConn: 4096, WriteBufferEachConn: 4096,
	})
	if err != nil {
		return nil, errors.New("logging in: " + err.Error())
	}
	defer client.Close()
	return client.Do(context.Background(), client.B().Arbitrary(words...).Build()).ToAny()
}
