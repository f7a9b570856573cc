package servers_test

import (
	"context"
	"crypto/x509"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func TestValkey(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Valkey")
}

const password = "hunter2"

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func start(opts loopback.ServerOptions) (*loopback.Server, servers.Endpoint) {
	GinkgoHelper()
	opts.Config += "\nuser admin on >" + password + " ~* +@all"
	server := must(loopback.StartServer(opts))
	DeferCleanup(server.Stop)
	return server, servers.Endpoint{Address: servers.Address(server.IP, 6379), Username: "admin", Password: password}
}

// dial tries again, since the client's short timeouts can pass on a loaded machine.
func dial(ctx context.Context, endpoint servers.Endpoint) (conn *servers.Conn) {
	GinkgoHelper()
	Eventually(func() (err error) {
		conn, err = servers.Dial(ctx, endpoint)
		return err
	}, time.Minute).Should(Succeed())
	DeferCleanup(conn.Close)
	return conn
}

func refusedWithoutPassword(text string) OmegaMatcher {
	return And(MatchError(servers.Refused, "Refused"), MatchError(ContainSubstring(text)), Not(MatchError(ContainSubstring(password))))
}

var _ = It("Address brackets IPv6", func() {
	Expect(servers.Address("fd00::1", 6379)).To(Equal("[fd00::1]:6379"))
})

var _ = Describe("A connection", func() {
	var server *loopback.Server
	var endpoint servers.Endpoint
	var conn *servers.Conn
	BeforeEach(func(ctx SpecContext) {
		server, endpoint = start(loopback.ServerOptions{Config: "cluster-enabled yes\ncluster-announce-human-nodename db-0-0\nmaxmemory 50mb"})
		conn = dial(ctx, endpoint)
	})
	users := func(more ...servers.User) []servers.User {
		return append(more,
			servers.User{Name: "default", Rules: []string{"on", "nopass", "~*", "+@all"}},
			servers.User{Name: "admin", Rules: []string{"on", ">" + password, "+@all"}})
	}

	It("observes what the server says of itself", func(ctx SpecContext) {
		Expect(conn.AddSlots(ctx, topology.AllSlots())).To(Succeed())
		Eventually(loopback.Ask, time.Minute).WithArguments(server.IP, "SET", "key", "value").Should(Equal("OK"))
		id := must(loopback.Ask(server.IP, "CLUSTER", "MYID"))
		Expect(conn.ID(ctx)).To(Equal(id))
		Expect(conn.View(ctx)).To(HaveKey(id))
		Expect(conn.Observe(ctx)).To(And(
			HaveField("ID", id), HaveField("Name", "db-0-0"), HaveField("RunID", must(loopback.Fields(server.IP, "INFO"))["run_id"]),
			HaveField("Slots", topology.AllSlots()), HaveField("Primary", true), HaveField("ClusterOK", true), HaveField("Electable", true),
			HaveField("Keys", int64(1)), HaveField("MaxMemory", int64(50<<20)),
		))
		Expect(conn.Fingerprint(ctx)).To(HavePrefix("ok 16384 1 "))
	})

	It("gives up on a hung server, and does not call that a refusal", func(ctx SpecContext) {
		pid := must(strconv.Atoi(must(conn.Info(ctx, "server"))["process_id"]))
		Expect(syscall.Kill(pid, syscall.SIGSTOP)).To(Succeed())
		_, err := conn.Observe(ctx)
		Expect(err).To(And(HaveOccurred(), Not(MatchError(servers.Refused, "Refused"))))
		Expect(servers.Cause(err)).To(Equal("no answer in time"))
	})

	It("keeps no place for calls that a hung server left unanswered", func(ctx SpecContext) {
		pid := must(strconv.Atoi(must(conn.Info(ctx, "server"))["process_id"]))
		Expect(syscall.Kill(pid, syscall.SIGSTOP)).To(Succeed())
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { _, _ = conn.Info(ctx, "server") })
		}
		calls.Wait()
		Expect(syscall.Kill(pid, syscall.SIGCONT)).To(Succeed())
		// The socket that held those calls has been closed, so only the connection that asks is left.
		Eventually(loopback.Fields, time.Minute).WithArguments(server.IP, "INFO", "clients").Should(HaveKeyWithValue("connected_clients", "1"))
		Eventually(conn.ID, time.Minute).WithArguments(ctx).Should(HaveLen(40))
	})

	It("comes from the pool once, and dials again after it broke", func(ctx SpecContext) {
		pool := &servers.Pool{}
		pooled := must(pool.Get(ctx, endpoint))
		defer pooled.Close()
		Expect(pool.Get(ctx, endpoint)).To(BeIdenticalTo(pooled))
		Expect(loopback.Ask(server.IP, "CLIENT", "KILL", "USER", "admin")).To(Equal("2"))
		Eventually(pooled.ID, time.Minute).WithArguments(ctx).Should(HaveLen(40))
	})

	It("shows no password when a login fails", func(ctx SpecContext) {
		endpoint.Password += "-old"
		Expect(servers.Dial(ctx, endpoint)).Error().To(refusedWithoutPassword("WRONGPASS"))
	})

	It("sets all directives or none, and shows no password when it fails", func(ctx SpecContext) {
		Expect(conn.SetConfig(ctx, map[string]string{"primaryauth": password, "timeout": "soon"})).To(refusedWithoutPassword("timeout"))
		Expect(conn.Config(ctx, "primaryauth")).To(BeEmpty())
	})

	DescribeTable("shows no password when a user is refused, and applies the others", func(ctx SpecContext, rules ...string) {
		Expect(conn.ApplyUsers(ctx, users(servers.User{Name: "bad", Rules: rules}, servers.User{Name: "good"}))).To(refusedWithoutPassword(`user "bad"`))
		Expect(loopback.Ask(server.IP, "ACL", "USERS")).To(Equal("admin\ndefault\ngood"))
	},
		Entry("an unknown command", ">"+password, "+nothing"),
		Entry("removing a password that it lacks", "<"+password),
		Entry("a password given as a hash", "#"+password),
		Entry("a password with a quote", "<it's-"+password),
		Entry("a password inside a selector", "(+get", ">"+password+")"),
	)

	It("replaces a user's rules whole, and removes users that are not listed", func(ctx SpecContext) {
		Expect(conn.ApplyUsers(ctx, users(servers.User{Name: "app", Rules: []string{"on", "nopass", "~*", "+@all"}}, servers.User{Name: "old"}))).To(Succeed())
		Expect(conn.ApplyUsers(ctx, users(servers.User{Name: "app", Rules: []string{"on", "nopass", "(~a", "+get)"}}))).To(Succeed())
		Expect(loopback.Ask(server.IP, "ACL", "USERS")).To(Equal("admin\napp\ndefault"))
		Expect(loopback.Ask(server.IP, "ACL", "DRYRUN", "app", "GET", "a")).To(Equal("OK"))
		Expect(loopback.Ask(server.IP, "ACL", "DRYRUN", "app", "GET", "b")).To(ContainSubstring("no permissions"))
	})
})

var _ = Describe("TLS", func() {
	const name = "valkey-db.test.svc"
	material := func(files map[string]string) servers.TLS {
		return servers.TLS{ServerName: name, CA: files["ca.crt"], Cert: files["tls.crt"], Key: files["tls.key"]}
	}
	var files, others map[string]string
	BeforeEach(func() { files, others = must(loopback.NewCertificate(name)), must(loopback.NewCertificate(name)) })

	It("verifies the server's authority and name", func(ctx SpecContext) {
		_, endpoint := start(loopback.ServerOptions{Config: loopback.TLSConfig, Files: files})
		endpoint.TLS = material(files)
		Expect(dial(ctx, endpoint).Info(ctx, "server")).To(HaveKey("run_id"))
		Expect(servers.ServesCertificate(ctx, endpoint)).To(BeTrue())

		renewed, misnamed, foreign := endpoint, endpoint, endpoint
		renewed.TLS.Cert, renewed.TLS.Key = others["tls.crt"], others["tls.key"]
		Expect(servers.ServesCertificate(ctx, renewed)).To(BeFalse())
		misnamed.TLS.ServerName = "other"
		Expect(servers.Dial(ctx, misnamed)).Error().To(MatchError(ContainSubstring("not other")))
		foreign.TLS.CA = others["ca.crt"]
		Expect(servers.Dial(ctx, foreign)).Error().To(MatchError(ContainSubstring("unknown authority")))
	})

	It("never falls back to plaintext", func(ctx SpecContext) {
		server, endpoint := start(loopback.ServerOptions{})
		for _, endpoint.TLS = range []servers.TLS{material(files), {ServerName: name}} {
			Expect(servers.Dial(ctx, endpoint)).Error().To(HaveOccurred())
		}
		Expect(loopback.Fields(server.IP, "INFO", "commandstats")).To(And(HaveKey("cmdstat_ping"), Not(HaveKey(BeElementOf("cmdstat_hello", "cmdstat_auth")))))
	})

	It("is checked before a server gets it", func() {
		Expect(material(files).Check()).To(Succeed())
		files["tls.key"] = others["tls.key"]
		Expect(material(files).Check()).To(MatchError(ContainSubstring("does not match")))
		for problem, edit := range map[string]func(*x509.Certificate){
			"expired":               func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) },
			"client authentication": func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} },
			"not " + name:           func(c *x509.Certificate) { c.DNSNames = []string{"other"} },
		} {
			Expect(material(must(loopback.NewCertificate(name, edit))).Check()).To(MatchError(ContainSubstring(problem)))
		}
	})
})
