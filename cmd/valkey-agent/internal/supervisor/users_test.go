package supervisor

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func (p *testPod) session(login ...string) *loopback.Session {
	GinkgoHelper()
	session := must(loopback.Dial(p.ip))
	DeferCleanup(session.Close)
	if len(login) > 0 {
		Expect(session.Do(append([]string{"AUTH"}, login...)...)).To(Equal("OK"))
	}
	return session
}

var _ = DescribeTable("Transactions and scripts load from the append-only file", func(defaultUser, refusal string) {
	p := newPlainPod(appendOnly("yes"))
	p.mountUsers(must(render.ParseACL("user admin on >secret ~* &* +@all\n" + defaultUser)))
	p.boot()
	admin := p.session("admin", "secret")
	for _, command := range [][]string{
		{"MULTI"}, {"SET", "a", "1"}, {"SET", "b", "2"}, {"EXEC"},
		{"EVAL", "server.call('SET', 'c', 3) return server.call('SET', 'd', 4)", "0"},
	} {
		Expect(admin.Do(command...)).Error().NotTo(HaveOccurred())
	}
	p.crash()
	p.boot()
	admin = p.session("admin", "secret")
	Expect(admin.Do("DBSIZE")).To(Equal("4"))
	Expect(p.ask("SET", "a", "0")).Error().To(MatchError(ContainSubstring(refusal)))
	Expect(admin.Do("ACL", "LOAD")).To(Equal("OK"))
	Expect(p.ask("SET", "a", "0")).Error().To(MatchError(ContainSubstring(refusal)))
},
	Entry("where default is off", "user default off", "NOAUTH"),
	Entry("where default may only read", "user default on nopass ~* +@read", "NOPERM"),
	Entry("where default has some keys", "user default on nopass ~other* +@all", "NOPERM"),
	Entry("where default has a generated password", render.ACL{}.WithClosedDefault([]byte("secret")).File(), "NOAUTH"),
	Entry("where the file does not declare it", "", "NOAUTH"),
)

var _ = DescribeTable("A deleted system user comes back", func(user string) {
	p := newPlainPod(nil)
	p.boot()
	Expect(p.ask("ACL", "DELUSER", user)).To(Equal("1"))
	Eventually(p.ask).WithArguments("AUTH", user, "secret"+user).Should(Equal("OK"))
	Eventually(p.ready).Should(Succeed())
}, Entry(nil, agent.OperatorUser), Entry(nil, agent.ReplicationUser), Entry(nil, agent.ExporterUser))

var _ = It("A server at maxclients lets the operator in", func(ctx SpecContext) {
	p := newPlainPod(nil)
	p.boot()
	application := p.session()
	Expect(application.Do("CONFIG", "SET", "maxclients", "2")).To(Equal("OK"))
	var pool servers.Pool
	var conn *servers.Conn
	Eventually(func() (err error) { conn, err = pool.Get(ctx, p.endpoint()); return err }).Should(Succeed())
	defer conn.Close()
	Expect(conn.Health(ctx)).To(HaveField("ClientsFull", true))
})

var _ = It("The agent's port tells an anonymous caller nothing but health", func(ctx SpecContext) {
	p := newPlainPod(nil)
	p.node.UID = "uid"
	p.mount()
	p.boot()
	status := func(path, header, value string) int {
		request := must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+servers.Address(p.ip, agent.ProbePort)+path, nil))
		request.Header.Set(header, value)
		response := must((&http.Transport{DisableKeepAlives: true}).RoundTrip(request))
		Expect(response.Body.Close()).To(Succeed())
		return response.StatusCode
	}
	Expect(status(agent.StatePath, agent.UIDHeader, "uid")).To(Equal(http.StatusOK))
	Expect(status(agent.StatePath, agent.UIDHeader, "")).To(Equal(http.StatusForbidden))
	for _, path := range []string{agent.HeldPath, agent.BusyPath} {
		Expect(status(path, agent.PeerHeader, peerProof("secret"+agent.OperatorUser, p.ip))).To(Equal(http.StatusOK))
		Expect(status(path, agent.PeerHeader, peerProof("secret"+agent.OperatorUser, "127.0.0.1"))).To(Equal(http.StatusForbidden))
		Expect(status(path, agent.UIDHeader, "uid")).To(Equal(http.StatusForbidden))
	}
})
