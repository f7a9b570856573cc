package admit

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
)

// Severity says whether a finding refuses the object.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// The names of the checks that come before the webhook's rules. Never rename one.
const (
	ruleUnknownKind = "UnknownKind"
	RuleSchema      = "Schema"
	ruleCannotApply = "CannotApply"
	ruleTooLarge    = "TooLarge"
	ruleNotListed   = "NotListed"
)

const (
	// maxListed is how many errors, and how many warnings, are listed for one object.
	maxListed = 100
	// maxListedInRun bounds a report. Past it, each object lists one error and one warning.
	maxListedInRun = 10_000
)

// Finding is one fault or warning, at the place where the field is written.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	manifest.Position
	Field string `json:"field"`
	// Message says what is wrong and how to fix it.
	Message string `json:"message"`
}

// review collects the findings about one object.
type review struct {
	source   manifest.Object
	resource *resource
	findings []Finding
	// room is how many findings of one severity are listed, and counts how many there are.
	room   int
	counts map[Severity]int
	// faulted are the fields that the schema refuses or misses, and malformed those of them that hold a value.
	faulted   []location
	malformed []manifest.Path
}

// location is a field: the part of its path that the manifest has, and the rest.
type location struct {
	path manifest.Path
	rest string
}

func (r *review) add(severity Severity, rule, field, message string) {
	r.addAt(r.locate(field).path, severity, rule, field, message)
}

func (r *review) addAt(path manifest.Path, severity Severity, rule, field, message string) {
	if r.counts[severity]++; r.counts[severity] > r.room {
		return
	}
	r.findings = append(r.findings, Finding{
		Severity: severity, Rule: rule, Position: r.source.Position(path), Field: field, Message: message,
	})
}

// full is true once an error has gone unlisted. The verdict then stands, and explaining more would take quadratic time.
func (r *review) full() bool { return r.counts[SeverityError] > r.room }

// unlisted says which severities have more findings than are listed.
func (r *review) unlisted() []Finding {
	var notes []Finding
	for _, severity := range []Severity{SeverityError, SeverityWarning} {
		if r.counts[severity] > r.room {
			notes = append(notes, Finding{Severity: severity, Rule: ruleNotListed, Position: r.source.Position(nil), Field: "spec",
				Message: fmt.Sprintf("there are more %ss; correct those that are listed, and run this again", severity)})
		}
	}
	return notes
}

// locate finds a field in the manifest. The rules name today's paths, where it may have an older spelling.
func (r *review) locate(field string) location {
	content := r.source.Content
	path, rest := manifest.Resolve(map[string]any(content), field)
	if content.APIVersion() != conversion.V1alpha1 {
		return location{path, rest}
	}
	for _, spelling := range conversion.Spellings(content.Kind()) {
		if inner, found := cutField(field, spelling.Current); found && content.Get(spelling.Current) == nil {
			field = spelling.Legacy + inner
			if content.Get(spelling.Legacy) != nil {
				path, rest = manifest.Resolve(map[string]any(content), field)
			}
		}
	}
	return location{path, rest}
}

// cutField returns what follows parent in field, if field is parent or lies in it.
func cutField(field, parent string) (string, bool) {
	rest, found := strings.CutPrefix(field, parent)
	return rest, found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// followsFromSchema reports whether a field lies in one that has a schema error already.
func (r *review) followsFromSchema(field string) bool {
	at := r.locate(field)
	return slices.ContainsFunc(r.faulted, func(fault location) bool {
		if fault.rest == "" {
			return at.path.Under(fault.path)
		}
		_, inside := cutField(at.rest, fault.rest)
		return inside && slices.Equal(at.path, fault.path)
	})
}
