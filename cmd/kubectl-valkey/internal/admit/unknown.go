package admit

import (
	"slices"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/webhooks/validation"
	"valkey.io/valkey-operator/webhooks/validation/unknown"
)

// prunedField reports an unknown field outside the spec, which kubectl's default of --validate=strict refuses.
func (r *review) prunedField(field string) {
	if r.full() {
		return
	}
	path := r.locate(field).path
	// Where a mapping stands for a list, its keys are not the fault.
	if slices.ContainsFunc(r.malformed, func(parent manifest.Path) bool { return path.Under(parent) && r.mistyped(parent) != "" }) {
		return
	}
	names := make([]string, max(1, len(path)))
	for i, step := range path {
		names[i] = step.Key
	}
	r.addAt(path, SeverityError, validation.RuleUnknownField, field, unknown.Explain(r.source.Content, names))
}
