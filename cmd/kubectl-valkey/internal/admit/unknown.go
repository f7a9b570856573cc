package admit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/webhooks/validation"
	"valkey.io/valkey-operator/webhooks/validation/nearest"
)

// unknownField reports a field that the schema lacks, which kubectl's default of --validate=strict refuses.
// other is the other owning kind, or nil.
func (r *review) unknownField(field string, other *resource) {
	if r.full() {
		return
	}
	path := r.locate(field).path
	// Where a mapping stands for a list, its keys are not the fault.
	if slices.ContainsFunc(r.malformed, func(parent manifest.Path) bool { return path.Under(parent) && r.mistyped(parent) != "" }) {
		return
	}
	fix := r.unknownFix(path)
	if other != nil && len(path) == 2 && path[0].Key == "spec" && has(schemaAt(other.schema, path[:1]), path[1].Key) {
		fix = "only a " + validation.OtherKind(r.source.Content.Kind()) + " has it, so remove it, or use that kind"
	}
	r.addAt(path, SeverityError, RuleUnknownField, field, "unknown field; "+fix)
}

func (r *review) unknownFix(path manifest.Path) string {
	if len(path) == 0 {
		return "remove it"
	}
	name, parent := path[len(path)-1].Key, path[:len(path)-1]
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return fmt.Sprintf("its name is %+q, with a character that is not ASCII, so type it and its indentation again", name)
	}
	var known []string
	schema := schemaAt(r.resource.schema, parent)
	if slices.Equal(parent, manifest.Keys("metadata")) {
		known = slices.Sorted(maps.Keys(metav1.ObjectMeta{}.SwaggerDoc()))
	} else if schema != nil {
		known = slices.Sorted(maps.Keys(schema.Properties))
	}
	// With a fourth slip, a misplaced nodeAffinity would be taken for affinity.
	if near, _ := nearest.Within(min(len(name)/3, 3), name, slices.Values(known)); near != "" {
		return "did you mean " + near + "?"
	}
	// Wrong indentation puts a field one level too far out or in.
	for _, child := range known {
		if schema != nil && child != "status" && has(new(schema.Properties[child]), name) {
			return "it belongs under " + child + ", so move it there"
		}
	}
	for depth := len(parent) - 1; depth >= 0; depth-- {
		if has(schemaAt(r.resource.schema, parent[:depth]), name) {
			return "it belongs beside " + parent[depth].Key + ", so indent it less"
		}
	}
	return "remove it, or look it up with kubectl explain"
}

func has(schema *structural.Structural, name string) bool {
	if schema == nil {
		return false
	}
	_, found := schema.Properties[name]
	return found
}

// schemaAt returns the schema of the value at path, or nil.
func schemaAt(schema *structural.Structural, path manifest.Path) *structural.Structural {
	for _, step := range path {
		switch {
		case schema == nil:
			return nil
		case step.IsIndex:
			schema = schema.Items
		case has(schema, step.Key):
			schema = new(schema.Properties[step.Key])
		case schema.AdditionalProperties != nil:
			schema = schema.AdditionalProperties.Structural
		default:
			return nil
		}
	}
	return schema
}
