package rewrite

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
)

const serverConfigHash = "spec.serverConfigHash"

// progress is an object partway through its migration.
type progress struct {
	editor
	// content is what the text says now, and goal what it must say in the end.
	content, goal conversion.Object
	node          *manifest.Node
}

func keys(field string) []string { return strings.Split(field, ".") }

func (p progress) entry(names ...string) manifest.Entry {
	entry, _ := p.node.Find(manifest.Keys(names...))
	return entry
}

// next returns the edits of the next step and the field that they are for, or no edits when the object is done.
func (p progress) next() (field string, edits []edit, err error) {
	older := slices.DeleteFunc(conversion.Spellings(p.goal.Kind()), func(s conversion.Spelling) bool {
		_, written := s.Value(p.content)
		return s.Recent || !written && (!s.Moved() || !p.content.Has(s.Legacy))
	})
	if len(older) > 0 {
		// They go from the top of the file down, so that moved fields keep their order.
		first := slices.MinFunc(older, p.byPlace)
		edits, err = p.respell(first)
		return first.Legacy, edits, err
	}
	if field, edits, err = p.nextRecent(); len(edits) > 0 || err != nil {
		return field, edits, err
	}
	for _, name := range []string{conversion.AnnotationMarker, conversion.AnnotationServerConfigHash} {
		if edits, err = p.annotate(name); len(edits) > 0 || err != nil {
			return "metadata.annotations", edits, err
		}
	}
	if p.content.Has(serverConfigHash) && !p.goal.Has(serverConfigHash) {
		edits, err = p.remove(p.entry(keys(serverConfigHash)...))
		return serverConfigHash, edits, err
	}
	if p.content.APIVersion() == conversion.V1alpha1 {
		edits, err = p.replace(p.entry("apiVersion"), conversion.V1alpha2)
	}
	return "apiVersion", edits, err
}

// byPlace orders spellings as they stand in the file.
func (p progress) byPlace(a, b conversion.Spelling) int {
	return p.entry(keys(a.Legacy)...).Key.Offset - p.entry(keys(b.Legacy)...).Key.Offset
}

func (p progress) respell(spelling conversion.Spelling) ([]edit, error) {
	from, to := keys(spelling.Legacy), keys(spelling.Current)
	entry := p.entry(from...)
	value, written := spelling.Value(p.content)
	switch {
	case !spelling.Moved():
		return p.replace(entry, value)
	case !written || p.content.Get(spelling.Current) != nil:
		return p.remove(entry)
	case p.content.Has(spelling.Legacy + ".certificate"):
		// The oldest form of TLS changes inside as well as in place.
		inner := p.entry(append(from, "certificate")...)
		if p.content.Get(spelling.Legacy+".certificate") == nil {
			return p.remove(inner)
		}
		return p.move(inner, []string{"certificates", "server"})
	case !slices.Equal(from[:len(from)-1], to[:len(from)-1]):
		return nil, errors.New("its new place is outside its mapping")
	}
	return p.move(entry, to[len(from)-1:])
}

// annotate sets or removes one of the annotations that conversion keeps.
func (p progress) annotate(name string) ([]edit, error) {
	path := []string{"metadata", "annotations", name}
	wanted, isWanted := p.goal.Annotation(name)
	held, isHeld := p.content.Annotation(name)
	switch {
	case isWanted == isHeld && wanted == held:
		return nil, nil
	case isWanted:
		text, _ := json.Marshal(wanted) // A string always encodes, in quotes that YAML and JSON both read.
		edits, _, err := p.insert(p.node.Resolved(), path, piece{body: ": " + string(text), quoted: p.isQuoted(p.entry("spec").Key)}, false)
		return edits, err
	}
	if entry := p.entry(path...); len(entry.Holder.Entries) > 1 {
		return p.remove(entry)
	}
	return p.remove(p.entry(path[:2]...))
}

// indentUnit is how much further an object's fields are indented at each level.
func indentUnit(text source, object *manifest.Node) string {
	for _, name := range []string{"spec", "metadata"} {
		entry, found := object.Entry(name)
		if !found || len(entry.Value.Entries) == 0 || !text.beginsLine(entry.Value.Entries[0].Key.Offset) {
			continue
		}
		unit, found := strings.CutPrefix(text.margin(entry.Value.Entries[0].Key.Offset), text.margin(entry.Key.Offset))
		if found && unit != "" {
			return unit
		}
	}
	return "  "
}
