package rewrite

import (
	"fmt"
	"maps"
	"slices"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
)

// wrappers are the mappings of upstream's recent spellings that v1alpha2 lacks. Each goes once it is empty.
var wrappers = []string{"spec.acl", "spec.podMetadata"}

func isEmpty(value any) bool {
	members, isMapping := value.(map[string]any)
	return value == nil || isMapping && len(members) == 0
}

// nextRecent is the next step for upstream's recent spellings. It goes from the bottom up, so that hoisted fields keep their order.
func (p progress) nextRecent() (field string, edits []edit, err error) {
	written := slices.DeleteFunc(conversion.Spellings(p.goal.Kind()), func(s conversion.Spelling) bool { return !s.Recent || !p.content.Has(s.Legacy) })
	if len(written) > 0 {
		last := slices.MaxFunc(written, p.byPlace)
		edits, err = p.respellRecent(last)
		return last.Legacy, edits, err
	}
	for _, field := range wrappers {
		if p.content.Has(field) && isEmpty(p.content.Get(field)) {
			edits, err = p.remove(p.entry(keys(field)...))
			return field, edits, err
		}
	}
	return "", nil, nil
}

func (p progress) respellRecent(spelling conversion.Spelling) ([]edit, error) {
	from, to := keys(spelling.Legacy), keys(spelling.Current)
	entry, name := p.entry(from...), to[len(to)-1]
	value, written := spelling.Value(p.content)
	switch {
	case !written || spelling.Yields(p.content):
		return p.remove(entry)
	case p.content.Has(spelling.Current):
		return p.remove(p.entry(to...))
	case len(from) == len(to):
		return []edit{p.rename(entry, name)}, nil
	case spelling.Legacy == conversion.ACLUsers:
		goals, _ := value.([]any)
		if edits, err := p.respellUsers(entry.Value.Resolved().Items, goals); len(edits) > 0 || err != nil {
			return edits, err
		}
	}
	return p.hoist(p.entry(from[:len(from)-1]...), entry, name, nil)
}

// respellUsers takes one step for every user at once, so that the rounds do not grow with their number.
func (e editor) respellUsers(users []*manifest.Node, goals []any) ([]edit, error) {
	var edits []edit
	edited := map[*manifest.Node]bool{}
	for i, user := range users {
		goal, _ := goals[i].(map[string]any)
		holder, step, err := e.respellUser(user, goal)
		if err != nil {
			return nil, fmt.Errorf("in item %d, %w", i, err)
		}
		// Users that share an anchor ask for edits in one mapping. The later one waits.
		if len(step) > 0 && !edited[holder] {
			edits, edited[holder] = append(edits, step...), true
		}
	}
	return edits, nil
}

// respellUser also returns the mapping that it edits. What the goal still has is unknown to conversion, and stays.
func (e editor) respellUser(user *manifest.Node, goal conversion.Object) (*manifest.Node, []edit, error) {
	if state, found := user.Entry("state"); found && !goal.Has("state") {
		if err := vacant(state.Holder, "enabled"); err != nil {
			return nil, nil, err
		}
		edits, err := e.replace(state, goal["enabled"])
		return state.Holder, append(edits, e.rename(state, "enabled")), err
	}
	password, found := user.Entry("password")
	if !found {
		return nil, nil, nil
	}
	edits, err := e.respellPassword(password, goal)
	return password.Holder, edits, err
}

func (e editor) respellPassword(password manifest.Entry, goal conversion.Object) ([]edit, error) {
	value := password.Value.Resolved()
	if isNull(value) || value.Kind == manifest.Mapping && len(value.Entries) == 0 {
		return e.remove(password)
	}
	secret, hasSecret := value.Entry("secret")
	kind, hasKind := value.Entry("type")
	hasKind = hasKind && !goal.Has("password.type")
	switch {
	case hasSecret && (!hasKind || secret.Key.Offset > kind.Key.Offset):
		return e.hoist(password, secret, "passwordSecret", nil)
	case !hasKind:
		return nil, nil
	case goal["nopass"] == true:
		return e.hoist(password, kind, "nopass", true)
	case goal["resetpass"] == true:
		return e.hoist(password, kind, "resetpass", true)
	case kind.Holder != password.Value:
		return nil, fromAnchor(password.Name)
	}
	return e.remove(kind)
}

func fromAnchor(name string) error { return fmt.Errorf("%s comes from an anchor", name) }

// vacant fails if a key is written in a mapping already.
func vacant(mapping *manifest.Node, name string) error {
	if entry, found := mapping.Entry(name); found && entry.Holder == mapping {
		return fmt.Errorf("%s is set too", name)
	}
	return nil
}

func (e editor) rename(entry manifest.Entry, name string) edit {
	return edit{e.start(entry.Key), e.end(entry.Key), keyText(name, e.isQuoted(entry.Key))}
}

// hoist takes inner out of outer's value and puts it right after outer, under a new name and, unless that is nil, with a new value.
func (e editor) hoist(outer, inner manifest.Entry, name string, value any) ([]edit, error) {
	if inner.Holder != outer.Value {
		return nil, fromAnchor(outer.Name)
	}
	if err := vacant(outer.Holder, name); err != nil {
		return nil, err
	}
	if outer.Value.Flow && !outer.Holder.Flow {
		return e.unfold(outer), nil
	}
	p, start, end, err := e.lift(inner)
	if err != nil {
		return nil, err
	}
	if value != nil {
		word, err := e.replace(inner, value)
		if err != nil {
			return nil, err
		}
		p.body = string(e.source[e.end(inner.Key):word[0].start]) + word[0].text + string(e.source[word[0].end:end])
	}
	if !outer.Holder.Flow {
		margin, at := e.margin(outer.Key.Offset), e.blockEnd(outer)
		return []edit{e.cutLines(e.lineStart(start), e.nextLine(end)), {at, at, margin + e.render(p, []string{name}, outer.Holder, margin) + e.eol}}, nil
	}
	margin, at, gap := e.indentation(outer.Key.Offset), e.end(outer.Value), " "
	if e.beginsLine(outer.Key.Offset) {
		gap = e.eol + margin
	}
	return append(e.cutFlow(inner, ""), edit{at, at, "," + gap + e.render(p, []string{name}, outer.Holder, margin)}), nil
}

// dropUnwritten hides what conversion may give and a migration does not write: empty mappings, and flags at their default.
func dropUnwritten(object conversion.Object) {
	for _, field := range slices.Concat(wrappers, []string{"metadata.annotations", "metadata"}) {
		if isEmpty(object.Get(field)) {
			object.Remove(field)
		}
	}
	users, _ := object.Get("spec.users").([]any)
	for _, item := range users {
		user, _ := item.(map[string]any)
		maps.DeleteFunc(user, func(name string, value any) bool {
			return name == "password" && isEmpty(value) || (name == "nopass" || name == "resetpass") && value == false
		})
	}
}
