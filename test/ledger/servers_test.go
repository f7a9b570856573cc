package ledger_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/valkey-io/valkey-go"
)

func TestLedger(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "Ledger")
}

// Like pods, the servers share a port and each has an address of its own.
const port, busPort = "26379", "26380"

// server is a real valkey-server, which the specs administer through its unix socket.
type server struct {
	dir    string
	ip     string
	config []string
	cmd    *exec.Cmd
	admin  valkey.Client
}

func newServer(config ...string) *server {
	dir, err := os.MkdirTemp("", "ledger")
	Expect(err).NotTo(HaveOccurred())
	s := &server{dir: dir, config: config}
	DeferCleanup(os.RemoveAll, dir)
	DeferCleanup(s.kill)
	s.start()
	return s
}

// start runs the server on a new loopback address.
func (s *server) start() {
	GinkgoHelper()
	binary, err := exec.LookPath("valkey-server")
	Expect(err).NotTo(HaveOccurred(), "put valkey-server on PATH; Debian and conda-forge have a package of that name")
	s.ip = fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
	s.cmd = exec.Command(binary, "-")
	s.cmd.Dir = s.dir
	s.cmd.Stdout, s.cmd.Stderr = GinkgoWriter, GinkgoWriter
	s.cmd.Stdin = strings.NewReader(strings.Join(append([]string{
		"bind " + s.ip, "bind-source-addr " + s.ip, "cluster-announce-ip " + s.ip,
		"port " + port, "cluster-port " + busPort, "unixsocket socket", "protected-mode no", "loglevel warning",
		"cluster-enabled yes", "cluster-node-timeout 60000", "cluster-ping-interval 100",
		"cluster-manual-failover-timeout 60000", "repl-diskless-sync-delay 0", `save ""`,
	}, s.config...), "\n"))
	Expect(s.cmd.Start()).To(Succeed())
	Eventually(func() error {
		client, err := valkey.NewClient(valkey.ClientOption{
			InitAddress: []string{filepath.Join(s.dir, "socket")},
			DialCtxFn: func(ctx context.Context, path string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
				return dialer.DialContext(ctx, "unix", path)
			},
			ForceSingleClient: true, DisableCache: true, DisableRetry: true, ConnWriteTimeout: time.Minute,
		})
		if err == nil {
			s.admin = client
		} else if client != nil {
			client.Close()
		}
		return err
	}).Should(Succeed())
	s.await("PONG", "PING") // It answers LOADING until it has read its data.
}

func (s *server) kill() {
	if s.admin != nil {
		s.admin.Close()
		s.admin = nil
	}
	if s.cmd != nil && s.cmd.Process != nil {
		Expect(s.cmd.Process.Kill()).To(Succeed())
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

func (s *server) address() string { return net.JoinHostPort(s.ip, port) }

func (s *server) try(args ...string) (any, error) {
	return s.admin.Do(context.Background(), s.admin.B().Arbitrary(args[0]).Args(args[1:]...).Build()).ToAny()
}

func (s *server) do(args ...string) any {
	GinkgoHelper()
	reply, err := s.try(args...)
	Expect(err).NotTo(HaveOccurred(), "%v", args)
	return reply
}

func (s *server) await(text string, args ...string) {
	GinkgoHelper()
	Eventually(func() (any, error) { return s.try(args...) }).Should(ContainSubstring(text))
}

func (s *server) keyCount() int {
	GinkgoHelper()
	return int(s.do("DBSIZE").(int64))
}

type cluster []*server

// newCluster forms primaries with equal shares of the slots.
func newCluster(shards int, config ...string) cluster {
	c := make(cluster, shards)
	for i := range c {
		c[i] = newServer(config...)
		c[i].do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*16384/shards), strconv.Itoa((i+1)*16384/shards-1))
		c[i].do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
	}
	c.meet()
	return c
}

func (c cluster) meet() {
	GinkgoHelper()
	for i, s := range c {
		for _, peer := range c[:i] {
			s.do("CLUSTER", "MEET", peer.ip, port, busPort)
			peer.do("CLUSTER", "MEET", s.ip, port, busPort)
		}
	}
	for _, s := range c {
		for _, peer := range c {
			s.await(peer.do("CLUSTER", "MYID").(string)+" "+peer.ip+":", "CLUSTER", "NODES")
		}
		s.await("cluster_state:ok", "CLUSTER", "INFO")
	}
}

func (c cluster) addReplica(primary *server) *server {
	replica := newServer()
	append(cluster{replica}, c...).meet()
	replica.do("CLUSTER", "REPLICATE", primary.do("CLUSTER", "MYID").(string))
	replica.await("master_link_status:up", "INFO", "replication")
	for _, s := range c {
		s.await("slave", "CLUSTER", "NODES")
	}
	return replica
}

func (c cluster) addresses() []string {
	addresses := make([]string, len(c))
	for i, s := range c {
		addresses[i] = s.address()
	}
	return addresses
}

func (c cluster) keyCount() (total int) {
	for _, s := range c {
		total += s.keyCount()
	}
	return total
}

// directory holds the servers' addresses as last published, as a Service's endpoints do.
type directory struct {
	mutex     sync.Mutex
	addresses []string
}

func (d *directory) publish(c cluster) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.addresses = c.addresses()
}

func (d *directory) list(context.Context) ([]string, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.addresses, nil
}
