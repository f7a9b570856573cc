package command

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func cluster(version, metadata, spec string) string {
	return fmt.Sprintf("apiVersion: valkey.io/%s\nkind: ValkeyCluster\nmetadata: {%s}\nspec: %s\n", version, metadata, spec)
}

func validateJSON(stdin string, args ...string) (int, report) {
	GinkgoHelper()
	result := invoke(stdin, append([]string{"validate", "-f", "-", "-o", "json"}, args...)...)
	var parsed report
	Expect(json.Unmarshal([]byte(result.Stdout), &parsed)).To(Succeed(), result.Stderr)
	return result.Code, parsed
}

var _ = Describe("validate", func() {
	It("reports every fault at once, each on its line, and nothing else", func() {
		text := read("testdata/faulty.yaml")
		code, result := validateJSON(text)
		Expect(code).To(Equal(1))
		found := map[int]string{}
		for _, finding := range result.Objects[0].Findings {
			Expect(found).NotTo(HaveKey(finding.Line), finding.Message)
			found[finding.Line] = fmt.Sprintf("%s %s: %s", finding.Rule, finding.Field, finding.Message)
		}
		for i, written := range strings.Split(text, "\n") {
			if _, want, marked := strings.Cut(written, " # "); marked {
				Expect(found[i+1]).To(MatchRegexp("^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*")))
				delete(found, i+1)
			}
		}
		Expect(found).To(BeEmpty())
	})

	It("accepts every sample", func() {
		code, result := validateJSON("", "-R", "-f", "../../../../config/samples")
		Expect(code).To(Equal(0), "%+v", result)
		samples, err := filepath.Glob("../../../../config/samples/*.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(samples).NotTo(BeEmpty())
		for _, sample := range samples {
			if filepath.Base(sample) != "kustomization.yaml" {
				Expect(result.Objects).To(ContainElement(HaveField("File", sample)))
			}
		}
	})

	It("keeps the names in its JSON", func() {
		Expect(invoke(cluster("v1alpha2", "name: c, namespace: a", "{shards: 3, replicas: 1, imgae: a}"), "validate", "-f", "-", "-o", "json").Stdout).To(MatchJSON(`{
			"verdict": "refused", "unreadable": [], "notes": [], "summary": {"accepted": 0, "refused": 1, "warnings": 0, "passedOver": 0},
			"objects": [{"file": "<stdin>", "line": 1, "column": 1, "apiVersion": "valkey.io/v1alpha2", "kind": "ValkeyCluster",
				"namespace": "a", "name": "c", "verdict": "refused", "findings": [{"severity": "error", "rule": "UnknownField",
				"file": "<stdin>", "line": 4, "column": 32, "field": "spec.imgae", "message": "unknown field; did you mean image?"}]}]}`))
	})

	It("points at the older spelling of a field that a rule names by today's", func() {
		_, result := validateJSON(cluster("v1alpha1", "name: c", "\n  shards: 3\n  tls:\n    certificate: {}"))
		Expect(result.Objects[0].Findings).To(ContainElement(And(HaveField("Rule", "CertificateMissing"), HaveField("Line", 7))))
	})

	It("finds each fault inside acl.users on its line", func() {
		_, result := validateJSON(cluster("v1alpha1", "name: c", `
  shards: 3
  acl:
    users:
    - a
    - name: _b
      state: "off"
      password:
        tpye: Any
        secret:
          name: Not_A_Name`))
		at := func(line int, field, says string) OmegaMatcher {
			return And(HaveField("Line", line), HaveField("Field", "spec.acl.users"+field), HaveField("Message", ContainSubstring(says)))
		}
		Expect(result.Objects[0].Findings).To(ContainElements(at(8, "[0]", "must be a mapping"), at(9, "[1].name", "_b"), at(10, "[1].state", "Disabled"),
			at(12, "[1].password.tpye", "did you mean type?"), at(14, "[1].password.secret.name", "Not_A_Name")))
	})

	It("keeps the warnings that a schema error does not cause", func() {
		_, result := validateJSON(cluster("v1alpha1", "name: c", `{shards: 3, replicas: "1", podDisruptionBudget: Managed}`))
		Expect(result.Objects[0].Findings).To(HaveExactElements(HaveField("Rule", "Schema"), HaveField("Rule", "DeprecatedSpelling")))
	})

	It("shows the invisible character in a field's name", func() {
		Expect(invoke(cluster("v1alpha2", "name: c", "\n\u00a0 shards: 3"), "validate", "-f", "-").Stdout).To(ContainSubstring(`"\u00a0 shards"`))
	})

	It("fails on a warning only when asked to", func() {
		text := cluster("v1alpha1", "name: c", "{shards: 3, replicas: 1, podDisruptionBudget: Managed}")
		Expect(invoke(text, "validate", "-f", "-")).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("<stdin>:4: warning: spec.podDisruptionBudget"))))
		Expect(invoke(text, "validate", "-f", "-", "--warnings-as-errors")).To(HaveField("Code", 1))
	})

	It("judges what it can read beside what it cannot", func() {
		code, result := validateJSON("a: [\n---\n" + cluster("v1alpha2", "name: c", "{}"))
		Expect(code).To(Equal(2))
		Expect(result).To(And(HaveField("Verdict", verdictUnreadable), HaveField("Unreadable", HaveLen(1)), HaveField("Summary.Refused", 1)))
	})

	It("says what it did not look at", func() {
		directory := directoryWith(map[string]string{
			"a.yaml": "# Source: chart/a.yaml\napiVersion: valkey.oi/v1alpha2\nkind: ValkeyCluster\n", "sub/b.yaml": cluster("v1alpha2", "name: c", "{}"),
		})
		Expect(invoke("", "validate", "-f", directory)).To(And(HaveField("Code", 0), HaveField("Stdout", And(
			ContainSubstring("sub: note: sub-directory not read; -R"), ContainSubstring("a.yaml:2: note: ValkeyCluster passed over"),
			HaveSuffix("no Valkey objects found; passed over 1 other object\n")))))
		Expect(invoke("", "validate", "-R", "-f", directory)).To(HaveField("Code", 1))
	})

	Describe("--old", func() {
		sized := func(version, metadata, size string) string {
			return cluster(version, metadata, "{shards: 3, replicas: 1, persistence: {size: "+size+"}}") + "---\n"
		}
		DescribeTable("matches by kind, namespace and name", func(old, metadata string, code int, says string, flags ...string) {
			path := filepath.Join(directoryWith(map[string]string{"old.yaml": old}), "old.yaml")
			Expect(invoke(sized("v1alpha2", metadata, "1Gi"), append([]string{"validate", "-f", "-", "--old", path}, flags...)...)).To(And(
				HaveField("Code", code), HaveField("Stdout", ContainSubstring(says))))
		},
			Entry("across versions", sized("v1alpha1", "name: c", "2Gi"), "name: c", 0, "[VolumesReplaced]"),
			Entry("an export", sized("v1alpha2", "name: c, namespace: a, uid: u, resourceVersion: '7', generation: 4", "1Gi"), "name: c", 0, "accepted as an update"),
			Entry("another name", sized("v1alpha2", "name: d", "2Gi"), "name: c", 0, "accepted\n"),
			Entry("another namespace", sized("v1alpha2", "name: c, namespace: a", "2Gi"), "name: c, namespace: b", 0, "accepted\n"),
			Entry("another kind", strings.Replace(sized("v1alpha2", "name: c", "2Gi"), "Cluster", "Node", 1), "name: c", 0, "accepted\n"),
			Entry("nothing stored", "", "name: c", 0, "accepted\n"),
			Entry("two that could be meant", sized("v1alpha2", "name: c, namespace: a", "2Gi")+sized("v1alpha2", "name: c, namespace: b", "1Gi"), "name: c", 2, "choose a namespace"),
			Entry("one of them chosen", sized("v1alpha2", "name: c, namespace: a", "2Gi")+sized("v1alpha2", "name: c, namespace: b", "1Gi"), "name: c", 0, "old.yaml:1", "-n", "a"),
		)

		It("ratchets the schema and the rules", func() {
			faulty := func(shards, grace int) string {
				return cluster("v1alpha2", "name: c", fmt.Sprintf("{shards: %d, replicas: -1, terminationGracePeriodSeconds: %d}", shards, grace))
			}
			old := directoryWith(map[string]string{"old.yaml": faulty(3, 10)})
			Expect(invoke(faulty(4, 10), "validate", "-f", "-")).To(HaveField("Stdout", ContainSubstring("error: spec.replicas")))
			Expect(invoke(faulty(4, 10), "validate", "-f", "-", "--old", old)).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("already stored"))))
			Expect(invoke(faulty(3, 9), "validate", "-f", "-", "--old", old)).To(HaveField("Code", 1))
		})
	})
})
