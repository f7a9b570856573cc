package monitoring_test

import (
	"os"
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestMonitoring(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Alert rules")
}

func read(path string) []byte {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return data
}

func alertNames() []string {
	GinkgoHelper()
	var file struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	Expect(yaml.Unmarshal(read("alerts.yaml"), &file)).To(Succeed())
	var names []string
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			names = append(names, rule.Alert)
		}
	}
	Expect(names).NotTo(BeEmpty())
	return names
}

var _ = Describe("the alerts", func() {
	DescribeTable("pass promtool", func(ctx SpecContext, verb, file string) {
		read(file) // so that go test's cache notices a change
		output, err := exec.CommandContext(ctx, "promtool", verb, "rules", file).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "make test puts promtool on PATH\n%s", output)
	},
		Entry(nil, "check", "alerts.yaml"),
		Entry(nil, "test", "alerts_test.yaml"),
	)

	It("each have a test in which they fire, and one in which they do not", func() {
		var file struct {
			Tests []struct {
				Checks []struct {
					Alertname string
					Expected  []any `json:"exp_alerts"`
				} `json:"alert_rule_test"`
			}
		}
		Expect(yaml.Unmarshal(read("alerts_test.yaml"), &file)).To(Succeed())
		seen := map[bool][]string{}
		for _, test := range file.Tests {
			for _, check := range test.Checks {
				fires := len(check.Expected) > 0
				seen[fires] = append(seen[fires], check.Alertname)
			}
		}
		Expect(seen[true]).To(ContainElements(alertNames()))
		Expect(seen[false]).To(ContainElements(alertNames()))
	})

	It("are all in docs/reference/metrics.md", func() {
		page := string(read("../../docs/reference/metrics.md"))
		for _, name := range alertNames() {
			Expect(page).To(ContainSubstring("| `" + name + "` |"))
		}
	})
})
