// Package rewrite migrates manifests to v1alpha2 by editing their text, so that all else stays as it was written.
//
// The conversion package decides what the result must mean. Each result is read back and
// compared with that, and a document that would mean anything else is refused.
package rewrite

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
)

// Result is a migrated file.
type Result struct {
	manifest.Revision
	// Migrated counts the objects that were rewritten, and Current those that were in v1alpha2 already.
	Migrated, Current int
	// Refusals say why objects could not be rewritten. With any, Text is not to be used.
	Refusals []manifest.Problem
	// Warnings are about what still needs a person: an object that will not apply, or a null that is dropped.
	Warnings []manifest.Problem
}

// File migrates each v1alpha1 object in a file.
func File(file *manifest.File) Result {
	result := Result{Revision: manifest.Revision{File: file}}
	var edits []edit
	for _, document := range file.Documents {
		refused := len(result.Refusals)
		tasks := result.plan(document)
		if len(tasks) == 0 || len(result.Refusals) > refused {
			continue
		}
		text, problem := rewriteDocument(document, tasks, lineBreak(file.Text[document.Start:]))
		if problem != nil {
			result.Refusals = append(result.Refusals, *problem)
		}
		edits = append(edits, edit{document.Start, document.Start + len(document.Text), text})
	}
	var err error
	if result.Text, err = apply(file.Text, edits); err != nil {
		result.Refusals = append(result.Refusals, manifest.Problem{Position: manifest.Position{File: file.Name}, Message: err.Error()})
	}
	return result
}

func (r *Result) plan(document *manifest.Document) []*task {
	var tasks []*task
	for _, object := range document.Objects {
		r.Warnings = append(r.Warnings, warnings(object)...)
		if object.Content.APIVersion() == conversion.V1alpha2 {
			r.Current++
			continue
		}
		t, problems := newTask(object)
		tasks, r.Refusals = append(tasks, t), append(r.Refusals, problems...)
		r.Migrated++
	}
	for _, list := range document.Lists {
		if list.Content.APIVersion() == conversion.V1alpha1 {
			tasks = append(tasks, &task{object: list, goal: conversion.Object{"kind": list.Content.Kind()}, field: "apiVersion"})
		}
	}
	return tasks
}

// warnings finds the older spellings that a migration does not settle.
func warnings(object manifest.Object) []manifest.Problem {
	t, content := &task{object: object}, object.Content
	fix := "set apiVersion back to " + conversion.V1alpha1 + " and migrate again"
	if !conversion.HasV1alpha1(content.Kind()) {
		fix = "kubectl valkey validate says how to write it"
	}
	current := content.APIVersion() == conversion.V1alpha2
	var problems []manifest.Problem
	for _, spelling := range conversion.Spellings(content.Kind()) {
		field := spelling.Legacy
		if parent := field[:strings.LastIndexByte(field, '.')]; slices.Contains(wrappers, parent) && content.Get(parent) == nil {
			field = parent
		}
		switch _, written := spelling.Value(content); {
		case current && written:
			// As after a change of apiVersion alone.
			problems = append(problems, *t.problem(spelling.Legacy, "v1alpha2 refuses this older form; %s", fix))
		case !current && spelling.Moved() && content.Has(field) && content.Get(field) == nil:
			// Null means absent in a manifest, but "delete" in a patch.
			problems = append(problems, *t.problem(field,
				"is null, and so is left out; if this is a patch that deletes the field, set %s to null instead", spelling.Current))
		}
	}
	return problems
}

// lineBreak is the first one in text.
func lineBreak(text string) string {
	if line, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

// Join makes one stream of several results. It fails if kubectl would read other objects from the stream.
func Join(results []Result) (string, error) {
	if len(results) == 1 {
		return results[0].Text, nil
	}
	var stream strings.Builder
	add := func(text string) {
		if stream.Len() > 0 && !strings.HasPrefix(text, "---") {
			stream.WriteString("---" + lineBreak(text))
		}
		stream.WriteString(text)
		if !strings.HasSuffix(text, "\n") {
			stream.WriteString(lineBreak(text))
		}
	}
	var want []any
	for _, result := range results {
		documents := manifest.Parse("", []byte(result.Text)).Documents
		want = append(want, values(documents)...)
		// Among YAML documents, the values of a JSON stream need separators too.
		if len(documents) > 1 && slices.ContainsFunc(documents, func(d *manifest.Document) bool { return d.JSON }) {
			for _, document := range documents {
				add(document.Text)
			}
		} else if result.Text != "" {
			add(result.Text)
		}
	}
	joined := manifest.Parse("", []byte(stream.String()))
	if len(joined.Problems) > 0 || !reflect.DeepEqual(values(joined.Documents), want) {
		return "", fmt.Errorf("these %d files would mean something else as one stream; migrate them one at a time, or use --in-place", len(results))
	}
	return stream.String(), nil
}

func values(documents []*manifest.Document) []any {
	var found []any
	for _, document := range documents {
		found = append(found, document.Value)
	}
	return found
}
