package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// yamlBreaks are the characters at which the YAML parsers count a new line.
const yamlBreaks = "\r\n\u0085\u2028\u2029"

// parseNodes finds the positions in a document that parseValue has accepted.
func parseNodes(text string, isJSON bool) (*Node, *textFault) {
	if isJSON {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		root, err := jsonNode(decoder, text)
		if err != nil {
			return nil, &textFault{int(decoder.InputOffset()), "invalid JSON: " + err.Error()}
		}
		return root, nil
	}

	// Going through runes replaces each byte that is not UTF-8 by one character, so columns stay true.
	decoder := yaml.NewDecoder(strings.NewReader(string([]rune(text))))
	builder := nodeBuilder{text: text, lines: lineStarts(text, yamlBreaks), anchors: map[*yaml.Node]*Node{}}
	var first, second yaml.Node
	if err := decoder.Decode(&first); err != nil {
		return nil, yamlFault(text, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		line := second.Line
		if err != nil {
			line, _ = yamlCause(err)
			line++
		}
		fix := "put --- between documents, and indent each one evenly"
		if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
			fix = loneCRFix
		}
		return nil, &textFault{builder.offset(line, 1), "the document ends before this line, and kubectl would ignore the rest in silence; " + fix}
	}
	return builder.build(first.Content[0]), nil
}

func jsonNode(decoder *json.Decoder, text string) (*Node, error) {
	node := &Node{Offset: len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], " \t\r\n,:"))}
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	opening, isCollection := token.(json.Delim)
	if !isCollection {
		var quoted bool
		if node.Text, quoted = token.(string); !quoted {
			node.Text, node.Plain = text[node.Offset:decoder.InputOffset()], true
		}
		return node, nil
	}
	node.Kind, node.Flow = Sequence, true
	for decoder.More() {
		child, err := jsonNode(decoder, text)
		if err != nil {
			return nil, err
		}
		node.Items = append(node.Items, child)
	}
	if opening == '{' {
		for i := 0; i < len(node.Items); i += 2 {
			node.Entries = append(node.Entries, Entry{Name: node.Items[i].Text, Key: node.Items[i], Value: node.Items[i+1], Holder: node})
		}
		node.Kind, node.Items = Mapping, nil
	}
	_, err = decoder.Token()
	return node, err
}

type nodeBuilder struct {
	text    string
	lines   []int
	anchors map[*yaml.Node]*Node
	// The last position is kept so that one long line is not walked again for each node.
	line, column, at int
}

func (b *nodeBuilder) offset(line, column int) int {
	if line != b.line || column < b.column {
		b.line, b.column, b.at = line, 1, b.lines[min(max(line, 1), len(b.lines))-1]
	}
	for ; b.column < column; b.column++ {
		_, size := utf8.DecodeRuneInString(b.text[b.at:])
		b.at += size
	}
	return b.at
}

func (b *nodeBuilder) build(source *yaml.Node) *Node {
	node := &Node{Offset: b.offset(source.Line, source.Column), Flow: source.Style&yaml.FlowStyle != 0, Text: source.Value}
	if source.Anchor != "" {
		b.anchors[source] = node
	}
	switch source.Kind {
	case yaml.AliasNode:
		node.Kind, node.target = Alias, b.anchors[source.Alias]
	case yaml.SequenceNode:
		node.Kind = Sequence
		for _, item := range source.Content {
			node.Items = append(node.Items, b.build(item))
		}
	case yaml.MappingNode:
		node.Kind = Mapping
		for i := 0; i < len(source.Content); i += 2 {
			key, value := b.build(source.Content[i]), b.build(source.Content[i+1])
			node.Entries = append(node.Entries, Entry{
				Name: keyName(key.Resolved()), Key: key, Value: value, Holder: node, merge: source.Content[i].Tag == "!!merge",
			})
		}
	default:
		node.Plain = source.Style == 0
	}
	return node
}

var maybeNotText = regexp.MustCompile(`^([-+.0-9].*|(?i:y|n|yes|no|on|off|true|false))$`)

// keyName asks kubectl's parser about a key that it may take for a number or a boolean.
func keyName(key *Node) string {
	if key.Plain && maybeNotText.MatchString(key.Text) {
		var parsed map[string]int
		if data, err := yamlToJSON(key.Text + ": 0"); err == nil && json.Unmarshal(data, &parsed) == nil {
			for name := range parsed {
				return name
			}
		}
	}
	return key.Text
}
