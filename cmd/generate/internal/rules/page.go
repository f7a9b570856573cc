// Package rules writes the page of admission rules. It runs an example of each, so the messages on the page are real.
package rules

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

const introduction = `<!-- Generated from cmd/generate/internal/rules/examples.yaml by make generate. -->
# Rules

Every rule of [admission](admission.md), with an example and the message that it draws. Each message ends with the fix. A rule's name is the reason in conditions and events, and the label of the refusals metric.

An example shows the fields that matter, on a v1alpha2 ValkeyCluster with 3 shards and 1 replica unless it says otherwise. Every rule holds for a Valkey, as for a cluster of one shard, unless it is about shards or older versions of the API; [admission](admission.md#a-valkey) lists the differences. The rules on pods, placement and config hold for a ValkeyNode too, whose scheduling fields stand directly under ` + "`spec`" + `.
`

//go:embed examples.yaml
var examples []byte

type section struct {
	Title string
	Rules []example
}

// example is one write that a rule has something to say about. examples.yaml explains the fields.
type example struct {
	Rule, About, Kind, Version, Name, Metadata, OldMetadata, Spec, Status string
	Old                                                                   *string
	Stored, NameTaken, ClusterOnly                                        bool
}

// Page shows each example with the message that it draws.
func Page() (string, error) {
	var sections []section
	if err := yaml.UnmarshalStrict(examples, &sections); err != nil {
		return "", fmt.Errorf("examples.yaml: %w", err)
	}
	index, body := "\n| Topic | Rules |\n|---|---|\n", ""
	for _, section := range sections {
		body += "\n## " + section.Title + "\n"
		var links []string
		for _, e := range section.Rules {
			fault, err := e.run()
			if err != nil {
				return "", fmt.Errorf("the example of %s: %w", e.Rule, err)
			}
			links = append(links, fmt.Sprintf("[%s](#%s)", e.Rule, strings.ToLower(e.Rule)))
			body += fmt.Sprintf("\n### %s\n\n%s\n\n%s> `%s`\n", e.Rule, e.About, e.codeBlock(), fault)
		}
		index += fmt.Sprintf("| %s | %s |\n", section.Title, strings.Join(links, ", "))
	}
	return introduction + index + body, nil
}

// run returns the fault that the example's rule finds. No other fault may refuse the write.
func (e example) run() (fault validation.Fault, err error) {
	write := validation.Write{OtherKindExists: e.NameTaken}
	if write.Object, err = e.object(e.Metadata, e.Spec, ""); err == nil && (e.Old != nil || e.OldMetadata != "") {
		write.Old, err = e.object(e.OldMetadata, ptr.Deref(e.Old, ""), e.Status)
	}
	if err != nil {
		return fault, err
	}
	verdict, err := validation.Review(write)
	faults := append(verdict.Refused, verdict.Warnings...)
	if e.Stored && err == nil {
		faults, err = validation.Stored(&unstructured.Unstructured{Object: write.Object}, false)
	}
	i := slices.IndexFunc(faults, func(f validation.Fault) bool { return f.Rule == e.Rule })
	if i < 0 || len(verdict.Refused) > 1 || len(verdict.Refused) == 1 && verdict.Refused[0].Rule != e.Rule {
		return fault, cmp.Or(err, fmt.Errorf("it must draw that rule and be refused for nothing else, but draws %v", faults))
	}
	return faults[i], nil
}

func (e example) object(metadata, spec, status string) (conversion.Object, error) {
	if e.Kind == "" {
		spec = "shards: 3, replicas: 1, " + spec
	}
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: valkey.io/%s, kind: %s, metadata: {name: %s, %s}, spec: {%s}, status: {%s}}",
		cmp.Or(e.Version, "v1alpha2"), cmp.Or(e.Kind, "ValkeyCluster"), cmp.Or(e.Name, "c"), metadata, spec, status))
	if err != nil {
		return nil, err
	}
	return conversion.Decode(data)
}

// codeBlock shows the fields that the example sets. Where another object is the cause, there are none.
func (e example) codeBlock() string {
	if e.NameTaken {
		return ""
	}
	block := "```yaml\n"
	add := func(shown bool, format, text string) {
		if shown {
			block += fmt.Sprintf(format, text) + "\n"
		}
	}
	add(e.Version != "", "apiVersion: valkey.io/%s", e.Version)
	add(e.Kind != "", "kind: %s", e.Kind)
	add(e.Name != "", "metadata: {name: %s}", e.Name)
	add(e.OldMetadata != "", "# stored: {%s}", e.OldMetadata)
	add(e.Metadata != "", "metadata: {%s}", e.Metadata)
	add(e.Old != nil, "# stored: {%s}", ptr.Deref(e.Old, ""))
	add(e.Status != "", "# stored status: {%s}", e.Status)
	add(e.Spec != "" || e.Old != nil, "spec: {%s}", e.Spec)
	return block + "```\n"
}
