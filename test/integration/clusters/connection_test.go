package clusters_test

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// published is a Secret's data as text; nil if there is no such Secret.
func (s site) published(ctx context.Context, name string) map[string]string {
	secret, err := find[corev1.Secret](ctx, s, name)
	if err != nil {
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

var _ = Describe("A user's connection Secret", Ordered, ContinueOnFailure, func() {
	var s site
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		s.form(ctx, "{shards: 1, replicas: 1}")
	})
	AfterEach(func(ctx SpecContext) { s.settle(ctx, "{users: null}") })
	user := func(keys, secret string) string {
		return "{users: [{name: 'a@b', preset: ReadWrite, passwordSecret: {name: own, keys: [" + keys + "]}, connectionSecret: {name: " + secret + "}}]}"
	}

	It("is a Service Binding whose URI holds any password, and goes when it is renamed", func(ctx SpecContext) {
		const password = "p@ss:/?#% word\n"
		s.putSecret(ctx, "own", map[string]string{"old": password})
		s.settle(ctx, user("old", "app"))
		host, data := "valkey-db."+string(s)+".svc.cluster.local", s.published(ctx, "app")
		Expect(data).To(Equal(map[string]string{
			"type": "redis", "provider": "valkey-operator", "mode": "cluster", "host": host, "port": "6379", "username": "a@b", "password": password,
			"uri": "redis://" + url.UserPassword("a@b", password).String() + "@" + host + ":6379",
		}))
		Expect(get[corev1.Secret](ctx, s, "app").Type).To(BeEquivalentTo("servicebinding.io/redis"))
		Expect(s.cluster(ctx).Status.Endpoints).To(ConsistOf(v1alpha2.Endpoint{Name: v1alpha2.EndpointCluster, Host: host, Port: 6379}))

		s.settle(ctx, user("old", "renamed"))
		Expect(s.published(ctx, "renamed")).To(Equal(data))
		Expect(s.published(ctx, "app")).To(BeNil())
	})

	It("shows a new password only once every server takes it", func(ctx SpecContext) {
		s.putSecret(ctx, "own", map[string]string{"old": "first-word", "new": "second-word"})
		s.settle(ctx, user("old", "app"))
		replica, err := strconv.Atoi(fields(s.addresses(ctx)["db-0-1"], "INFO", "server")["process_id"])
		Expect(err).NotTo(HaveOccurred())
		Expect(syscall.Kill(replica, syscall.SIGSTOP)).To(Succeed())
		s.change(ctx, user("new, old", "app"))
		Consistently(s.published).WithArguments(ctx, "app").Should(HaveKeyWithValue("password", "first-word"))
		Expect(syscall.Kill(replica, syscall.SIGCONT)).To(Succeed())
		Eventually(s.published).WithArguments(ctx, "app").Should(HaveKeyWithValue("password", "second-word"))
		Expect(s.logins(ctx, "a@b", "second-word")).To(Equal(2))
	})

	DescribeTable("never replaces or deletes another Secret", func(ctx SpecContext, name string, labels map[string]string) {
		s.putSecret(ctx, "own", map[string]string{"old": "first-word"})
		other := &corev1.Secret{ObjectMeta: s.named(name), StringData: map[string]string{"precious": "not-the-operators"}}
		other.Labels = labels
		Expect(server.Client.Create(ctx, other)).To(Succeed())
		s.change(ctx, user("old", name))
		Expect(s.await(ctx, v1alpha2.StateFailed, v1alpha2.ReasonOwnershipClash).Message).To(ContainSubstring("Secret " + name))
		Eventually(s.logins).WithArguments(ctx, "a@b", "first-word").Should(Equal(2))
		s.settle(ctx, "{users: null}")
		Expect(s.published(ctx, name)).To(Equal(map[string]string{"precious": "not-the-operators"}))
	},
		Entry("of a person", "mine", nil),
		Entry("that holds a deleted object's passwords", "gone-users", map[string]string{"app.kubernetes.io/managed-by": "valkey-operator"}),
	)

	It("is reported where the operator has only a hash", func(ctx SpecContext) {
		s.putSecret(ctx, "own", map[string]string{"old": "#" + strings.Repeat("0", 64)})
		s.change(ctx, user("old", "app"))
		Expect(s.await(ctx, v1alpha2.StateDegraded, v1alpha2.ReasonSecretMissing).Message).To(ContainSubstring("at most a hash"))
		Expect(s.published(ctx, "app")).To(BeNil())
	})
})

var _ = It("A NetworkPolicy with no clients admits the operator alone, comes back when it is deleted, and goes with its field", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, "{shards: 1, networking: {networkPolicy: {monitoring: []}}}")
	policy := get[networkingv1.NetworkPolicy](ctx, s, "valkey-db")
	Expect(policy.Spec.Ingress).To(HaveExactElements(
		HaveField("Ports", HaveLen(3)),
		HaveField("From", ConsistOf(HaveField("PodSelector.MatchLabels", HaveKeyWithValue("app.kubernetes.io/name", "valkey-operator")))),
	))
	Expect(server.Client.Delete(ctx, policy)).To(Succeed())
	Eventually(find[networkingv1.NetworkPolicy]).WithArguments(ctx, s, "valkey-db").Should(HaveField("Spec", policy.Spec))
	s.settle(ctx, "{networking: null}")
	Expect(find[networkingv1.NetworkPolicy](ctx, s, "valkey-db")).Error().To(MatchError(ContainSubstring("not found")))
})
