// Package admission builds objects and runs the admission rules on them, for the tests of webhooks/validation.
package admission

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// Object builds an object from the insides of two YAML flow mappings.
func Object(version, kind, metadata, spec string) conversion.Object {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: valkey.io/%s, kind: %s, metadata: {%s}, spec: {%s}}", version, kind, metadata, spec))
	Expect(err).NotTo(HaveOccurred())
	decoded, err := conversion.Decode(data)
	Expect(err).NotTo(HaveOccurred())
	return decoded
}

// Cluster builds a ValkeyCluster of one shard.
func Cluster(version, spec string) conversion.Object {
	return Object(version, "ValkeyCluster", "", "shards: 1, "+spec)
}

// Node builds a ValkeyNode.
func Node(version, spec string) conversion.Object { return Object(version, "ValkeyNode", "", spec) }

// Valkey takes a version only to fit where Cluster and Node do: a Valkey has one.
func Valkey(_, spec string) conversion.Object { return Object("v1alpha2", "Valkey", "name: v", spec) }

// RulesOf lists the rule of each fault.
func RulesOf(faults []validation.Fault) []string {
	names := []string{}
	for _, fault := range faults {
		names = append(names, fault.Rule)
	}
	return names
}

// Review judges a write. On create, old is nil.
func Review(old, sent conversion.Object) validation.Verdict {
	GinkgoHelper()
	verdict, err := validation.Review(validation.Write{Object: sent, Old: old})
	Expect(err).NotTo(HaveOccurred())
	return verdict
}

// Create stands for the old side of a row that is no update.
const Create = "create"

// ExpectRefused checks which rules refuse a write and, for all rules alike, that the object passes once stored.
func ExpectRefused(build func(string) conversion.Object, old, sent string, rules []string) {
	GinkgoHelper()
	var stored conversion.Object
	if old != Create {
		stored = build(old)
	}
	Expect(RulesOf(Review(stored, build(sent)).Refused)).To(ConsistOf(rules))
	Expect(Review(build(sent), build(sent)).Refused).To(BeEmpty())
}

// DescribeRow names a row that ExpectRefused checks.
func DescribeRow(old, sent string, rules ...string) string {
	return fmt.Sprintf("%s => %s: %v", old, sent, rules)
}

// SaidUnder is one line for each refusal and warning at or below a path: "refuses RULE: MESSAGE" or "warns RULE: MESSAGE".
func SaidUnder(path string, verdict validation.Verdict) []string {
	var lines []string
	for verb, faults := range map[string][]validation.Fault{"refuses": verdict.Refused, "warns": verdict.Warnings} {
		for _, fault := range faults {
			if strings.HasPrefix(fault.Path, path) {
				lines = append(lines, fmt.Sprintf("%s %s: %s", verb, fault.Rule, fault))
			}
		}
	}
	return lines
}

// ExpectSaid wants nothing said where pattern is empty, and otherwise one line that matches it.
func ExpectSaid(lines []string, pattern string) {
	GinkgoHelper()
	if pattern == "" {
		Expect(lines).To(BeEmpty())
	} else {
		Expect(lines).To(HaveExactElements(MatchRegexp("^" + pattern)))
	}
}

// DescribeSaid names a row that ExpectSaid checks.
func DescribeSaid(spec, pattern string) string { return spec + " => " + pattern }

// PlacesOf lists faults as "Rule path".
func PlacesOf(faults []validation.Fault) []string {
	places := []string{}
	for _, fault := range faults {
		places = append(places, fault.Rule+" "+fault.Path)
	}
	return places
}

// Repeated formats each index below count, with a comma after each.
func Repeated(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+", ", i)
	}
	return text.String()
}

// Builders are every kind in every version. The first three have users.
// Builders build each kind in each version.
var Builders = []func(spec string) conversion.Object{
	func(spec string) conversion.Object { return Cluster("v1alpha1", spec) },
	func(spec string) conversion.Object { return Cluster("v1alpha2", spec) },
	func(spec string) conversion.Object { return Valkey("", spec) },
	func(spec string) conversion.Object { return Node("v1alpha1", spec) },
	func(spec string) conversion.Object { return Node("v1alpha2", spec) },
}

// ExpectLimit checks the edge, and that an object past it can shrink or change otherwise, but not grow.
func ExpectLimit(kinds []func(string) conversion.Object, most int, place string, spec func(int) string) {
	GinkgoHelper()
	for _, build := range kinds {
		past, further := build(spec(most+1)), build(spec(most+2))
		Expect(Review(nil, build(spec(most))).Refused).To(BeEmpty())
		Expect(PlacesOf(Review(nil, past).Refused)).To(ConsistOf(place))
		Expect(Review(further, past).Refused).To(BeEmpty())
		Expect(Review(past, build(spec(most+1)+", image: example.com/mirror/valkey:9.1.0")).Refused).To(BeEmpty())
		Expect(PlacesOf(Review(past, further).Refused)).To(ConsistOf(place))
	}
}

// Letters is a text of n bytes.
func Letters(n int) string { return strings.Repeat("x", n) }
