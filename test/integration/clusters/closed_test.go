package clusters_test

import (
	"context"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// launch creates an object of any kind, called db, and waits until it is Ready.
func (s site) launch(ctx context.Context, object *unstructured.Unstructured) *unstructured.Unstructured {
	GinkgoHelper()
	Expect(server.Client.Create(ctx, object)).To(Succeed())
	Eventually(conditionsOf).WithContext(ctx).WithArguments(object).Should(ContainElement(And(HaveKeyWithValue("type", "Ready"), HaveKeyWithValue("status", "True"))))
	return object
}

func conditionsOf(ctx context.Context, object *unstructured.Unstructured) ([]any, error) {
	if err := server.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return nil, err
	}
	conditions, _, err := unstructured.NestedSlice(object.Object, "status", "conditions")
	return conditions, err
}

func (s site) connection(ctx context.Context) map[string]string {
	GinkgoHelper()
	values := map[string]string{}
	for key, value := range get[corev1.Secret](ctx, s, "db-connection").Data {
		values[key] = string(value)
	}
	return values
}

func loggedIn(ip string, connection map[string]string) *loopback.Session {
	GinkgoHelper()
	session := dial(ip)
	Expect(session.Do("AUTH", connection["username"], connection["password"])).To(Equal("OK"))
	return session
}

var _ = DescribeTableSubtree("An object that declares no users", func(kind, fields, host, aclSecret string) {
	It("is closed to all but the connection Secret, whose password cannot administer the server", func(ctx SpecContext) {
		s := newSite(ctx)
		s.launch(ctx, s.asWritten(kind, "db", "spec: {"+fields+"}"))
		ip, connection := s.ips(ctx)[0], s.connection(ctx)
		Expect(loopback.Ask(ip, "DBSIZE")).Error().To(MatchError(ContainSubstring("NOAUTH")))
		Expect(connection).To(And(HaveLen(8), HaveKeyWithValue("host", HavePrefix(host+"."+string(s)+".svc")), HaveKeyWithValue("port", "6379")))
		Expect(url.Parse(connection["uri"])).To(Equal(&url.URL{
			Scheme: "redis", User: url.UserPassword("default", connection["password"]), Host: connection["host"] + ":6379",
		}))
		session := loggedIn(ip, connection)
		Expect(session.Do("SET", "key", "value")).To(Equal("OK"))
		Expect(session.Do("CONFIG", "GET", "primaryauth")).Error().To(MatchError(ContainSubstring("NOPERM")))

		By("giving a deleted Secret its password back")
		Expect(get[corev1.Secret](ctx, s, "db-connection").OwnerReferences).To(HaveLen(1))
		Expect(server.Client.Delete(ctx, &corev1.Secret{ObjectMeta: s.named("db-connection")})).To(Succeed())
		Eventually(find[corev1.Secret]).WithContext(ctx).WithArguments(s, "db-connection").Should(HaveField("Data", HaveKeyWithValue("password", BeEquivalentTo(connection["password"]))))
	})

	It("stays open if an earlier operator ran it so, until the annotation is removed", func(ctx SpecContext) {
		s := newSite(ctx)
		object := s.launch(ctx, s.manifest(kind, "db", "spec: {"+fields+"}"))
		unmark := mergePatch(`metadata: {annotations: {valkey.io/open-default-user: null}}`)
		withOperatorStopped(ctx, agentImage, func() {
			Expect(unchecked.Patch(ctx, object, unmark)).To(Succeed())
			Expect(server.Client.Patch(ctx, &corev1.Secret{ObjectMeta: s.named(aclSecret)}, mergePatch(`metadata: {labels: {valkey.io/closed-by-default: null}}`))).To(Succeed())
		})
		Eventually(find[corev1.Secret]).WithContext(ctx).WithArguments(s, aclSecret).Should(HaveField("Labels", HaveKey("valkey.io/closed-by-default")))
		Eventually(conditionsOf).WithContext(ctx).WithArguments(object).Should(ContainElement(HaveKeyWithValue("reason", "OpenDefaultUser")))
		Expect(object.GetAnnotations()).To(HaveKeyWithValue(v1alpha2.AnnotationOpenDefaultUser, "true"))
		ip := s.ips(ctx)[0]
		Expect(loopback.Ask(ip, "DBSIZE")).To(Equal("0"))

		moved := loggedIn(ip, s.connection(ctx))
		Expect(server.Client.Patch(ctx, object, unmark)).To(Succeed())
		Eventually(func() error { _, err := loopback.Ask(ip, "DBSIZE"); return err }).Should(MatchError(ContainSubstring("NOAUTH")))
		Expect(moved.Do("DBSIZE")).To(Equal("0"))
		Expect(loggedIn(ip, s.connection(ctx)).Do("DBSIZE")).To(Equal("0"))
	})
},
	Entry("as a cluster", "ValkeyCluster", "shards: 1", "valkey-db", "internal-db-acl"),
	Entry("as a Valkey", "Valkey", "", "valkey-db-primary", "internal-db-acl"),
	Entry("as a bare node", "ValkeyNode", "", "valkey-db", "valkey-db-internal"),
)

var _ = It("Generated passwords last as long as the volumes", func(ctx SpecContext) {
	s := newSite(ctx)
	s.create(ctx, "{shards: 1, persistence: {size: 1Gi}, users: [{name: app, passwordSecret: {generate: true}}]}")
	for policy, owners := range map[string]int{"Retain": 0, "Delete": 1} {
		s.change(ctx, "{persistence: {reclaimPolicy: "+policy+"}}")
		for _, name := range []string{"db-connection", "db-users"} {
			Eventually(find[corev1.Secret]).WithContext(ctx).WithArguments(s, name).Should(HaveField("OwnerReferences", HaveLen(owners)), "%s under %s", name, policy)
		}
	}
})

var _ = It("A user's Secret with the connection Secret's name is left alone, and named in the status", func(ctx SpecContext) {
	s := newSite(ctx)
	s.putSecret(ctx, "db-connection", map[string]string{"password": "a-persons-own-word"})
	Expect(server.Client.Create(ctx, s.asWritten("ValkeyCluster", "db", "spec: {shards: 1}"))).To(Succeed())
	Eventually(s.cluster).WithContext(ctx).Should(haveCondition(v1alpha2.ConditionDegraded, metav1.ConditionTrue, mentioning("Secret db-connection exists")))
	Expect(s.connection(ctx)).To(Equal(map[string]string{"password": "a-persons-own-word"}))
})
