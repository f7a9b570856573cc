package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var agentPath string

func TestAgent(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Agent")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	agentPath = must(loopback.BuildAgent(ctx, GinkgoT().TempDir()))
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// testPod is an agent on the files that the operator renders, with no operator.
type testPod struct {
	*loopback.Process
	node     *v1alpha2.ValkeyNode
	claim    *corev1.PersistentVolumeClaim
	root, ip string
	peer     string
	log      loopback.Log
}

func newPod(node *v1alpha2.ValkeyNode) *testPod {
	p := &testPod{node: node, root: must(loopback.ShortTempDir()), ip: must(loopback.NewAddress())}
	DeferCleanup(func() error {
		if p.Process != nil {
			p.Kill()
		}
		GinkgoWriter.Printf("--- %s at %s\n%s", node.Name, p.ip, &p.log)
		return os.RemoveAll(p.root)
	})
	for _, dir := range []string{agent.DataDir, agent.RunDir, agent.UsersDir, agent.PasswordsDir} {
		Expect(os.MkdirAll(filepath.Join(p.root, dir), 0o700)).To(Succeed())
	}
	p.mountUsers(render.ACL{}.WithOpenDefault())
	p.mount()
	return p
}

func (p *testPod) mountUsers(acl render.ACL) {
	passwords := map[string][]byte{}
	for _, user := range render.SystemUsers {
		passwords[user] = []byte("secret" + user)
		p.write(agent.PasswordsDir, user, "secret"+user)
	}
	p.write(agent.UsersDir, agent.ACLFile, acl.WithSystemUsers(passwords).File())
}

func (p *testPod) dataPath(parts ...string) string {
	return filepath.Join(append([]string{p.root, agent.DataDir}, parts...)...)
}

func (p *testPod) health() (health topology.Health, err error) {
	err = p.tell(func(ctx context.Context, conn *servers.Conn) (err error) {
		health, err = conn.Health(ctx)
		return err
	})
	return health, err
}

func (p *testPod) electable() (electable bool, err error) {
	err = p.tell(func(ctx context.Context, conn *servers.Conn) error {
		server, err := conn.Observe(ctx)
		electable = err == nil && server.Electable
		return err
	})
	return electable, err
}

// newMember is a pod of a cluster with one shard and one replica.
func newMember(index int) *testPod {
	cluster := &v1alpha2.ValkeyCluster{}
	cluster.Name = "db"
	node := render.MemberNode(cluster, render.Member{Position: topology.Position{Index: index}, Peers: 1})
	return newPod(node)
}

// newPlainPod is a pod with a volume, outside any cluster.
func newPlainPod(config v1alpha2.Config) *testPod {
	node := &v1alpha2.ValkeyNode{}
	node.Name, node.Spec.Config, node.Spec.Persistence = "solo", config, &v1alpha2.Persistence{}
	return newPod(node)
}

func (p *testPod) write(dir, name, content string) {
	GinkgoHelper()
	Expect(replaceFile(filepath.Join(p.root, dir, name), []byte(content), 0o600)).To(Succeed())
}

// mount renders the node again. A peer's address, if any, stands for the peer Service, so that the agent asks no DNS server.
func (p *testPod) mount() {
	GinkgoHelper()
	files := render.ConfigMap(p.node, must(render.NodeDirectives(p.node)).File(), p.claim).Data
	p.write(agent.ConfigDir, agent.ConfigFile, files[agent.ConfigFile])
	var settings agent.Settings
	Expect(json.Unmarshal([]byte(files[agent.SettingsFile]), &settings)).To(Succeed())
	settings.PeerService = p.peer
	p.write(agent.ConfigDir, agent.SettingsFile, string(must(json.Marshal(settings))))
}

func (p *testPod) start() {
	GinkgoHelper()
	command := exec.Command(agentPath, "run", "--root="+p.root, "--bind-pod-ip", "--grace-period=60s", "--")
	command.Env = append(os.Environ(), agent.PodIPVariable+"="+p.ip)
	p.Process = must(loopback.Start(command, &p.log))
}

func (p *testPod) boot() {
	GinkgoHelper()
	p.start()
	Eventually(p.ready).Should(Succeed())
}

func (p *testPod) stop() {
	GinkgoHelper()
	p.Terminate()
	Eventually(p.Done()).Should(BeClosed())
	Expect(p.ExitCode()).To(BeZero())
}

// crash kills the agent with its server, and waits until the address is free.
func (p *testPod) crash() {
	GinkgoHelper()
	p.Kill()
	Eventually(func() error { _, err := p.ask("PING"); return err }).Should(MatchError(syscall.ECONNREFUSED))
}

func (p *testPod) serverPID() int {
	return must(strconv.Atoi(must(loopback.Fields(p.ip, "INFO", "server"))["process_id"]))
}

func (p *testPod) ready() error {
	return loopback.Probe(p.ip, agent.ProbePort, agent.ReadinessPath)
}

func (p *testPod) ask(words ...string) (string, error) { return loopback.Ask(p.ip, words...) }

func (p *testPod) keys() (string, error) { return p.ask("DBSIZE") }

func (p *testPod) replication() (map[string]string, error) {
	return loopback.Fields(p.ip, "INFO", "replication")
}

func (p *testPod) stats() (map[string]string, error) { return loopback.Fields(p.ip, "INFO", "stats") }

func (p *testPod) fill(from, to int) {
	GinkgoHelper()
	for i := from; i < to; i++ {
		Expect(p.ask("SET", fmt.Sprint("key", i), "value")).To(Equal("OK"))
	}
}

func startServer(opts loopback.ServerOptions) *loopback.Server {
	GinkgoHelper()
	server := must(loopback.StartServer(opts))
	DeferCleanup(func() error {
		GinkgoWriter.Printf("--- server at %s\n%s", server.IP, &server.Log)
		return server.Stop()
	})
	return server
}

// joinShard makes two new servers a primary with every slot and its replica. Each is reached at an address or a socket.
func joinShard(primary, primaryIP, replica string) {
	GinkgoHelper()
	Eventually(loopback.Ask).WithArguments(primary, "CLUSTER", "ADDSLOTSRANGE", "0", "16383").Should(Equal("OK"))
	Eventually(loopback.Ask).WithArguments(replica, "CLUSTER", "MEET", primaryIP, "6379", "16379").Should(Equal("OK"))
	Eventually(loopback.Ask).WithArguments(replica, "CLUSTER", "REPLICATE", must(loopback.Ask(primary, "CLUSTER", "MYID"))).Should(Equal("OK"))
	Eventually(loopback.Fields).WithArguments(replica, "INFO", "replication").Should(follow(primaryIP))
	Eventually(loopback.Fields).WithArguments(primary, "CLUSTER", "INFO").Should(HaveKeyWithValue("cluster_state", "ok"))
	Eventually(loopback.Ask).WithArguments(primary, "CLUSTER", "NODES").Should(ContainSubstring(" slave "))
}

func follow(ip string) OmegaMatcher {
	return And(HaveKeyWithValue("master_host", ip), HaveKeyWithValue("master_link_status", "up"))
}
