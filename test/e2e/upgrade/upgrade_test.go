//go:build e2e

package upgrade_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const openMark = v1alpha2.AnnotationOpenDefaultUser

func (s *subject) roll() { s.annotate(v1alpha2.AnnotationRestart + "=now") }

func (s *subject) deletePods() {
	kubectl("delete", "pods", "--selector", render.SetLabel(s.empty())+"="+s.name, "--wait=false")
}

var _ = Describe("An upgrade from the earlier commit", Ordered, func() {
	// A roll and a restart of all pods each meet the earlier operator's pods and files in one pair of subjects.
	rolledFirst := []*subject{{name: "cluster", shards: 2, replicas: 1}, {name: "valkey", replicas: 1}}
	deletedFirst := []*subject{{name: "sole-cluster", shards: 1}, {name: "sole-valkey"}}
	subjects := slices.Concat(rolledFirst, deletedFirst)

	containers := func() (all []string) {
		for _, s := range subjects {
			all = append(all, s.containers()...)
		}
		return all
	}
	awaitReady := func() {
		GinkgoHelper()
		for _, s := range subjects {
			Eventually(s.verifyReady).Should(Succeed())
		}
	}
	replacePods := func(rolled, deleted []*subject) {
		GinkgoHelper()
		before := containers()
		for _, s := range subjects {
			s.write(0, 0)
		}
		for _, s := range rolled {
			s.roll()
		}
		for _, s := range deleted {
			s.deletePods()
		}
		Eventually(containers).ShouldNot(ContainElement(BeElementOf(before)))
		awaitReady()
		for _, s := range subjects {
			s.settle()
		}
	}

	BeforeAll(func() {
		for _, s := range subjects {
			s.create()
		}
		awaitReady()
	})

	AfterEach(func() {
		for _, s := range subjects {
			for _, book := range s.books {
				book.Stop()
			}
		}
		if CurrentSpecReport().Failed() {
			out, _ := testbed.Command("", "make", "-C", "..", "diagnostics", "CLUSTER_NS="+namespace)
			GinkgoWriter.Println(out)
		}
	})

	It("restarts no pod and cuts off no client", func() {
		var pings []func() (string, error)
		for _, s := range subjects {
			Expect(s.get().GetAnnotations()).NotTo(HaveKey(openMark))
			s.writePatiently()
			for _, pod := range s.pods() {
				pings = append(pings, hold(pod))
			}
		}
		before := containers()
		installOperator("../../..")
		for _, s := range subjects {
			Eventually(func() map[string]string { return s.get().GetAnnotations() }).Should(HaveKeyWithValue(openMark, "true"), s.name)
			// This default goes over the wire, so it shows that the new operator has reached the server.
			for _, pod := range s.pods() {
				Eventually(testbed.Login{}.Ask).WithArguments(pod, "CONFIG", "GET", "appendonly").Should(Equal("map[appendonly:yes]"), pod.Name)
			}
		}
		awaitReady()
		Consistently(containers, 5*time.Second).Should(Equal(before))
		for _, ping := range pings {
			Expect(ping()).To(Equal("+PONG\r\n"))
		}
		for _, s := range subjects {
			s.expectNoWriteFailed()
		}
	})

	It("keeps the data when the earlier pods go, by a roll or all at once", func() { replacePods(rolledFirst, deletedFirst) })

	It("keeps the data when their successors go in the other way", func() { replacePods(deletedFirst, rolledFirst) })

	It("closes an object whose mark is removed, and refuses no client that has the password", func() {
		before := containers()
		for _, s := range subjects {
			s.writePatiently()
			login := must(testbed.Connection(ctx, api, namespace, s.name))
			for _, book := range s.books {
				book.SetCredentials(login.Username, login.Password)
			}
			// By then each writer has logged in anew, as an application would have before its server is closed.
			running := s.books[len(s.books)-1]
			Eventually(running.Acknowledged).Should(BeNumerically(">", running.Acknowledged()+20))
			s.annotate(openMark + "-")
		}
		for _, s := range subjects {
			for _, pod := range s.pods() {
				Eventually(func() error {
					_, err := testbed.Login{}.Ask(pod, "DBSIZE")
					return err
				}).Should(MatchError(ContainSubstring("NOAUTH")), pod.Name)
			}
			s.expectNoWriteFailed()
			Expect(s.get().GetAnnotations()).NotTo(HaveKey(openMark))
		}
		Expect(containers()).To(Equal(before))
		kubectl("delete", "namespace", namespace, "--wait=false")
	})
})
