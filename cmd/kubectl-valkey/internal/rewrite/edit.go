package rewrite

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

// edit replaces text[start:end].
type edit struct {
	start, end int
	text       string
}

// editor works out the edits for one step on one object. It writes what it adds in the style around it.
type editor struct {
	source
	// eol is the document's line break, and unit one level of its indentation.
	eol, unit string
}

// piece is an entry without its key, on its way to a new place.
type piece struct {
	// head are the comments above it, each line without the first one's margin.
	head string
	// body runs from the colon to the end of the value.
	body string
	// margin is where its key stood.
	margin string
	// quoted asks for keys in double quotes, as JSON needs.
	quoted bool
}

func (e editor) isQuoted(key *manifest.Node) bool { return e.source[e.start(key)] == '"' }

// spread reports whether a mapping has its entries on lines of their own.
func (e editor) spread(mapping *manifest.Node) bool {
	return !mapping.Flow || len(mapping.Entries) > 0 && e.beginsLine(mapping.Entries[len(mapping.Entries)-1].Key.Offset)
}

func keyText(name string, quoted bool) string {
	if quoted {
		return fmt.Sprintf("%q", name)
	}
	return name
}

// render writes a piece under nested keys, for a place at margin in holder.
func (e editor) render(p piece, names []string, holder *manifest.Node, margin string) string {
	key := keyText(names[0], p.quoted)
	if len(names) == 1 {
		return reindent(p.head+key+p.body, p.margin, margin)
	}
	if !e.spread(holder) {
		return key + ": {" + e.render(p, names[1:], holder, margin) + "}"
	}
	inner := e.eol + margin + e.unit + e.render(p, names[1:], holder, margin+e.unit)
	if holder.Flow {
		return key + ": {" + inner + e.eol + margin + "}"
	}
	return key + ":" + inner
}

// lift returns an entry as a piece, and the text that it takes up.
func (e editor) lift(entry manifest.Entry) (p piece, start, end int, err error) {
	p = piece{margin: e.indentation(entry.Key.Offset), quoted: e.isQuoted(entry.Key)}
	start, end = entry.Key.Offset, max(e.end(entry.Value), e.end(entry.Key))
	if !entry.Holder.Flow {
		if !e.beginsLine(start) {
			return p, 0, 0, errors.New(`it shares its line with "-" or "?"`)
		}
		start, end = e.headStart(entry.Key)+len(p.margin), e.lineEnd(e.lineStart(e.blockEnd(entry)-1))
	}
	p.head, p.body = string(e.source[start:entry.Key.Offset]), string(e.source[e.end(entry.Key):end])
	return p, start, end, nil
}

// move takes an entry to a path that starts in the entry's own mapping.
func (e editor) move(entry manifest.Entry, names []string) ([]edit, error) {
	p, start, end, err := e.lift(entry)
	if err != nil {
		return nil, err
	}
	if _, exists := entry.Holder.Entry(names[0]); !exists {
		return []edit{{start, end, e.render(p, names, entry.Holder, p.margin)}}, nil
	}
	edits, done, err := e.insert(entry.Holder, names, p, !entry.Holder.Flow)
	if !done {
		return edits, err
	}
	if entry.Holder.Flow {
		return append(edits, e.cutFlow(entry, "")...), nil
	}
	return append(edits, e.cutLines(e.lineStart(start), e.nextLine(end))), nil
}

// cutLines removes whole lines, and one of the two blank lines that they stood between.
func (e editor) cutLines(start, end int) edit {
	isBlank := func(line int) bool { return e.lineEnd(line) == line }
	if start > 0 && isBlank(e.lineStart(start-1)) && isBlank(end) {
		start = e.lineStart(start - 1)
	}
	return edit{start, end, ""}
}

// insert adds a piece at a path under mapping. If done is false, the edits only clear the way for it.
// A piece in block style, which needsBlock marks, cannot stand in brackets.
func (e editor) insert(mapping *manifest.Node, names []string, p piece, needsBlock bool) (edits []edit, done bool, err error) {
	entry, exists := mapping.Entry(names[0])
	switch {
	case !exists:
		return e.extend(mapping, names, p), true, nil
	case entry.Holder != mapping || entry.Value.Kind == manifest.Alias:
		return nil, false, fromAnchor(names[0])
	case len(names) == 1 || isNull(entry.Value) && mapping.Flow:
		edits, err = e.remove(entry)
		return edits, false, err
	case isNull(entry.Value):
		margin, at := e.margin(entry.Key.Offset)+e.unit, e.blockEnd(entry)
		return []edit{e.erase(entry.Value), {at, at, margin + e.render(p, names[1:], mapping, margin) + e.eol}}, true, nil
	case entry.Value.Kind != manifest.Mapping:
		return nil, false, fmt.Errorf("%s is not a mapping", names[0])
	case entry.Value.Flow && needsBlock:
		return e.unfold(entry), false, nil
	}
	return e.insert(entry.Value, names[1:], p, needsBlock)
}

func isNull(node *manifest.Node) bool {
	return node.Plain && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, node.Text)
}

// erase removes a value and the white space before it.
func (e editor) erase(value *manifest.Node) edit {
	return edit{len(strings.TrimRight(string(e.source[:e.start(value)]), blanks)), e.end(value), ""}
}

// extend adds a piece after a mapping's last entry.
func (e editor) extend(mapping *manifest.Node, names []string, p piece) []edit {
	if len(mapping.Entries) == 0 {
		at := e.start(mapping) + len("{")
		return []edit{{at, at, e.render(p, names, mapping, e.indentation(at))}}
	}
	last := mapping.Entries[len(mapping.Entries)-1]
	if !mapping.Flow {
		margin, at := e.margin(last.Key.Offset), e.blockEnd(last)
		return []edit{{at, at, margin + e.render(p, names, mapping, margin) + e.eol}}
	}
	margin, at := e.indentation(last.Key.Offset), e.end(last.Value)
	text := e.render(p, names, mapping, margin)
	switch {
	case !e.spread(mapping):
		return []edit{{at, at, ", " + text}}
	case e.lineEnd(at) >= e.end(mapping):
		return []edit{{at, at, "," + e.eol + margin + text}}
	case e.source[e.skipSpace(at)] == ',':
		at = e.lineEnd(e.skipSpace(at))
		return []edit{{at, at, e.eol + margin + text + ","}}
	}
	// The last entry keeps the comment on its line.
	return []edit{{at, e.lineEnd(at), "," + string(e.source[at:e.lineEnd(at)]) + e.eol + margin + text}}
}

// unfold writes the outermost level of a value in brackets as a block.
func (e editor) unfold(entry manifest.Entry) []edit {
	mapping, margin := entry.Value, e.margin(entry.Key.Offset)+e.unit
	end := e.end(mapping)
	var text strings.Builder
	text.WriteString(string(e.source[end:e.lineEnd(end)]))
	at := e.start(mapping)
	keepComments := func(until int) {
		for _, comment := range comments(string(e.source[at:until])) {
			text.WriteString(e.eol + margin + comment)
		}
	}
	for _, child := range mapping.Entries {
		keepComments(child.Key.Offset)
		at = e.end(child.Value)
		key, value := string(e.source[child.Key.Offset:e.end(child.Key)]), string(e.source[child.Value.Offset:at])
		text.WriteString(e.eol + margin + strings.TrimRight(key+": "+reindent(value, e.indentation(child.Key.Offset), margin), " "))
	}
	keepComments(end)
	return []edit{{e.erase(mapping).start, e.lineEnd(end), text.String()}}
}

// remove deletes an entry, and keeps its comments.
func (e editor) remove(entry manifest.Entry) ([]edit, error) {
	if entry.Holder.Flow {
		var kept string
		for _, comment := range e.commentsIn(entry, e.end(entry.Value)) {
			kept += " " + comment + e.eol + e.margin(entry.Key.Offset)
		}
		return e.cutFlow(entry, kept), nil
	}
	if before := e.source[e.lineStart(entry.Key.Offset):entry.Key.Offset]; strings.TrimSpace(string(before)) == "-" && len(entry.Holder.Entries) > 1 {
		return []edit{e.cutFirst(entry)}, nil
	}
	if _, _, _, err := e.lift(entry); err != nil {
		return nil, err
	}
	start, end, margin := e.lineStart(entry.Key.Offset), e.blockEnd(entry), e.margin(entry.Key.Offset)
	var kept strings.Builder
	if len(entry.Holder.Entries) == 1 {
		kept.WriteString(margin + "{}" + e.eol)
	}
	for _, comment := range e.commentsIn(entry, end) {
		kept.WriteString(margin + comment + e.eol)
	}
	if kept.Len() == 0 {
		return []edit{e.cutLines(start, end)}, nil
	}
	return []edit{{start, end, kept.String()}}, nil
}

// cutFirst removes the entry that follows a list's dash, and keeps its comments. What comes next takes its place.
func (e editor) cutFirst(entry manifest.Entry) edit {
	end := e.blockEnd(entry)
	var kept strings.Builder
	for _, comment := range e.commentsIn(entry, end) {
		kept.WriteString(comment + e.eol + e.margin(entry.Key.Offset))
	}
	return edit{entry.Key.Offset, len(e.source) - len(strings.TrimLeft(string(e.source[end:]), blanks)), kept.String()}
}

// commentsIn finds the comments between an entry's key and end, by looking between its scalars.
func (e editor) commentsIn(entry manifest.Entry, end int) []string {
	var found []string
	at := entry.Key.Offset
	var visit func(node *manifest.Node)
	visit = func(node *manifest.Node) {
		if node.Kind == manifest.Scalar && e.start(node) >= at {
			found, at = append(found, comments(string(e.source[at:e.start(node)]))...), e.end(node)
		}
		for _, child := range node.Entries {
			visit(child.Key)
			visit(child.Value)
		}
		for _, item := range node.Items {
			visit(item)
		}
	}
	visit(entry.Value)
	return append(found, comments(string(e.source[min(at, end):end]))...)
}

// cutFlow removes an entry of a mapping in brackets, and one comma, and leaves kept in its place.
func (e editor) cutFlow(entry manifest.Entry, kept string) []edit {
	start, end := entry.Key.Offset, max(e.end(entry.Value), e.end(entry.Key))
	var edits []edit
	entries := entry.Holder.Entries
	i := slices.IndexFunc(entries, func(other manifest.Entry) bool { return other.Key == entry.Key })
	if comma := e.skipSpace(end); e.source[comma] == ',' {
		end = len(e.source) - len(strings.TrimLeft(string(e.source[comma+1:]), " "))
	} else if i > 0 {
		comma = e.skipSpace(e.end(entries[i-1].Value))
		// A comment after the entry must not end up beside the one before.
		if strings.Trim(string(e.source[comma+1:start]), blanks) == "" && !strings.HasPrefix(strings.TrimLeft(string(e.source[end:]), " \t"), "#") {
			return []edit{{comma, end, kept}}
		}
		edits = []edit{{comma, comma + 1, ""}}
	}
	if kept == "" && e.beginsLine(start) && end == e.lineEnd(end) {
		start, end = e.lineStart(start), e.nextLine(end)
	}
	return append(edits, edit{start, end, kept})
}

// replace gives an entry that holds one word another value.
func (e editor) replace(entry manifest.Entry, value any) ([]edit, error) {
	start, end := e.start(entry.Value), e.end(entry.Value)
	quote := string(e.source[start])
	if quote == "|" || quote == ">" {
		return nil, errors.New("it is not written on one line")
	}
	text := inline(value, e.isQuoted(entry.Key))
	if word, isWord := value.(string); isWord && (quote == `"` || quote == "'") {
		text = quote + word + quote
	}
	return []edit{{start, end, text}}, nil
}

// inline writes booleans, words that need no quotes, and mappings of them, on one line.
func inline(value any, quoted bool) string {
	members, isMapping := value.(map[string]any)
	if !isMapping {
		_, isWord := value.(string)
		return keyText(fmt.Sprint(value), quoted && isWord)
	}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		entries = append(entries, keyText(name, quoted)+": "+inline(members[name], quoted))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}
