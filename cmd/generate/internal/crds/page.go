package crds

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/config/crd"
)

const introduction = `<!-- Generated from api/v1alpha2 by make generate. -->
# API reference

The kinds of ` + "`valkey.io/v1alpha2`" + `. All are namespaced. A field is optional unless it says otherwise.
Types marked *Kubernetes* are Kubernetes' own, and ` + "`kubectl explain`" + ` expands them. The webhooks add [rules](rules.md)
that a schema cannot state. [API versions](api-versions.md) covers ` + "`v1alpha1`" + `.
`

// kinds are in the page's order.
var kinds = []reflect.Type{
	reflect.TypeFor[v1alpha2.ValkeyCluster](), reflect.TypeFor[v1alpha2.Valkey](), reflect.TypeFor[v1alpha2.ValkeyNode](),
	reflect.TypeFor[v1alpha2.ValkeyBackup](), reflect.TypeFor[v1alpha2.ValkeyImport](),
}

// page collects the types that the kinds refer to, each with the first schema that showed it.
type page struct {
	strings.Builder
	nested map[string]nestedType
}

type nestedType struct {
	goType reflect.Type
	schema schema
}

// Page is the API reference. The Go types give it its sections, and the embedded CRDs give each field's text,
// default and bounds, so the program must be built after the CRDs are written.
func Page() (string, error) {
	definitions, err := crd.Definitions()
	if err != nil {
		return "", err
	}
	if len(definitions) != len(kinds) {
		return "", fmt.Errorf("there are %d CRDs and %d kinds; list every kind in page.go", len(definitions), len(kinds))
	}
	p := &page{nested: map[string]nestedType{}}
	p.WriteString(introduction + "\n| Kind | Resource | Short names |\n|---|---|---|\n")
	for _, kind := range kinds {
		if definitions[kind.Name()] == nil {
			return "", fmt.Errorf("no CRD has the kind %s; generate the CRDs first", kind.Name())
		}
		names := definitions[kind.Name()].Spec.Names
		fmt.Fprintf(p, "| %s | `%s` | `%s` |\n", link(kind.Name()), names.Plural, strings.Join(names.ShortNames, "`, `"))
	}
	for _, kind := range kinds {
		if err := p.writeKind(kind, definitions[kind.Name()]); err != nil {
			return "", fmt.Errorf("%s: %w", kind.Name(), err)
		}
	}
	if err := p.writeNested(); err != nil {
		return "", err
	}
	return p.String(), nil
}

func (p *page) writeKind(kind reflect.Type, definition *apiextensionsv1.CustomResourceDefinition) error {
	root := version(definition, v1alpha2.GroupVersion.Version).Schema.OpenAPIV3Schema
	fmt.Fprintf(p, "\n## %s\n\n%s\n", kind.Name(), oneLine(root.Description))
	for _, name := range []string{"Spec", "Status"} {
		field, _ := kind.FieldByName(name)
		table, err := p.table(field.Type, root.Properties[jsonName(field)])
		if err != nil {
			return err
		}
		fmt.Fprintf(p, "\n### %s %s\n%s", kind.Name(), jsonName(field), table)
	}
	return nil
}

func (p *page) writeNested() error {
	// Writing a table can bring up more types.
	tables := map[string]string{}
	for len(tables) < len(p.nested) {
		for _, name := range slices.Sorted(maps.Keys(p.nested)) {
			if _, done := tables[name]; done {
				continue
			}
			var err error
			if tables[name], err = p.table(p.nested[name].goType, p.nested[name].schema); err != nil {
				return err
			}
		}
	}
	p.WriteString("\n## Types\n")
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		fmt.Fprintf(p, "\n### %s\n%s", name, tables[name])
	}
	return nil
}

// table lists a struct's fields. Those of an inlined struct, which several kinds share, stand once under its name.
func (p *page) table(goType reflect.Type, object schema) (string, error) {
	var inlined []string
	var rows strings.Builder
	for field := range goType.Fields() {
		name := jsonName(field)
		if field.Anonymous && name == "" {
			inlined = append(inlined, p.typeName(field.Type, object))
			continue
		}
		property, found := object.Properties[name]
		if !found {
			return "", fmt.Errorf("the CRD lacks %s.%s; generate the CRDs first", goType.Name(), field.Name)
		}
		if property.Description == "" {
			return "", fmt.Errorf("%s.%s has no description; give it a doc comment", goType.Name(), field.Name)
		}
		text := append([]string{describe(field, property.Description)}, constraints(property, slices.Contains(object.Required, name))...)
		fmt.Fprintf(&rows, "| `%s` | %s | %s |\n", name, p.typeName(field.Type, property), cell(strings.Join(text, " ")))
	}
	text := "\n| Field | Type | Description |\n|---|---|---|\n" + rows.String()
	if len(inlined) > 0 {
		text = "\nEvery field of " + strings.Join(inlined, " and of ") + ", and:\n" + text
	}
	return text, nil
}
