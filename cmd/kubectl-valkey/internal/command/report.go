package command

import (
	"fmt"
	"strings"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/admit"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

type verdict string

const (
	verdictAccepted   verdict = "accepted"
	verdictRefused    verdict = "refused"
	verdictUnreadable verdict = "unreadable"
)

// report is the result of validate. Its JSON form is an interface: add to it, but rename nothing.
type report struct {
	Verdict    verdict            `json:"verdict"`
	Objects    []objectReport     `json:"objects"`
	Unreadable []manifest.Problem `json:"unreadable"`
	Notes      []manifest.Problem `json:"notes"`
	Summary    summary            `json:"summary"`
}

type objectReport struct {
	manifest.Position
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Old is where the object stands that this one updates. It is nil for a create.
	Old      *manifest.Position `json:"old,omitempty"`
	Verdict  verdict            `json:"verdict"`
	Findings []admit.Finding    `json:"findings"`
}

type summary struct {
	Accepted   int `json:"accepted"`
	Refused    int `json:"refused"`
	Warnings   int `json:"warnings"`
	PassedOver int `json:"passedOver"`
}

// newReport starts with lists that are empty rather than nil, so that scripts need no case for null.
func newReport(input, old *manifest.Input) *report {
	r := &report{Objects: []objectReport{}, Unreadable: []manifest.Problem{}, Notes: []manifest.Problem{}}
	others, notes := passedOver(input)
	_, oldNotes := passedOver(old)
	r.Summary.PassedOver = others
	r.Notes = append(append(r.Notes, notes...), oldNotes...)
	r.Unreadable = append(append(r.Unreadable, input.Problems...), old.Problems...)
	return r
}

// add records an object's findings, and reports whether it is accepted.
func (r *report) add(object manifest.Object, namespace string, old *manifest.Object, findings []admit.Finding) bool {
	entry := objectReport{
		Position: object.Position(nil), APIVersion: object.Content.APIVersion(), Kind: object.Content.Kind(),
		Namespace: namespace, Name: object.Content.Name(), Verdict: verdictAccepted, Findings: append([]admit.Finding{}, findings...),
	}
	if old != nil {
		entry.Old = new(old.Position(nil))
	}
	for _, finding := range findings {
		if finding.Severity == admit.SeverityError {
			entry.Verdict = verdictRefused
		} else {
			r.Summary.Warnings++
		}
	}
	r.Objects = append(r.Objects, entry)
	if entry.Verdict == verdictRefused {
		r.Summary.Refused++
		return false
	}
	r.Summary.Accepted++
	return true
}

// conclude sets the verdict, and returns the exit code or nil.
func (r *report) conclude(warningsAsErrors bool) error {
	switch {
	case len(r.Unreadable) > 0:
		r.Verdict = verdictUnreadable
		return exitUnusable
	case r.Summary.Refused > 0 || warningsAsErrors && r.Summary.Warnings > 0:
		r.Verdict = verdictRefused
		return exitRefused
	}
	r.Verdict = verdictAccepted
	return nil
}

func (r *report) text() string {
	var text strings.Builder
	text.WriteString(problemLines("error", r.Unreadable) + problemLines("note", r.Notes))
	for _, object := range r.Objects {
		for _, finding := range object.Findings {
			text.WriteString(line("%s: %s: %s: %s [%s]", finding.Position, finding.Severity, finding.Field, finding.Message, finding.Rule))
		}
		name, operation := object.Name, ""
		if object.Namespace != "" {
			name = object.Namespace + "/" + name
		}
		if object.Old != nil {
			operation = " as an update of " + object.Old.String()
		}
		text.WriteString(line("%s: %s %q %s%s", object.Position, object.Kind, name, object.Verdict, operation))
	}
	text.WriteString(r.summaryLine() + "\n")
	return text.String()
}

func (r *report) summaryLine() string {
	if len(r.Objects)+len(r.Unreadable) == 0 {
		return noValkeyObjects(r.Summary.PassedOver)
	}
	text := fmt.Sprintf("%d accepted, %d refused, %s", r.Summary.Accepted, r.Summary.Refused, counted(r.Summary.Warnings, "warning"))
	if r.Summary.PassedOver > 0 {
		text += "; passed over " + counted(r.Summary.PassedOver, "other object")
	}
	if len(r.Unreadable) > 0 {
		text += "; some input could not be read, and was not checked"
	}
	return text
}

func problemLines(label string, problems []manifest.Problem) string {
	var text strings.Builder
	for _, problem := range problems {
		text.WriteString(line("%s: %s: %s", problem.Position, label, problem.Message))
	}
	return text.String()
}
