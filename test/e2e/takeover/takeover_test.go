//go:build e2e

package takeover_test

import (
	"fmt"
	"net"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/e2e/testbed"
	"valkey.io/valkey-operator/test/fixtures/upstream"
)

func appendOnly() map[string]string { return map[string]string{"appendonly": "yes", "save": ""} }

// All the subjects that the label filter selects run side by side, under one install.
var _ = Describe("Installing over upstream", Ordered, ContinueOnFailure, func() {
	var (
		subjects  []*subject
		current   *subject
		failed    bool
		installed = sync.OnceValue(installOperator)
	)
	about := func(text string, s *subject, body func(*subject)) {
		if s.Config == nil {
			s.Config = map[string]string{}
		}
		It(text, s.labels(), func() {
			current = s
			Expect(installed()).To(Succeed())
			body(s)
		})
		subjects = append(subjects, s)
	}

	BeforeAll(func() {
		DeferCleanup(func() {
			if !failed {
				kubectl("delete", "namespaces,persistentvolumes", "-l", suiteLabel, "--wait=false")
			}
		})
		for _, step := range []func(*subject){(*subject).create, (*subject).join, (*subject).run} {
			for _, s := range subjects {
				if s.labels().MatchesLabelFilter(GinkgoLabelFilter()) {
					current = s
					step(s)
				}
			}
		}
		By("installing the chart")
		go func() { _ = installed() }() // each spec checks the outcome
	})

	JustAfterEach(func() {
		if CurrentSpecReport().Failed() && current != nil {
			failed = true
			current.diagnose()
		}
	})

	cache := &subject{label: "cache", promoted: true, Install: upstream.Install{Shards: 3, Replicas: 1}}
	It("is killed twice on the way", cache.labels(), func() {
		current = cache
		for _, replaced := range []int{1, 3} {
			Eventually(cache.history.summary).WithPolling(50 * time.Millisecond).Should(HaveField("New", BeNumerically(">=", replaced)))
			testbed.KillOperator(ctx, api, operatorNS)
			Expect(cache.history.summary().OldLeft).NotTo(BeZero())
		}
	})
	about("adopts a cluster with no volumes, in which a primary is not node 0", cache, (*subject).expectTakenOver)

	about("adopts Deployments with TLS and passwords", &subject{label: "secure", short: true, tls: true, promoted: true, Install: upstream.Install{
		Shards: 1, Replicas: 1, Deployment: true, ACLLoad: true, Passwords: map[string]string{"app": "it's a secret", "default": "another"},
	}}, func(s *subject) {
		s.expectTakenOver()
		Expect(testbed.Login{TLS: s.client.TLS}.Ask(s.pods()[0], "PING")).Error().To(MatchError(ContainSubstring("NOAUTH")))
	})

	about("adopts a closed cluster of v0.9.0 with mutual TLS and host names", &subject{label: "recent", short: true, tls: true, Install: upstream.Install{
		Shards: 1, Replicas: 1, V09: true, Passwords: map[string]string{"app": "secret"},
	}}, func(s *subject) {
		s.expectTakenOver()
		Expect(s.kubectl("get", "valkeycluster", s.Name, "-o", "jsonpath={.metadata.annotations}")).NotTo(ContainSubstring(v1alpha2.AnnotationOpenDefaultUser))
		for _, pod := range s.pods() {
			Expect(pod.Labels).To(HaveKeyWithValue("team", "pay"))
			Expect(s.kubectl("get", "service", "valkey-"+nodeOf(&pod), "-o", "jsonpath={.spec.clusterIP}")).To(HavePrefix("10."))
			Expect(testbed.Login{TLS: s.client.TLS}.Ask(pod, "PING")).Error().To(MatchError(ContainSubstring("NOAUTH")))

			By("dialling the announced name, and checking the certificate against it")
			named := s.client
			named.TLS = s.client.TLS.Clone()
			named.TLS.ServerName = pod.Name + "." + s.Host()
			Eventually(named.Converse).WithArguments(named.TLS.ServerName+":6379", []string{"CLUSTER", "NODES"}).Should(ConsistOf(ContainSubstring("," + named.TLS.ServerName)))
			named.TLS.Certificates = nil
			Expect(named.Ask(pod, "PING")).Error().To(HaveOccurred())
		}
	})

	about("carries a sole copy with no volume through a temporary replica", &subject{label: "sole", short: true, Install: upstream.Install{
		Shards: 1, Exporter: true,
	}}, func(s *subject) {
		s.expectTakenOver()
		Expect(s.kubectl("get", "valkeycluster", s.Name, "-o", "jsonpath={.metadata.annotations}")).To(ContainSubstring(v1alpha2.AnnotationOpenDefaultUser))
	})

	about("opens root's append-only files on a volume that ignores fsGroup", &subject{label: "hostpath", short: true, hostPathMode: "777", Install: upstream.Install{
		Shards: 1, Volume: &upstream.Volume{}, Config: appendOnly(),
	}}, func(s *subject) {
		s.expectTakenOver()
		Expect(s.kubectl("exec", "valkey-db-0-0-0", "--", "stat", "-c", "%u:%g", "/data", "/data/appendonlydir")).To(Equal("0:0\n999:999"))
	})

	about("adopts volumes with append-only files, and still deletes them with the cluster", &subject{label: "durable", Install: upstream.Install{
		Shards: 2, Replicas: 1, Image: "valkey/valkey:9.1.0", Volume: &upstream.Volume{Delete: true}, Config: appendOnly(),
		Passwords: map[string]string{"app": "secret"},
	}}, func(s *subject) {
		s.expectTakenOver()
		s.kubectl("delete", "valkeycluster", s.Name)
		Eventually(s.kubectl).WithArguments("get", "valkeynodes,statefulsets,pods,pvc,services,pdb", "-o", "name").WithPolling(2 * time.Second).Should(BeEmpty())
	})

	// The volume's top folder has the group already, so the kubelet leaves root's files as they are.
	about("restarts a sole copy from its snapshot, under an fsGroup of its own", &subject{label: "snapshot", Install: upstream.Install{
		Shards: 1, Volume: &upstream.Volume{}, FSGroup: 2000,
	}}, (*subject).expectTakenOver)

	about("adopts a bare node with a volume", &subject{label: "bare", Install: upstream.Install{
		Volume: &upstream.Volume{}, Config: appendOnly(),
	}}, (*subject).expectTakenOver)

	about("leaves a bare node with no volume running until its data is given up", &subject{label: "memory", short: true}, func(s *subject) {
		Eventually(s.condition).WithArguments(v1alpha2.ConditionWorkloadRollPending).Should(And(
			HaveField("Status", metav1.ConditionTrue), HaveField("Reason", "RestartWouldLoseData"), HaveField("Message", ContainSubstring("valkey.io/restart=discard-data"))))
		revision := func() string {
			return s.kubectl("get", "valkeynode", s.Name, "-o", "jsonpath={.status.desiredRevision}")
		}
		before := revision()
		s.kubectl("annotate", "valkeynode", s.Name, "valkey.io/restart=now")
		Eventually(revision).ShouldNot(Equal(before), "the operator has seen the plain request")
		s.expectNothingLost()
		Expect(s.history.summary()).To(And(HaveField("New", 0), HaveField("OldLeft", 1), HaveField("Disturbed", BeEmpty())))
		s.kubectl("annotate", "valkeynode", s.Name, "--overwrite", "valkey.io/restart=discard-data")
		s.awaitAdopted()
	})

	about("leaves a sole copy that does not save running until it has a replica", &subject{label: "unsaved", Install: upstream.Install{
		Shards: 1, Volume: &upstream.Volume{}, Config: map[string]string{"save": ""},
	}}, func(s *subject) {
		Eventually(s.status).Should(And(HaveField("Reason", "RestartWouldLoseData"), HaveField("Message", ContainSubstring("set replicas to 1"))))
		Expect(s.history.summary()).To(HaveField("New", 0))
		s.Replicas = 1
		s.patch(`{"replicas": 1}`)
		s.expectTakenOver()
	})

	about("stops at the first replica if only root may write to the volumes, and says what to do", &subject{label: "locked", hostPathMode: "755", Install: upstream.Install{
		Shards: 1, Replicas: 1, Volume: &upstream.Volume{}, Config: appendOnly(),
	}}, func(s *subject) {
		Eventually(s.status).Should(And(HaveField("Reason", v1alpha2.ReasonCrashLoop), HaveField("Message", ContainSubstring("podSecurityContext.runAsUser"))))
		Expect(s.history.summary().Successors).To(Equal(map[string]int{"db-0-0": 0, "db-0-1": 1}))
		s.patch(`{"podSecurityContext": {"runAsUser": 0}}`)
		s.awaitAdopted()
		s.expectNothingLost()
		s.expectOrderly()
	})

	about("replaces no pod while the users cannot be rendered", &subject{label: "stalled", Install: upstream.Install{
		Shards: 1, Replicas: 1, Passwords: map[string]string{"app": "secret"}, Allow: "@all -debug",
	}}, func(s *subject) {
		Eventually(s.status).Should(And(HaveField("State", v1alpha2.StateFailed), HaveField("Message", ContainSubstring("spec.users[0].commands.allow"))))
		Eventually(s.kubectl).WithArguments("get", "valkeynode", "db-0-1", "-o", `jsonpath={.status.conditions[?(@.type=="WorkloadRollPending")].reason}`).
			WithPolling(2 * time.Second).Should(Equal("Restarting"))
		Consistently(s.history.summary, 3*time.Second).Should(And(HaveField("New", 0), HaveField("MostOut", 0)))
		s.patch(`{"users": [{"name": "app", "keys": {"readWrite": ["*"]}, "commands": {"allow": ["@all"], "deny": ["debug"]}}]}`)
		s.awaitAdopted()
		s.expectNothingLost()
		s.expectOrderly()
		s.expectSamePasswords()
	})

	refuseUsers := func(s *subject) { s.admitOnly("", "secrets", "object.metadata.name != 'internal-db-acl'") }
	about("leaves the members as they are until the users have been written", &subject{label: "delayed", prepare: refuseUsers, Install: upstream.Install{
		Shards: 1, Replicas: 1,
	}}, func(s *subject) {
		Eventually(s.status).Should(HaveField("Message", ContainSubstring("updating Secret internal-db-acl")))
		Expect(s.kubectl("get", "valkeynodes", "-o", "jsonpath={.items[*].spec.systemPasswordsSecretName}")).To(BeEmpty())
		s.admitAll()
		s.expectTakenOver()
	})

	about("keeps a shard whole while old and new pods in it are evicted", &subject{label: "mixed", prepare: holdAfterFirstPod, Install: upstream.Install{
		Shards: 1, Replicas: 2, Volume: &upstream.Volume{},
	}}, evictMidway)
})

// holdAfterFirstPod lets the operator restart node 1 and no other.
func holdAfterFirstPod(s *subject) {
	s.admitOnly("valkey.io", "valkeynodes", "object.metadata.name == 'db-0-1' || !has(object.spec.workloadRevision)")
}

// admitOnly refuses the updates of a resource in the subject's namespace that fail the expression, until admitAll.
func (s *subject) admitOnly(group, resource, expression string) {
	create(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s, labels: {%[2]s: ""}}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [%[3]q], apiVersions: [v1, v1alpha2], resources: [%[4]s], operations: [UPDATE]}]
  validations: [{expression: %[5]q, reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s, labels: {%[2]s: ""}}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, s.Namespace, suiteLabel, group, resource, expression))
}

func (s *subject) admitAll() {
	kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", s.Namespace)
}

func evictMidway(s *subject) {
	Eventually(s.history.summary).Should(HaveField("New", 1))
	s.awaitServers()
	s.patch(`{"paused": true}`)
	Eventually(s.status).Should(HaveField("Reason", "Paused"))
	Expect(s.history.summary()).To(HaveField("OldLeft", 2))

	By("seeing the old pods among the agents' peers, and their probes pass with this operator's users mounted")
	Eventually(net.DefaultResolver.LookupHost).WithArguments(ctx, "valkey-db-shard-0."+s.Namespace+".svc.cluster.local").Should(HaveLen(3))
	probesPass := func(pod string) {
		GinkgoHelper()
		Eventually(s.kubectl).WithArguments("exec", pod, "--", "cat", "/config/users/users.acl").WithPolling(2 * time.Second).Should(ContainSubstring("+acl|setuser"))
		for _, script := range upstream.ProbeScripts {
			s.kubectl("exec", pod, "--", script)
		}
	}
	probesPass("valkey-db-0-0-0")

	By("deleting a new primary, whose agent has only old replicas to hand over to")
	s.promote("db-0-1")
	s.kubectl("delete", "pod", "valkey-db-0-1-0")
	Expect(s.isPrimary("db-0-0") || s.isPrimary("db-0-2")).To(BeTrue())
	s.awaitServers()

	By("deleting an old replica, which comes back as it was")
	replica := "db-0-2"
	if s.isPrimary(replica) {
		replica = "db-0-0"
	}
	s.kubectl("delete", "pod", "valkey-"+replica+"-0")
	s.awaitServers()
	Expect(s.history.summary()).To(HaveField("OldLeft", 2))
	probesPass("valkey-" + replica + "-0")

	s.admitAll()
	s.patch(`{"paused": false}`)
	s.awaitAdopted()
	s.expectNothingLost()
	s.expectOrderly()
	s.expectSamePasswords()
}
