package manifest

import (
	"encoding/json"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Tree is a parsed document.
type Tree struct {
	// Value is what kubectl would send, with numbers as int64 or float64.
	Value any
	// Root says where each part of Value was written. It is set if the document has Objects.
	Root *Node
}

// ParseTree reads one document.
func ParseTree(text string, isJSON bool) (Tree, error) {
	value, fault := parseValue(text, isJSON)
	if fault != nil {
		return Tree{}, errors.New(fault.message)
	}
	root, fault := parseNodes(text, isJSON)
	if fault != nil {
		return Tree{}, errors.New(fault.message)
	}
	return Tree{Value: value, Root: root}, nil
}

// parseValue takes kubectl's own steps, so that yes, 0644, 1e3 and merge keys mean what they do there.
func parseValue(text string, isJSON bool) (any, *textFault) {
	if fault := estimate(text).check(); fault != nil {
		return nil, fault
	}
	data := []byte(text)
	var err error
	if !isJSON {
		if data, err = yamlToJSON(text); err != nil {
			return nil, yamlFault(text, err)
		}
	}
	// kubectl decodes and encodes once more, which turns JSON's 1.0 into 1.
	var read, sent any
	if err = utiljson.Unmarshal(data, &read); err == nil {
		if fault := extentOf(read).check(); fault != nil {
			return nil, fault
		}
		data, err = json.Marshal(read)
	}
	if err == nil {
		err = utiljson.Unmarshal(data, &sent)
	}
	if err != nil {
		return nil, &textFault{0, "invalid JSON: " + err.Error()}
	}
	return sent, nil
}

func yamlToJSON(text string) ([]byte, error) {
	text, err := unicode.UTF8.NewDecoder().String(text)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if err := checkAliases(text); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON([]byte(text))
}
