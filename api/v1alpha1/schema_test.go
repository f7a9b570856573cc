package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/conversion"
)

func TestV1alpha1(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "v1alpha1")
}

// field is one path of a shipped schema.
type field struct {
	apiextensionsv1.JSONSchemaProps
	required bool
}

func fieldsOf(kind, version string) map[string]field {
	GinkgoHelper()
	data, err := os.ReadFile("../../config/crd/bases/valkey.io_" + strings.ToLower(kind) + "s.yaml")
	Expect(err).NotTo(HaveOccurred())
	var crd apiextensionsv1.CustomResourceDefinition
	Expect(yaml.Unmarshal(data, &crd)).To(Succeed())
	fields := map[string]field{}
	var walk func(string, apiextensionsv1.JSONSchemaProps, bool)
	walk = func(path string, schema apiextensionsv1.JSONSchemaProps, required bool) {
		fields[strings.TrimPrefix(path, ".")] = field{schema, required}
		for name, property := range schema.Properties {
			walk(path+"."+name, property, slices.Contains(schema.Required, name))
		}
		if schema.Items != nil {
			walk(path+"[]", *schema.Items.Schema, false)
		}
		if schema.AdditionalProperties != nil {
			walk(path+"{}", *schema.AdditionalProperties.Schema, false)
		}
	}
	for _, v := range crd.Spec.Versions {
		if v.Name == version {
			walk("", *v.Schema.OpenAPIV3Schema, false)
		}
	}
	Expect(fields).To(HaveKey("spec"))
	return fields
}

// limits lists a field's limits as the table of upstream's fields writes them.
func (f field) limits() []string {
	limits := []string{}
	add := func(name string, set bool, value func() any) {
		if set {
			limits = append(limits, fmt.Sprintf("%s=%v", name, value()))
		}
	}
	if f.required {
		limits = append(limits, "required")
	}
	for name, value := range map[string]*int64{"minLength": f.MinLength, "maxLength": f.MaxLength, "minItems": f.MinItems, "maxItems": f.MaxItems} {
		add(name, value != nil, func() any { return *value })
	}
	var enum []string
	for _, value := range f.Enum {
		enum = append(enum, strings.Trim(string(value.Raw), `"`))
	}
	add("enum", enum != nil, func() any { return strings.Join(enum, "|") })
	add("minimum", f.Minimum != nil, func() any { return *f.Minimum })
	add("maximum", f.Maximum != nil, func() any { return *f.Maximum })
	add("pattern", f.Pattern != "", func() any { return f.Pattern })
	add("list-type", f.XListType != nil, func() any { return *f.XListType })
	add("list-map-keys", f.XListMapKeys != nil, func() any { return strings.Join(f.XListMapKeys, ",") })
	add("map-type", f.XMapType != nil, func() any { return *f.XMapType })
	if f.Items != nil {
		for _, limit := range (field{JSONSchemaProps: *f.Items.Schema}).limits() {
			limits = append(limits, "item."+limit)
		}
	}
	return limits
}

func (f field) typeName() string {
	switch {
	case f.XIntOrString:
		return "int-or-string"
	case f.Items != nil:
		return "[]" + field{JSONSchemaProps: *f.Items.Schema}.typeName()
	case f.AdditionalProperties != nil:
		return "map[string]" + field{JSONSchemaProps: *f.AdditionalProperties.Schema}.typeName()
	case f.Type == "integer":
		return "integer(" + f.Format + ")"
	case f.Type == "":
		return "any"
	}
	return f.Type
}

func (f field) defaultValue() string {
	if f.Default == nil {
		return ""
	}
	return string(f.Default.Raw)
}

// upstreamField is a row of testdata/upstream-fields.tsv. Each cell has one value for each time it changed.
type upstreamField struct {
	kind, path              string
	types, defaults, limits []string
	inMain                  bool
}

func upstreamFields() []upstreamField {
	data, err := os.ReadFile("testdata/upstream-fields.tsv")
	Expect(err).NotTo(HaveOccurred())
	releases, coreType := regexp.MustCompile(`(^none)? \[(v0|main)[^\]]*\]$`), regexp.MustCompile(`(core|meta)\.\w+`)
	history := func(cell string) (values []string) {
		for value := range strings.SplitSeq(cell, " -> ") {
			values = append(values, releases.ReplaceAllString(value, ""))
		}
		return values
	}
	var rows []upstreamField
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		cells := strings.Split(line, "\t")
		rows = append(rows, upstreamField{
			kind: cells[0], path: cells[1], types: history(coreType.ReplaceAllString(cells[2], "object")),
			defaults: history(cells[3]), limits: history(cells[4]), inMain: strings.HasSuffix(cells[5], "main"),
		})
	}
	return rows
}

// departures are the only ways in which a row may differ, apart from CEL rules, which are the webhook's.
func (u upstreamField) departures(version, typeName string, limits []string) (string, []string) {
	without := func(limit string) { limits = slices.DeleteFunc(limits, func(l string) bool { return l == limit }) }
	without("CEL")
	without("")
	legacy := version == "v1alpha1"
	switch {
	case u.path == "spec.config": // numbers and booleans are welcome
		return "map[string]any", limits
	case u.path == "spec.podDisruptionBudget" && legacy: // string or object
		return "any", []string{"pattern=^(Managed|Disabled)$"}
	case u.path == "spec.networking.tls.certificates.server.secretName", // issuerRef is the other choice
		legacy && (strings.HasSuffix(u.path, ".certificate") || strings.HasSuffix(u.path, ".certificates")): // each is the other's
		without("required")
	}
	return typeName, limits
}

// defaultValue is upstream's. That of the status has one field more, by which kstatus tells an object that nobody has seen.
func (u upstreamField) defaultValue() string {
	value := u.defaults[len(u.defaults)-1]
	switch {
	case u.path != "status":
		return value
	case value == "":
		return `{"observedGeneration":-1}`
	}
	return `{"observedGeneration":-1,` + strings.TrimPrefix(value, "{")
}

var _ = DescribeTableSubtree("the schema of", func(kind string) {
	DescribeTable("has each upstream field with its type, default and limits", func(version string) {
		fields, checked := fieldsOf(kind, version), 0
		for _, row := range upstreamFields() {
			if row.kind != kind || version == "v1alpha2" && !row.inMain {
				continue
			}
			limits := strings.Split(row.limits[len(row.limits)-1], "; ")
			if version == "v1alpha1" { // only what every release had
				limits = slices.DeleteFunc(limits, func(l string) bool { return !slices.Contains(strings.Split(row.limits[0], "; "), l) })
			}
			typeName, limits := row.departures(version, row.types[len(row.types)-1], limits)
			found, exists := fields[row.path]
			Expect(exists).To(BeTrue(), row.path)
			Expect(found.typeName()).To(Equal(typeName), row.path)
			Expect(found.defaultValue()).To(Equal(row.defaultValue()), row.path)
			Expect(found.limits()).To(ConsistOf(limits), row.path)
			checked++
		}
		Expect(checked).To(BeNumerically(">", 30))
	}, Entry("v1alpha1", "v1alpha1"), Entry("v1alpha2", "v1alpha2"))

	It("has every path of v1alpha2 in v1alpha1, so that a write through it erases nothing", func() {
		legacy := fieldsOf(kind, "v1alpha1")
		for path, current := range fieldsOf(kind, "v1alpha2") {
			old, exists := legacy[path]
			Expect(exists).To(BeTrue(), "add %s to v1alpha1", path)
			if slices.ContainsFunc(conversion.Spellings(kind), func(s conversion.Spelling) bool { return s.Legacy == path }) {
				continue
			}
			Expect(old.typeName()).To(Equal(current.typeName()), path)
			Expect(old.defaultValue()).To(Equal(current.defaultValue()), path)
			old.required = old.required || current.required // v1alpha1 may require less, never more
			Expect(old.limits()).To(ConsistOf(current.limits()), path)
		}
	})

	It("has no path in v1alpha1 that conversion would lose", func() {
		current := fieldsOf(kind, "v1alpha2")
		for path := range fieldsOf(kind, "v1alpha1") {
			_, kept := current[path]
			moved := slices.ContainsFunc(conversion.Spellings(kind), func(s conversion.Spelling) bool {
				return strings.HasPrefix(path, s.Legacy) || strings.HasPrefix(s.Legacy, path+".")
			})
			Expect(kept || moved || path == "spec.serverConfigHash").To(BeTrue(), path)
		}
	})

	It("has an untyped tombstone for each moved path", func() {
		current := fieldsOf(kind, "v1alpha2")
		for _, spelling := range conversion.Spellings(kind) {
			if spelling.Moved() && !spelling.Recent {
				Expect(current[spelling.Legacy].Type).To(BeEmpty())
				Expect(current[spelling.Legacy].XPreserveUnknownFields).To(HaveValue(BeTrue()), spelling.Legacy)
			}
		}
	})

	DescribeTable("keeps unknown fields in every object of the spec, for the webhook to refuse", func(version string) {
		for path, f := range fieldsOf(kind, version) {
			if strings.HasPrefix(path, "spec") && f.Type == "object" && f.AdditionalProperties == nil {
				Expect(f.XPreserveUnknownFields).To(HaveValue(BeTrue()), path)
			}
		}
	}, Entry("v1alpha1", "v1alpha1"), Entry("v1alpha2", "v1alpha2"))

	It("describes our own fields in v1alpha2, and nothing else", func() {
		current := fieldsOf(kind, "v1alpha2")
		for _, row := range upstreamFields() {
			if row.kind == kind && row.inMain {
				Expect(current[row.path].Description).NotTo(BeEmpty(), row.path)
			}
		}
		Expect(current["spec.containers[].image"]).To(And(HaveField("Type", "string"), HaveField("Description", "")))
		Expect(fieldsOf(kind, "v1alpha1")).To(HaveEach(HaveField("Description", "")))
	})

	It("fits in the annotation of client-side apply", func() {
		data, err := os.ReadFile("../../config/crd/bases/valkey.io_" + strings.ToLower(kind) + "s.yaml")
		Expect(err).NotTo(HaveOccurred())
		compact, err := yaml.YAMLToJSON(data)
		Expect(err).NotTo(HaveOccurred())
		// The annotation holds compact JSON, so the indentation of the YAML file takes no room in it.
		Expect(len(compact)).To(BeNumerically("<", 240_000))
	})
}, Entry("ValkeyCluster", "ValkeyCluster"), Entry("ValkeyNode", "ValkeyNode"))

var _ = DescribeTable("the budget keeps its form", func(text string) {
	var budget v1alpha1.PodDisruptionBudget
	Expect(json.Unmarshal([]byte(text), &budget)).To(Succeed())
	Expect(json.Marshal(budget)).To(MatchJSON(text))
}, Entry("string", `"Managed"`), Entry("object", `{"mode":"Disabled"}`), Entry("empty", `{}`))
