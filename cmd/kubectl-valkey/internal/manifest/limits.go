package manifest

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on input. A parsed value takes hundreds of bytes, so they count values as well as text.
// The Go runtime reserves most of 1 GiB of address space, so they aim at a heap of 200 MB.
const (
	maxInputBytes     = 16 << 20
	maxInputLines     = 1_000_000
	maxInputValues    = 500_000
	maxInputObjects   = 10_000
	maxDocumentBytes  = 4 << 20
	maxDocumentValues = 150_000
	maxDepth          = 200
	// maxProblems is how many are listed for one file.
	maxProblems = 100
)

// limitError is a document whose aliases make it too large to be read.
type limitError struct {
	// line is where it passes the limit.
	line    int
	message string
}

func (e *limitError) Error() string { return e.message }

const smallerDocuments = "split it into several documents, with --- between them"

// extent is how much a value holds, with each alias written out. A key counts as a value.
type extent struct{ bytes, values, depth int }

func (e *extent) include(child extent) {
	e.bytes, e.values, e.depth = e.bytes+child.bytes, e.values+child.values, max(e.depth, child.depth+1)
}

// excess names the limit on one document that is passed, or is empty.
func (e extent) excess() string {
	switch {
	case e.bytes > maxDocumentBytes:
		return fmt.Sprintf("%d MiB", maxDocumentBytes>>20)
	case e.values > maxDocumentValues:
		return fmt.Sprintf("%d values", maxDocumentValues)
	case e.depth > maxDepth:
		return fmt.Sprintf("%d levels of nesting", maxDepth)
	}
	return ""
}

func (e extent) check() *textFault {
	if excess := e.excess(); excess != "" {
		return &textFault{0, "this document has more than the limit of " + excess + "; " + smallerDocuments}
	}
	return nil
}

// escapedLength counts six bytes for each character that kubectl's JSON writes as an escape.
func escapedLength(text string) int {
	length := len(text)
	for i := range len(text) {
		if c := text[i]; c == '<' || c == '>' || c == '&' || c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			length += len(`\u003c`) - 1
		}
	}
	return length
}

// estimate bounds what a parser will build, since a parser cannot be stopped halfway. Each of these marks brings at most two values.
func estimate(text string) extent {
	size := extent{bytes: escapedLength(text)}
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '[', '{', '?':
			size.values++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				size.values++
			}
		}
	}
	return size
}

func extentOf(value any) extent {
	size := extent{values: 1}
	switch value := value.(type) {
	case string:
		size.bytes = escapedLength(value)
	case []any:
		for _, item := range value {
			size.include(extentOf(item))
		}
	case map[string]any:
		for key, member := range value {
			size.include(extent{bytes: escapedLength(key), values: 1})
			size.include(extentOf(member))
		}
	}
	return size
}

// checkAliases measures a document without writing its aliases out. kubectl's parser bounds how many there are, but not their size.
func checkAliases(text string) error {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		// Advice goes by the lines that kubectl's parser gives, and that one is safe on a text with no alias.
		if _, theirs := yamlToJSON(strings.ReplaceAll(text, "*", "x")); theirs != nil {
			return theirs
		}
		return err
	}
	_, err := anchors{}.measure(&root)
	return err
}

// anchors hold the extent of each anchored node so far.
type anchors map[*yaml.Node]extent

func (a anchors) measure(node *yaml.Node) (extent, error) {
	if node.Kind == yaml.AliasNode {
		// One that lies inside its own anchor finds nothing here, and kubectl's parser refuses it.
		return a[node.Alias], nil
	}
	size := extent{bytes: escapedLength(node.Value), values: 1}
	for _, child := range node.Content {
		inner, err := a.measure(child)
		if err != nil {
			return size, err
		}
		if node.Kind == yaml.DocumentNode {
			return inner, nil
		}
		if size.include(inner); size.excess() != "" {
			return size, &limitError{child.Line, "with its aliases written out, this document has more than the limit of " + size.excess() +
				"; use fewer aliases of large values, or " + smallerDocuments}
		}
	}
	if node.Anchor != "" {
		a[node] = size
	}
	return size, nil
}

// budget is what all the files of one input have used so far.
type budget struct {
	bytes, lines, objects int
	expanded              extent
}

// overrun says which limit on all input is passed, or is empty.
func (b *budget) overrun() string {
	var limit string
	switch {
	case b.bytes > maxInputBytes:
		limit = fmt.Sprintf("%d MiB", maxInputBytes>>20)
	case b.expanded.bytes > maxInputBytes:
		limit = fmt.Sprintf("%d MiB with its aliases written out", maxInputBytes>>20)
	case b.lines > maxInputLines:
		limit = fmt.Sprintf("%d lines", maxInputLines)
	case b.expanded.values > maxInputValues:
		limit = fmt.Sprintf("%d values", maxInputValues)
	case b.objects > maxInputObjects:
		limit = fmt.Sprintf("%d documents and list items", maxInputObjects)
	default:
		return ""
	}
	return "the input has more than the limit of " + limit + ", so the rest is not read; give fewer or smaller files in each run"
}
