package rewrite

import (
	"strings"
	"unicode/utf8"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

// source is a document's text, ending in a line break. The parser says only where a node
// begins; these methods find where it ends.
type source string

const blanks = " \t\r\n"

func (s source) lineStart(offset int) int { return strings.LastIndexByte(string(s[:offset]), '\n') + 1 }

// lineEnd is where the line's break begins.
func (s source) lineEnd(offset int) int {
	return offset + len(strings.TrimRight(string(s[offset:s.nextLine(offset)]), "\r\n"))
}

func (s source) nextLine(offset int) int {
	if i := strings.IndexByte(string(s[offset:]), '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(s)
}

// indentation is the white space with which the line at offset begins.
func (s source) indentation(offset int) string {
	line := string(s[s.lineStart(offset):])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (s source) beginsLine(offset int) bool {
	return offset == s.lineStart(offset)+len(s.indentation(offset))
}

// margin is the white space that puts something under offset, on another line.
func (s source) margin(offset int) string {
	if s.beginsLine(offset) {
		return s.indentation(offset)
	}
	return strings.Repeat(" ", utf8.RuneCountInString(string(s[s.lineStart(offset):offset])))
}

// skipSpace passes white space and comments.
func (s source) skipSpace(offset int) int {
	for offset < len(s) {
		switch {
		case s[offset] == '#':
			offset = s.nextLine(offset)
		case strings.IndexByte(blanks, s[offset]) >= 0:
			offset++
		default:
			return offset
		}
	}
	return offset
}

// start is where a node's content begins, after its anchor and tag.
func (s source) start(node *manifest.Node) int {
	offset := node.Offset
	for offset < len(s) && (s[offset] == '&' || s[offset] == '!') {
		offset += strings.IndexAny(string(s[offset:]), blanks+",[]{}")
		if isAbsent(node) {
			break
		}
		offset = s.skipSpace(offset)
	}
	return offset
}

// isAbsent reports whether nothing was written for a value, as in "key:".
func isAbsent(node *manifest.Node) bool {
	return node.Kind == manifest.Scalar && node.Plain && node.Text == ""
}

// end is the offset after a node. For a scalar that begins with | or >, it is only somewhere in it.
func (s source) end(node *manifest.Node) int {
	start := s.start(node)
	var last *manifest.Node
	if n := len(node.Entries); n > 0 {
		last = node.Entries[n-1].Value
	} else if n := len(node.Items); n > 0 {
		last = node.Items[n-1]
	}
	switch {
	case isAbsent(node) || start == len(s):
		return start
	case node.Kind == manifest.Alias:
		return start + len("*") + len(node.Text)
	case node.Kind == manifest.Scalar:
		return s.scalarEnd(start, node)
	case s[start] != '{' && s[start] != '[' || !node.Flow:
		if last == nil {
			return start
		}
		return s.end(last)
	}
	offset := start + 1
	if last != nil {
		offset = s.end(last)
	}
	for offset = s.skipSpace(offset); offset < len(s) && (s[offset] == ',' || s[offset] == ':'); {
		offset = s.skipSpace(offset + 1)
	}
	return min(offset+1, len(s))
}

func (s source) scalarEnd(start int, node *manifest.Node) int {
	switch quote := s[start]; quote {
	case '|', '>':
		return start + 1
	case '"', '\'':
		for i := start + 1; i < len(s)-1; i++ {
			switch {
			case quote == '"' && s[i] == '\\', quote == '\'' && s[i:i+2] == "''":
				i++
			case s[i] == quote:
				return i + 1
			}
		}
	}
	// A plain scalar may be folded over several lines.
	end := start
	for word := range strings.FieldsSeq(node.Text) {
		if i := strings.Index(string(s[end:]), word); i >= 0 {
			end += i + len(word)
		}
	}
	return end
}

// blockEnd is the start of the first line after an entry of a block mapping.
// Comments that are indented under the entry belong to it.
func (s source) blockEnd(entry manifest.Entry) int {
	depth := len(s.margin(entry.Key.Offset))
	end := s.nextLine(max(s.end(entry.Value)-1, entry.Key.Offset))
	for line := end; line < len(s); line = s.nextLine(line) {
		if strings.Trim(string(s[line:s.nextLine(line)]), blanks) == "" {
			continue
		}
		if len(s.indentation(line)) <= depth {
			break
		}
		end = s.nextLine(line)
	}
	return end
}

// headStart is the start of the comment lines that stand right above a key, or else of the key's line.
func (s source) headStart(key *manifest.Node) int {
	start := s.lineStart(key.Offset)
	for start > 0 && strings.HasPrefix(string(s[s.lineStart(start-1):]), s.margin(key.Offset)+"#") {
		start = s.lineStart(start - 1)
	}
	return start
}

// comments returns the comments in text that holds nothing else but punctuation.
func comments(gap string) []string {
	var found []string
	for line := range strings.Lines(gap) {
		if i := strings.IndexByte(line, '#'); i >= 0 {
			found = append(found, strings.TrimRight(line[i:], "\r\n"))
		}
	}
	return found
}

// reindent moves each line of text but the first from one margin to another.
func reindent(text, from, to string) string {
	lines := strings.SplitAfter(text, "\n")
	for i, line := range lines[1:] {
		if strings.Trim(line, "\r\n") == "" {
			continue
		}
		rest, found := strings.CutPrefix(line, from)
		if !found {
			rest = strings.TrimLeft(line, " \t")
		}
		lines[i+1] = to + rest
	}
	return strings.Join(lines, "")
}
