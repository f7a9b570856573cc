package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// part is where one document stands in a file.
type part struct {
	start, end int
	json       bool
}

var jsonOpening = regexp.MustCompile(`^\s*\{\s*"`)

// split cuts text where apimachinery's YAMLOrJSONDecoder does, which cannot say where that was.
// It stops once there are more parts than an input may have.
func split(text string) ([]part, []textFault) {
	if !utilyaml.IsJSONBuffer([]byte(text)) {
		return splitYAML(text, 0)
	}
	var parts []part
	decoder := json.NewDecoder(strings.NewReader(text))
	for end := 0; ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) || len(parts) > maxInputObjects {
			return parts, nil
		}
		if err == nil {
			end = int(decoder.InputOffset())
			parts = append(parts, part{start: end - len(value), end: end, json: true})
			continue
		}
		// Until two values have made it a JSON stream, kubectl tries the rest as YAML.
		if len(parts) < 2 {
			rest, faults := splitYAML(text, end)
			if len(rest) == 0 || !jsonOpening.MatchString(text[end:]) || isYAML(text[rest[0].start:rest[0].end]) {
				return append(parts, rest...), faults
			}
		}
		return parts, []textFault{jsonFault(text, end)}
	}
}

func isYAML(text string) bool {
	_, fault := parseValue(text, false)
	return fault == nil
}

// jsonFault explains why the value that follows start is not JSON.
func jsonFault(text string, start int) textFault {
	err := json.NewDecoder(strings.NewReader(text[start:])).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := start + max(int(syntax.Offset)-1, 0)
		if fault, found := foreignText(text, strings.LastIndexByte(text[:at], '\n')+1, at); found {
			return textFault{fault.offset, "invalid JSON: " + fault.message}
		}
		return textFault{at, "invalid JSON: " + syntax.Error()}
	}
	return textFault{len(strings.TrimRight(text, " \t\r\n")), "invalid JSON: it ends too early; close each bracket and quote"}
}

func splitYAML(text string, start int) (parts []part, faults []textFault) {
	// fresh says that kubectl has nothing of the next document yet, not even its separator.
	fresh, damaged := true, false
	add := func(end int) {
		if start < end && !damaged {
			parts = append(parts, part{start: start, end: end})
		}
	}
	offset := start
	for line := range strings.Lines(text[start:]) {
		if len(parts) > maxInputObjects {
			return parts, faults
		}
		if rest, found := strings.CutPrefix(line, "---"); found {
			if fix := separatorFix(rest, fresh); fix != "" {
				faults = append(faults, textFault{offset, "kubectl allows only a comment after ---; " + fix})
			}
			add(offset)
			start, fresh, damaged = offset+len(line), !fresh, false
		} else {
			// Files that were joined with cat keep their marks.
			if marked := strings.HasPrefix(line, byteOrderMark); marked && fresh {
				start += len(byteOrderMark)
			} else if marked {
				faults, damaged = append(faults, textFault{offset, "kubectl takes the invisible byte-order mark on this line for text; remove it"}), true
			}
			fresh = false
		}
		offset, faults = offset+len(line), faults[:min(len(faults), maxProblems+1)]
	}
	add(len(text))
	return parts, faults
}

var yamlSeparatorRest = regexp.MustCompile(`^([ \t]+(#.*)?)?$`)

// separatorFix says what to do about the text after ---, or nothing if it is fine.
// A separator that opens a document goes to the YAML parser too, which is stricter.
func separatorFix(rest string, opens bool) string {
	trimmed := strings.TrimSpace(rest)
	switch {
	case strings.Contains(trimmed, "\r"):
		return loneCRFix
	case trimmed != "" && trimmed[0] != '#':
		return "put the rest on the next line"
	case opens && !yamlSeparatorRest.MatchString(strings.TrimRight(rest, "\r\n")):
		return "put one plain space before the #, or remove the rest"
	}
	return ""
}

const loneCRFix = "its lines end in CR alone, so save the file with LF or CRLF"
