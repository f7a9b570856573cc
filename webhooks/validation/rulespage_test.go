package validation_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

var updatePage = flag.Bool("update", false, "rewrite docs/rules.md")

const (
	rulesPage = "../../docs/rules.md"
	pageStart = `<!-- Generated from webhooks/validation/testdata/rules.yaml: go test ./webhooks/validation -update -->
# Rules

Every rule of [admission](admission.md), with an example and the message that it draws. Each message ends with the fix. A rule's name is the reason in conditions and events, and the label of the refusals metric.

An example shows the fields that matter, on a v1alpha2 ValkeyCluster with 3 shards and 1 replica unless it says otherwise. Every rule holds for a Valkey, as for a cluster of one shard, unless it is about shards or older versions of the API; [admission](admission.md#a-valkey) lists the differences. The rules on pods, placement and config hold for a ValkeyNode too, whose scheduling fields stand directly under ` + "`spec`" + `.
`
)

// pageEntry is one rule of testdata/rules.yaml.
type pageEntry struct {
	Rule, About, Kind, Version, Name, Metadata, OldMetadata, Spec, Status string
	Old                                                                   *string
	Stored, Rival                                                         bool
	// ClusterOnly marks an example that means nothing, or something else, on a Valkey.
	ClusterOnly bool
}

func (e pageEntry) build(metadata, spec string) conversion.Object {
	if e.Kind == "" {
		spec = "shards: 3, replicas: 1, " + spec
	}
	return object(cmp.Or(e.Version, "v1alpha2"), cmp.Or(e.Kind, "ValkeyCluster"), "name: "+cmp.Or(e.Name, "c")+", "+metadata, spec)
}

func (e pageEntry) isUpdate() bool { return e.Old != nil || e.OldMetadata != "" }

// fault runs the example. One of a refusal must break no other rule, and one of a warning none.
func (e pageEntry) fault(warning bool) validation.Fault {
	sent := e.build(e.Metadata, e.Spec)
	var old conversion.Object
	if e.isUpdate() {
		old = e.build(e.OldMetadata, *cmp.Or(e.Old, new("")))
		old["status"] = node("v1alpha2", e.Status)["spec"]
	}
	verdict, err := validation.Review(validation.Write{Object: sent, Old: old, RivalExists: e.Rival})
	Expect(err).NotTo(HaveOccurred())
	faults := verdict.Refused
	if warning {
		Expect(faults).To(BeEmpty(), e.Rule)
		faults = verdict.Warnings
	} else {
		Expect(rulesOf(faults)).To(ConsistOf(e.Rule))
	}
	if e.Stored {
		faults, err = validation.Stored(&unstructured.Unstructured{Object: sent}, false)
		Expect(err).NotTo(HaveOccurred())
	}
	Expect(rulesOf(faults)).To(ContainElement(e.Rule))
	return faults[slices.Index(rulesOf(faults), e.Rule)]
}

func (e pageEntry) markdown(warning bool) string {
	if e.Rival { // no field is at fault, so there is none to show
		return fmt.Sprintf("\n### %s\n\n%s\n\n> `%s`\n", e.Rule, e.About, e.fault(warning))
	}
	var lines []string
	add := func(shown bool, format, text string) {
		if shown {
			lines = append(lines, fmt.Sprintf(format, text))
		}
	}
	add(e.Version != "", "apiVersion: valkey.io/%s", e.Version)
	add(e.Kind != "", "kind: %s", e.Kind)
	add(e.Name != "", "metadata: {name: %s}", e.Name)
	add(e.OldMetadata != "", "# stored: {%s}", e.OldMetadata)
	add(e.Metadata != "", "metadata: {%s}", e.Metadata)
	add(e.Old != nil, "# stored: {%s}", *cmp.Or(e.Old, new("")))
	add(e.Status != "", "# stored status: {%s}", e.Status)
	add(e.Spec != "" || e.Old != nil, "spec: {%s}", e.Spec)
	return fmt.Sprintf("\n### %s\n\n%s\n\n```yaml\n%s\n```\n> `%s`\n", e.Rule, e.About, strings.Join(lines, "\n"), e.fault(warning))
}

var _ = Describe("docs/rules.md", func() {
	var sections []struct {
		Title string
		Rules []pageEntry
	}
	BeforeEach(func() {
		data, err := os.ReadFile("testdata/rules.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.UnmarshalStrict(data, &sections)).To(Succeed())
	})

	It("has examples that draw the same rule on a Valkey, in words that suit it", func() {
		tried := 0
		for _, section := range sections {
			for _, entry := range section.Rules {
				if entry.Kind != "" || entry.Version != "" || entry.ClusterOnly {
					continue
				}
				entry.Kind, entry.Spec = "Valkey", "replicas: 1, "+entry.Spec
				if entry.Old != nil {
					entry.Old = new("replicas: 1, " + *entry.Old)
				}
				// These name an API field, a default domain or the other kind.
				names := strings.NewReplacer("spread.shard", "", "cluster.local", "", "ValkeyCluster", "", "keep Cluster", "")
				Expect(names.Replace(entry.fault(section.Title == "Warnings").Detail)).NotTo(MatchRegexp("(?i)shard|slot|cluster"), entry.Rule)
				tried++
			}
		}
		Expect(tried).To(BeNumerically(">", 45))
	})

	It("shows every rule once, with the message that its example draws", func() {
		index, body := "\n| Topic | Rules |\n|---|---|\n", ""
		var shown []validation.Rule
		for _, section := range sections {
			body += "\n## " + section.Title + "\n"
			var links []string
			for _, entry := range section.Rules {
				warning := section.Title == "Warnings"
				shown = append(shown, validation.Rule{Name: entry.Rule, Warning: warning})
				links = append(links, fmt.Sprintf("[%s](#%s)", entry.Rule, strings.ToLower(entry.Rule)))
				body += entry.markdown(warning)
			}
			index += fmt.Sprintf("| %s | %s |\n", section.Title, strings.Join(links, ", "))
		}
		Expect(shown).To(ConsistOf(validation.Rules()), "each rule needs one example in testdata/rules.yaml")

		page := pageStart + index + body
		if *updatePage {
			Expect(os.WriteFile(rulesPage, []byte(page), 0o644)).To(Succeed())
		}
		written, err := os.ReadFile(rulesPage)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(written)).To(Equal(page), "run: go test ./webhooks/validation -update")
	})
})
