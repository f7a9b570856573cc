package clusters_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// logins counts the servers that accept a password.
func (s site) logins(ctx context.Context, user, password string) (accepted int) {
	GinkgoHelper()
	for _, ip := range s.ips(ctx) {
		if _, err := loopback.Ask(ip, "AUTH", user, password); err == nil {
			accepted++
		} else {
			Expect(err).To(MatchError(HavePrefix("WRONGPASS")))
		}
	}
	return accepted
}

var _ = Describe("Users", Ordered, ContinueOnFailure, func() {
	const everywhere = 2
	var s site
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		s.form(ctx, "{shards: 1, replicas: 1}")
	})
	AfterEach(func(ctx SpecContext) { s.settle(ctx, "{users: null}") })
	logIn := func(ip, user, password string) *loopback.Session {
		GinkgoHelper()
		session := dial(ip)
		Expect(session.Do("AUTH", user, password)).To(Equal("OK"))
		return session
	}

	It("get their rights live, with the password from the default Secret and key", func(ctx SpecContext) {
		const password = "a \"spaced\" pass\nword"
		runs := s.runs(ctx)
		s.putSecret(ctx, "db-users", map[string]string{"app": password})
		s.settle(ctx, `{users: [{name: app, keys: {readWrite: ["app:*"], readOnly: ["shared:*"]}, commands: {allow: ["@string"], deny: [append]}}]}`)
		Expect(s.logins(ctx, "app", password)).To(Equal(everywhere))
		session := logIn(s.pod(ctx, s.cluster(ctx).Status.Topology[0].Primary).Status.PodIP, "app", password)
		Expect(session.Do("SET", "app:1", "v")).To(Equal("OK"))
		Expect(session.Do("GET", "shared:1")).To(BeEmpty())
		for _, denied := range [][]string{{"SET", "shared:1", "v"}, {"GET", "other"}, {"APPEND", "app:1", "v"}} {
			Expect(session.Do(denied...)).Error().To(MatchError(HavePrefix("NOPERM")))
		}
		Expect(s.runs(ctx)).To(Equal(runs))
	})

	It("rotate with an overlap, by edits to the Secret alone", func(ctx SpecContext) {
		s.putSecret(ctx, "rotating", map[string]string{"current": "first-word", "previous": "first-word"})
		s.settle(ctx, `{users: [{name: app, passwordSecret: {name: rotating, keys: [current, previous]}, commands: {allow: [ping]}}]}`)
		session := logIn(s.ips(ctx)[0], "app", "first-word")

		s.putSecret(ctx, "rotating", map[string]string{"current": "second-word", "previous": "first-word"})
		Eventually(func() int {
			Expect(s.logins(ctx, "app", "first-word")).To(Equal(everywhere))
			return s.logins(ctx, "app", "second-word")
		}).Should(Equal(everywhere))

		s.putSecret(ctx, "rotating", map[string]string{"current": "second-word", "previous": "second-word"})
		Eventually(s.logins).WithArguments(ctx, "app", "first-word").Should(BeZero())
		Expect(s.logins(ctx, "app", "second-word")).To(Equal(everywhere))
		Expect(session.Do("PING")).To(Equal("PONG"))
	})

	It("get a generated password that then stays", func(ctx SpecContext) {
		s.settle(ctx, `{users: [{name: one, passwordSecret: {name: made, generate: true}}]}`)
		first := string(get[corev1.Secret](ctx, s, "made").Data["one"])
		Expect(first).To(MatchRegexp(`^\w{32,}$`))

		s.settle(ctx, `{users: [{name: one, passwordSecret: {name: made, generate: true}}, {name: two, passwordSecret: {name: made, generate: true}}]}`)
		second := string(get[corev1.Secret](ctx, s, "made").Data["two"])
		Expect(s.logins(ctx, "one", first)).To(Equal(everywhere))
		Expect(s.logins(ctx, "two", second)).To(Equal(everywhere))
		Expect(second).NotTo(Equal(first))
	})

	It("take a hashed value as a hash", func(ctx SpecContext) {
		hash := fmt.Sprintf("#%X", sha256.Sum256([]byte("hashed-word")))
		s.putSecret(ctx, "hashed", map[string]string{"app": hash})
		s.settle(ctx, `{users: [{name: app, passwordSecret: {name: hashed}}]}`)
		Expect(s.logins(ctx, "app", "hashed-word")).To(Equal(everywhere))
		Expect(s.logins(ctx, "app", hash)).To(BeZero())
	})

	DescribeTable("lose their connections, and nobody else does", func(ctx SpecContext, others string) {
		const kept = "{name: kept, nopass: true, permissions: +ping}"
		s.settle(ctx, "{users: ["+kept+", {name: app, nopass: true, permissions: +ping}]}")
		var closing, staying []*loopback.Session
		for _, ip := range s.ips(ctx) {
			closing, staying = append(closing, logIn(ip, "app", "any")), append(staying, logIn(ip, "kept", "any"))
		}
		s.settle(ctx, "{users: ["+kept+others+"]}")
		for i := range closing {
			Expect(closing[i].Do("PING")).Error().To(Or(MatchError(io.EOF), MatchError(syscall.ECONNRESET)))
			Expect(staying[i].Do("PING")).To(Equal("PONG"))
		}
		Expect(s.logins(ctx, "app", "any")).To(BeZero())
	},
		Entry("when disabled", ", {name: app, enabled: false, nopass: true, permissions: +ping}"),
		Entry("when removed", ""),
	)

	It("can close the default user without locking the operator out", func(ctx SpecContext) {
		s.settle(ctx, "{users: [{name: default, enabled: false}]}")
		for _, ip := range s.ips(ctx) {
			Expect(loopback.Ask(ip, "PING")).Error().To(MatchError(HavePrefix("NOAUTH")))
		}
	})

	It("whose Secret is missing are reported, let nobody in, and block no repair", func(ctx SpecContext) {
		s.change(ctx, `{users: [{name: app, passwordSecret: {name: late}}]}`)
		Expect(s.await(ctx, v1alpha2.StateDegraded, v1alpha2.ReasonSecretMissing)).To(And(mentioning("late"), mentioning("app")))
		s.replaceNode(ctx, "db-0-1")
		s.awaitServers(ctx, 1, 1)
		Expect(s.logins(ctx, "app", "")).To(BeZero())

		s.putSecret(ctx, "late", map[string]string{"app": "late-word"})
		s.awaitReady(ctx)
		Expect(s.logins(ctx, "app", "late-word")).To(Equal(everywhere))

		By("keeping the password while the Secret is gone again")
		Expect(server.Client.Delete(ctx, get[corev1.Secret](ctx, s, "late"))).To(Succeed())
		s.await(ctx, v1alpha2.StateDegraded, v1alpha2.ReasonSecretMissing)
		Expect(s.logins(ctx, "app", "late-word")).To(Equal(everywhere))
	})

	Describe("of the system, when their Secret is deleted,", func() {
		const name = "internal-db-system-passwords"
		restored := func(ctx context.Context) (secret *corev1.Secret) {
			Eventually(func() (err error) {
				secret, err = find[corev1.Secret](ctx, s, name)
				return err
			}).Should(Succeed())
			return secret
		}

		It("get the same passwords back", func(ctx SpecContext) {
			before := get[corev1.Secret](ctx, s, name)
			Expect(server.Client.Delete(ctx, before)).To(Succeed())
			Expect(restored(ctx).Data).To(Equal(before.Data))
		})

		It("get new ones, with no restart, if the operator was down", func(ctx SpecContext) {
			before, runs := get[corev1.Secret](ctx, s, name), s.runs(ctx)
			withOperatorStopped(ctx, agentImage, func() { Expect(server.Client.Delete(ctx, before)).To(Succeed()) })
			after := restored(ctx)
			for _, user := range []string{"_operator", "_replication", "_exporter"} {
				Eventually(s.logins).WithArguments(ctx, user, string(after.Data[user])).Should(Equal(everywhere))
				Eventually(s.logins).WithArguments(ctx, user, string(before.Data[user])).Should(BeZero())
			}
			s.expectConfig(ctx, map[string]string{"primaryauth": string(after.Data["_replication"])})
			s.awaitWhole(ctx, 1, 1)
			Expect(s.runs(ctx)).To(Equal(runs))
		})
	})
})
