package rewrite

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
)

// maxRounds is far above the steps that any object needs. It ends edits that get nowhere.
const maxRounds = 64

// task is one v1alpha1 object, or typed list, and what it must become.
type task struct {
	object manifest.Object
	goal   conversion.Object
	// field is what the latest step was for.
	field string
}

func (t *task) problem(field, format string, args ...any) *manifest.Problem {
	return &manifest.Problem{Position: t.object.Position(manifest.Keys(keys(field)...)), Message: field + ": " + fmt.Sprintf(format, args...)}
}

const byHand = "write the value out in place of any anchor, alias or merge key, or migrate this object by hand"

// newTask works out an object's goal, or says why migrating it would lose something.
func newTask(object manifest.Object) (*task, []manifest.Problem) {
	t := &task{object: object, field: "apiVersion"}
	if object.Content.Kind() == v1alpha2.KindValkey {
		return nil, []manifest.Problem{*t.problem("apiVersion", "a Valkey has no other version than %s; write that", conversion.V1alpha2)}
	}
	var err error
	if t.goal, err = object.Content.In(conversion.V1alpha2); err != nil {
		return nil, []manifest.Problem{{Position: object.Position(nil), Message: err.Error() + "; kubectl valkey validate says what to correct"}}
	}
	annotations, _ := t.goal.Get("metadata.annotations").(map[string]any)
	delete(annotations, conversion.AnnotationMarker)

	var problems []manifest.Problem
	for _, spelling := range conversion.Spellings(object.Content.Kind()) {
		switch _, written := spelling.Value(object.Content); {
		case !written && spelling.Legacy == conversion.ACLUsers && object.Content.Get(spelling.Legacy) != nil:
			problems = append(problems, *t.problem(spelling.Legacy, "is not a list of mappings; correct that first"))
		case !written || !spelling.Conflicts(object.Content):
		case t.goal.Get(spelling.Current) == nil:
			problems = append(problems, *t.problem(spelling.Legacy, "cannot move to %s, whose parent is not a mapping; correct that first", spelling.Current))
		default:
			problems = append(problems, *t.problem(spelling.Legacy,
				"%s is set too, with another value; put the whole value there and remove %s", spelling.Current, spelling.Legacy))
		}
	}
	return t, problems
}

// rewriteDocument edits the text in rounds, one step for each object, and parses it again after each.
func rewriteDocument(document *manifest.Document, tasks []*task, eol string) (string, *manifest.Problem) {
	text, tree := document.Text, document.Tree
	unterminated := !strings.HasSuffix(text, "\n")
	if unterminated {
		text += eol
	}
	for range maxRounds {
		var edits []edit
		var stepped []*task
		for _, t := range tasks {
			step, problem := t.step(source(text), tree, eol)
			if problem != nil {
				return "", problem
			}
			// Objects that share an anchor ask for edits in one place. The later one waits.
			if len(step) > 0 && !slices.ContainsFunc(step, func(e edit) bool { return slices.ContainsFunc(edits, e.touches) }) {
				edits, stepped = append(edits, step...), append(stepped, t)
			}
		}
		if len(edits) == 0 {
			break
		}
		var err error
		if text, err = apply(text, edits); err == nil {
			tree, err = manifest.ParseTree(text, document.JSON)
		}
		if err != nil {
			return "", stepped[0].problem(stepped[0].field, "rewriting it would break the document (%s); %s", strings.Split(err.Error(), ";")[0], byHand)
		}
	}
	if unterminated {
		text = strings.TrimSuffix(text, eol)
	}
	return text, verify(document, tasks, text)
}

func (t *task) step(text source, tree manifest.Tree, eol string) ([]edit, *manifest.Problem) {
	entry, found := tree.Root.Find(t.object.Path)
	content, isMapping := t.object.Path.In(tree.Value).(map[string]any)
	if !found || !isMapping {
		return nil, t.problem(t.field, "rewriting it would break the document; %s", byHand)
	}
	field, edits, err := progress{
		editor:  editor{source: text, eol: eol, unit: indentUnit(text, entry.Value)},
		content: content, goal: t.goal, node: entry.Value,
	}.next()
	if err != nil {
		return nil, t.problem(field, "cannot be rewritten, because %v; %s", err, byHand)
	}
	if len(edits) > 0 {
		t.field = field
	}
	return edits, nil
}

func (e edit) touches(other edit) bool { return e.start <= other.end && other.start <= e.end }

func apply(text string, edits []edit) (string, error) {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var result strings.Builder
	at := 0
	for _, e := range edits {
		if e.start < at || e.end < e.start {
			return "", fmt.Errorf("edits overlap at byte %d", e.start)
		}
		result.WriteString(text[at:e.start] + e.text)
		at = e.end
	}
	return result.String() + text[at:], nil
}

// verify reads the new text as kubectl would. Each object must equal its goal, and all else what it was.
func verify(document *manifest.Document, tasks []*task, text string) *manifest.Problem {
	reread := manifest.Parse("", []byte(text))
	if len(reread.Problems) > 0 || len(reread.Documents) != 1 {
		return tasks[0].problem("apiVersion", "rewriting the object would break the document; %s", byHand)
	}
	got, want := reread.Documents[0].Value, runtime.DeepCopyJSONValue(document.Value)
	for _, t := range tasks {
		expected, _ := t.object.Path.In(want).(map[string]any)
		// An item of a typed list need not name its type.
		_, typed := expected["apiVersion"]
		if strings.HasSuffix(t.goal.Kind(), "List") {
			expected["apiVersion"] = conversion.V1alpha2
			continue
		}
		clear(expected)
		for name, value := range t.goal.DeepCopy() {
			if typed || name != "apiVersion" && name != "kind" {
				expected[name] = value
			}
		}
		actual, _ := t.object.Path.In(got).(map[string]any)
		dropUnwritten(expected)
		dropUnwritten(actual)
	}
	path, differs := difference(want, got)
	if !differs {
		return nil
	}
	at, _ := document.Root.Find(path)
	return &manifest.Problem{Position: document.Position(at.Key.Offset), Message: fmt.Sprintf(
		"%s: rewriting the document would change what this field means; %s", path, byHand)}
}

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
