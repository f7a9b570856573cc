package admit

import (
	"maps"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// thinner cuts an object short once it has seen more faults than are ever listed.
// The schema validator compares each error with all earlier ones, so 40,000 of them would take minutes.
type thinner struct{ faults int }

func (t *thinner) enough() bool { return t.faults > 2*maxListed }

// thin counts values of the wrong type and missing fields. It drops only entries at the end of a list or a map, so that paths stay true.
func (t *thinner) thin(value any, schema *structural.Structural) any {
	if schema == nil {
		return value
	}
	if wanted := schemaTypes[schema.Type]; wanted != "" && wanted != typeOf(value) {
		t.faults++
		return value
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if t.enough() {
				return value[:i]
			}
			value[i] = t.thin(item, schema.Items)
		}
	case map[string]any:
		t.members(value, schema)
	}
	return value
}

func (t *thinner) members(members map[string]any, schema *structural.Structural) {
	if schema.ValueValidation != nil && slices.ContainsFunc(schema.ValueValidation.Required, func(name string) bool { return members[name] == nil }) {
		t.faults++
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		switch property, declared := schema.Properties[name]; {
		case declared:
			members[name] = t.thin(members[name], &property)
		case schema.AdditionalProperties == nil:
		case t.enough():
			delete(members, name)
		default:
			members[name] = t.thin(members[name], schema.AdditionalProperties.Structural)
		}
	}
}
