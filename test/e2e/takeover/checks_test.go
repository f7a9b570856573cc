//go:build e2e

package takeover_test

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

func (s *subject) status() (v1alpha2.ValkeyClusterStatus, error) {
	cluster := &v1alpha2.ValkeyCluster{}
	if err := api.Get(ctx, types.NamespacedName{Namespace: s.Namespace, Name: s.Name}, cluster); err != nil {
		return cluster.Status, err
	}
	if cluster.Status.ObservedGeneration != cluster.Generation {
		return cluster.Status, fmt.Errorf("the status is of generation %d, not %d", cluster.Status.ObservedGeneration, cluster.Generation)
	}
	return cluster.Status, nil
}

// condition is one of a bare node's.
func (s *subject) condition(kind string) (metav1.Condition, error) {
	node := &v1alpha2.ValkeyNode{}
	if err := api.Get(ctx, types.NamespacedName{Namespace: s.Namespace, Name: s.Name}, node); err != nil {
		return metav1.Condition{}, err
	}
	if found := meta.FindStatusCondition(node.Status.Conditions, kind); found != nil {
		return *found, nil
	}
	return metav1.Condition{}, fmt.Errorf("the node has no condition %s", kind)
}

// awaitAdopted waits until none of upstream's pods is left, the status says Ready, and the servers bear that out.
func (s *subject) awaitAdopted() {
	GinkgoHelper()
	Eventually(s.history.summary).Should(HaveField("OldLeft", 0))
	if s.Bare() {
		for _, kind := range []string{v1alpha2.ConditionLiveConfigApplied, v1alpha2.ConditionACLApplied, v1alpha2.ConditionReady} {
			Eventually(s.condition).WithArguments(kind).Should(HaveField("Status", metav1.ConditionTrue))
		}
	} else {
		Eventually(s.status).Should(And(HaveField("State", v1alpha2.StateReady), HaveField("ReadyShards", int32(s.Shards))))
		s.awaitServers()
		Expect(s.status()).To(HaveField("Losses", BeEmpty()))
	}

	By("seeing nothing of upstream's left, and nothing made in vain")
	Eventually(s.kubectl).WithArguments("get", "configmap", "valkey-db", "--ignore-not-found", "-o", "name").Should(BeEmpty())
	Expect(s.kubectl("get", "valkeynodes,statefulsets,deployments,services,secrets,configmaps,pdb", "-o",
		"jsonpath={.items[*].metadata.ownerReferences[*].apiVersion}")).To(And(ContainSubstring("valkey.io/v1alpha2"), Not(ContainSubstring("v1alpha1"))))
	if !s.Bare() {
		Expect(s.kubectl("get", "secrets", "-o", "name")).NotTo(MatchRegexp(`(?m)-internal$`))
		Expect(s.kubectl("get", "valkeynodes", "-o", "jsonpath={.items[*].spec.serverConfigMapName}")).To(BeEmpty())
	}
}

func (s *subject) expectNothingLost() {
	GinkgoHelper()
	Eventually(s.ledger.Acknowledged).Should(BeNumerically(">", s.ledger.Acknowledged()+20), "clients write")
	report := must(s.ledger.Finish(ctx))
	done := "upstream's pod still runs"
	if last := s.history.summary(); last.OldLeft == 0 {
		done = "upstream's last pod went at " + last.LastOldAt.Format(time.TimeOnly)
	}
	AddReportEntry("measured", fmt.Sprintf("%s: %s, from %s; %s; a failure: %v",
		s.label, report, report.LongestGap.Start.Format(time.TimeOnly), done, report.SampleFailure))
	Expect(len(report.Lost)).To(BeZero(), "acknowledged writes lost") //nolint:ginkgolinter // thousands of keys would drown the report
}

// expectOrderly wants each pod left in peace until its turn, and one copy of a shard out at a time.
func (s *subject) expectOrderly() {
	GinkgoHelper()
	Expect(s.history.summary()).To(And(HaveField("Disturbed", BeEmpty()), HaveField("MostOut", 1)))
	if s.Replicas > 0 || (s.Volume == nil && !s.Bare()) {
		Eventually(s.history.summary).WithTimeout(30*time.Second).Should(
			HaveField("StoppedAs", And(HaveLen(len(s.history.originals)), HaveEach("S"))), "every server is a replica by the time it is stopped")
	}
}

func (s *subject) expectSamePasswords() {
	GinkgoHelper()
	// The Secret may gain a key, for the password that valkey-cli uses in a pod.
	stored := s.systemPasswords()
	logins := map[string]string{}
	for name, password := range s.passwords {
		Expect(bytes.Equal(stored[name], password)).To(BeTrue(), "the password of %s is as before", name)
		logins[name] = string(password)
	}
	for name, password := range s.Passwords {
		logins[name] = password
	}
	for _, pod := range s.pods() {
		for name, password := range logins {
			Expect(testbed.Login{Username: name, Password: password, TLS: s.client.TLS}.Ask(pod, "PING")).To(Equal("PONG"), "%s on %s", name, pod.Name)
			Expect(testbed.Login{Username: name, Password: "wrong", TLS: s.client.TLS}.Ask(pod, "PING")).Error().To(MatchError(ContainSubstring("WRONGPASS")))
		}
	}
}

// expectRestricted has the API server judge the running pods, and sees that their servers can write their files.
func (s *subject) expectRestricted() {
	GinkgoHelper()
	kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=restricted", "--dry-run=server", "--warnings-as-errors")
	for _, pod := range s.pods() {
		Expect(s.kubectl("exec", pod.Name, "-c", "server", "--", "id", "-u")).To(Equal("999"))
		Eventually(s.client.Ask).WithArguments(pod, "SAVE").WithTimeout(time.Minute).Should(Equal("OK"))
		if s.Config["appendonly"] == "yes" {
			Expect(s.client.Ask(pod, "INFO", "persistence")).To(And(ContainSubstring("aof_enabled:1"), ContainSubstring("aof_last_write_status:ok")))
		}
	}
}

// expectNoFault looks at the events, which name each fault that the status has shown.
func (s *subject) expectNoFault() {
	GinkgoHelper()
	reasons := s.kubectl("get", "events", "--field-selector", "type=Warning,involvedObject.apiVersion=valkey.io/v1alpha2", "-o", "jsonpath={.items[*].reason}")
	for _, fault := range []string{"SettingsRefused", v1alpha2.ReasonSecretMissing, v1alpha2.ReasonOwnershipClash, v1alpha2.ReasonInvalidSpec, v1alpha2.ReasonCrashLoop, "StrayNodes", "DataLost"} {
		Expect(strings.Fields(reasons)).NotTo(ContainElement(fault))
	}
}

// expectTakenOver is the whole promise, for a subject that needs nothing from a person.
func (s *subject) expectTakenOver() {
	GinkgoHelper()
	s.awaitAdopted()
	s.expectNothingLost()
	s.expectOrderly()
	Expect(s.history.summary().Successors).To(HaveEach(1), "each pod is replaced once")
	if !s.Bare() {
		s.expectSamePasswords()
	}
	s.expectRestricted()
	s.expectNoFault()
}
