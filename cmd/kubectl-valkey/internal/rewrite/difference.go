package rewrite

import (
	"maps"
	"reflect"
	"slices"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

// difference returns the path of the first place where two decoded values differ.
func difference(a, b any) (manifest.Path, bool) {
	if reflect.DeepEqual(a, b) {
		return nil, false
	}
	var steps manifest.Path
	membersA, _ := a.(map[string]any)
	membersB, _ := b.(map[string]any)
	if membersA != nil && membersB != nil {
		steps = manifest.Keys(append(slices.Sorted(maps.Keys(membersA)), slices.Sorted(maps.Keys(membersB))...)...)
	}
	items, _ := a.([]any)
	for i := range items {
		steps = append(steps, manifest.Step{Index: i, IsIndex: true})
	}
	for _, step := range steps {
		here := manifest.Path{step}
		if rest, differs := difference(here.In(a), here.In(b)); differs {
			return append(here, rest...), true
		}
	}
	return nil, true
}
