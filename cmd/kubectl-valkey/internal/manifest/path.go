package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Step is a key of a mapping or an index of a sequence.
type Step struct {
	Key     string
	Index   int
	IsIndex bool
}

// Path leads from a value to one inside it.
type Path []Step

// Keys is the path through the given keys.
func Keys(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// String writes the path as the API server does.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		if step.IsIndex {
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		} else {
			text.WriteString("." + step.Key)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// In returns what the path leads to in a decoded value, or nil.
func (p Path) In(value any) any {
	for _, step := range p {
		members, _ := value.(map[string]any)
		items, _ := value.([]any)
		switch {
		case !step.IsIndex:
			value = members[step.Key]
		case step.Index < len(items):
			value = items[step.Index]
		default:
			return nil
		}
	}
	return value
}

// Under reports whether the path is parent, or leads through it.
func (p Path) Under(parent Path) bool {
	return len(p) >= len(parent) && slices.Equal(p[:len(parent)], parent)
}

var leadingIndex = regexp.MustCompile(`^\[(\d+)\]`)

// Resolve reads a field path, such as spec.users[0].name or spec.config[save], as far as value has it,
// and returns the rest. It needs the value because keys may hold dots and brackets.
func Resolve(value any, field string) (path Path, rest string) {
	for rest = field; rest != ""; {
		step, length := nextStep(value, rest)
		if length == 0 {
			break
		}
		path, rest, value = append(path, step), rest[length:], Path{step}.In(value)
	}
	return path, rest
}

func nextStep(value any, field string) (step Step, length int) {
	if items, ok := value.([]any); ok {
		if match := leadingIndex.FindStringSubmatch(field); match != nil {
			if index, err := strconv.Atoi(match[1]); err == nil && index < len(items) {
				return Step{Index: index, IsIndex: true}, len(match[0])
			}
		}
	}
	members, _ := value.(map[string]any)
	// The longest key wins.
	for end := len(field); end > 0; end-- {
		if end < len(field) && field[end] != '.' && field[end] != '[' {
			continue
		}
		written := field[:end]
		for _, key := range []string{strings.TrimPrefix(written, "."), strings.TrimSuffix(strings.TrimPrefix(written, "["), "]"), written} {
			if _, found := members[key]; found {
				return Step{Key: key}, end
			}
		}
	}
	return Step{}, 0
}
