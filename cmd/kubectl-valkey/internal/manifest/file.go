// Package manifest reads YAML and JSON files as kubectl does, and remembers where each value was written.
package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Position is a place in a file. Line and Column count from 1, and are 0 where the whole file is meant.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String is FILE:LINE, which editors and CI logs turn into a link.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is a reason why input could not be read or rewritten.
type Problem struct {
	Position
	Message string `json:"message"`
}

// String is the position and the message.
func (p Problem) String() string { return p.Position.String() + ": " + p.Message }

// File is one parsed input.
type File struct {
	// Name is the path as it was given, or StdinName.
	Name string
	// Text is the content without its byte-order mark, in UTF-8 and with its own line endings.
	Text string
	// Documents are those that could be read and are not empty.
	Documents []*Document
	// Problems say what could not be read.
	Problems []Problem

	raw      []byte
	encoding textEncoding
	lines    []int
}

// Document is one YAML document or one value of a JSON stream.
type Document struct {
	// Start is the offset of Text in the file's text.
	Start int
	// Text is the document without the separators around it.
	Text string
	// JSON says that kubectl reads it with its JSON parser.
	JSON bool
	Tree
	// Objects are those of this operator's API group, or meant to be. A List gives its items.
	Objects []Object
	// Others are the objects of any other kind.
	Others []Object
	// Lists are the typed lists of this operator's API group, such as a ValkeyClusterList.
	Lists []Object

	file *File
}

// Parse reads a file's content. A document with a problem does not stop the others from being read.
func Parse(name string, data []byte) *File { return parse(name, data, &budget{}) }

func parse(name string, data []byte, used *budget) *File {
	file := &File{Name: name, raw: data}
	refuse := func(message string) *File {
		return &File{Name: name, Problems: []Problem{{Position{File: name}, message}}}
	}
	used.bytes += len(data)
	used.lines += max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r")))
	if used.overrun() != "" {
		return refuse(used.overrun())
	}
	var err error
	if file.Text, file.encoding, err = decodeText(string(data)); err != nil {
		return refuse(err.Error())
	}
	file.lines = lineStarts(file.Text, "\r\n")
	parts, faults := split(file.Text)
	if used.objects += len(parts); used.overrun() != "" {
		return refuse(used.overrun())
	}
	for _, part := range parts {
		if len(faults) > maxProblems {
			break
		}
		document := &Document{Start: part.start, Text: file.Text[part.start:part.end], JSON: part.json, file: file}
		found := document.read(used)
		if used.overrun() != "" {
			return refuse(used.overrun())
		}
		for _, fault := range found {
			faults = append(faults, textFault{part.start + fault.offset, fault.message})
		}
		if len(found) == 0 && document.Value != nil {
			file.Documents = append(file.Documents, document)
		}
	}
	file.report(faults)
	return file
}

func (f *File) report(faults []textFault) {
	slices.SortStableFunc(faults, func(a, b textFault) int { return a.offset - b.offset })
	if len(faults) > maxProblems {
		faults = append(faults[:maxProblems], textFault{faults[maxProblems].offset, "more problems follow; correct those above, and run this again"})
	}
	for _, fault := range faults {
		f.Problems = append(f.Problems, Problem{f.position(fault.offset), fault.message})
	}
}

var namesGroup = regexp.MustCompile(`\b` + regexp.QuoteMeta(group) + `/v\d`)

func (d *Document) read(used *budget) []textFault {
	var fault *textFault
	if d.Value, fault = parseValue(d.Text, d.JSON); fault != nil {
		return []textFault{*fault}
	}
	// Duplicate keys are gone from the value, and still take room among the nodes.
	size := extentOf(d.Value)
	size.values = max(size.values, estimate(d.Text).values)
	used.expanded.include(size)
	if d.collect(d.Value, nil, nil, used); used.overrun() != "" {
		return nil
	}
	// Other people's documents are passed over, whatever is odd about them.
	if d.Value == nil || len(d.Objects)+len(d.Lists) == 0 && !namesGroup.MatchString(d.Text) {
		return nil
	}
	if d.Root, fault = parseNodes(d.Text, d.JSON); fault != nil {
		return []textFault{*fault}
	}
	for _, other := range d.Others {
		if other.Content.Kind() == "" && other.Content.APIVersion() == "" {
			return []textFault{{other.Node().Offset, "this names " + group + " but is not a Kubernetes object; " +
				"put apiVersion and kind at the top level, with --- between objects, or put them in the items of a List"}}
		}
	}
	return d.duplicates()
}

// Position turns an offset in the document's text into a place in its file.
func (d *Document) Position(offset int) Position { return d.file.position(d.Start + offset) }

func (f *File) position(offset int) Position {
	offset = min(offset, len(f.Text))
	line, _ := slices.BinarySearch(f.lines, offset+1)
	return Position{File: f.Name, Line: line, Column: utf8.RuneCountInString(f.Text[f.lines[line-1]:offset]) + 1}
}

// textFault is a problem at an offset of some text.
type textFault struct {
	offset  int
	message string
}

// lineStarts returns the offset of each line, where each of breaks ends one and CRLF counts once.
func lineStarts(text, breaks string) []int {
	starts := []int{0}
	for i, r := range text {
		if (r < ' ' || r >= utf8.RuneSelf) && strings.ContainsRune(breaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
			starts = append(starts, i+utf8.RuneLen(r))
		}
	}
	return starts
}
