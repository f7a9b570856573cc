// Package unknown finds the fields that the API does not have. The CRDs keep them, so that they are refused and not pruned.
package unknown

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/nearest"
)

// maxExplained is more faults than any report lists, and bounds the search for suggestions.
const maxExplained = 200

// Fields finds them at any depth of the spec. It never shows a value, which may be a password under a misspelt name.
func Fields(object *conversion.Object, faults *fault.List) {
	var visit func(value any, known *shape, path string, names []string)
	visit = func(value any, known *shape, path string, names []string) {
		if known == nil {
			return
		}
		if items, isList := value.([]any); isList && known.fields == nil {
			for i, item := range items {
				visit(item, known.element, fault.Item(path, i), append(names, ""))
			}
		}
		members, _ := value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			inner, foreign := known.foreign[name]
			if _, isObject := members[name].(map[string]any); inner != nil && !isObject && members[name] != nil {
				foreign = false // no rule on spellings would see what it holds
			}
			if known.fields == nil || foreign || known.has(name) {
				visit(members[name], known.child(name), path+"."+name, append(names, name))
				continue
			}
			f := fault.Fault{Path: path + "." + name, Detail: "unknown field; remove it", Identity: fault.JSON([]any{names, name, members[name]})}
			if len(*faults) < maxExplained {
				f.Detail = Explain(*object, append(names, name))
			}
			faults.Append(f)
		}
	}
	visit((*object)["spec"], shapes()[kindVersion{object.Kind(), object.APIVersion()}].child("spec"), "spec", []string{"spec"})
}

// Explain is the message for an unknown field anywhere in an object. path has an empty name for each index of a list.
func Explain(object conversion.Object, path []string) string {
	return "unknown field; " + fix(object, path[:len(path)-1], path[len(path)-1])
}

func fix(object conversion.Object, parent []string, name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return fmt.Sprintf("its name is %+q, with a character that is not ASCII, so type it and its indentation again", name)
	}
	at := func(kind, apiVersion string, path []string) *shape {
		found := shapes()[kindVersion{kind, apiVersion}]
		for _, step := range path {
			found = found.child(step)
		}
		return found
	}
	own := func(path []string) *shape { return at(object.Kind(), object.APIVersion(), path) }
	other := map[string]string{v1alpha2.KindValkey: v1alpha2.KindValkeyCluster, v1alpha2.KindValkeyCluster: v1alpha2.KindValkey}[object.Kind()]
	if len(parent) == 1 && parent[0] == "spec" && at(other, conversion.V1alpha2, parent).has(name) {
		return "only a " + other + " has it, so remove it, or use that kind"
	}
	var known []string
	if holder := own(parent); holder != nil {
		known = slices.Sorted(maps.Keys(holder.fields))
	}
	// With a fourth slip, a misplaced nodeAffinity would be taken for affinity.
	if near, found := nearest.Within(min(len(name)/3, 3), name, slices.Values(known)); found {
		return "did you mean " + near + "?"
	}
	// Wrong indentation puts a field one level too far out or in.
	for _, child := range known {
		if child != "status" && own(parent).child(child).has(name) {
			return "it belongs under " + child + ", so move it there"
		}
	}
	for depth := len(parent) - 1; depth >= 0; depth-- {
		if own(parent[:depth]).has(name) {
			return "it belongs beside " + parent[depth] + ", so indent it less"
		}
	}
	return "remove it, or look it up with kubectl explain"
}
