// Package fault holds what a rule finds, and turns it into a message.
package fault

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// How many characters of each part a message shows. A path and a detail may repeat a name of any length.
const (
	maxShownValue  = 100
	maxShownPath   = 400
	maxShownDetail = 1000
)

// Fault is one thing that a rule found.
type Fault struct {
	// Rule is the rule's stable name. It is also the reason of conditions and events.
	Rule string
	// Path is the field's path.
	Path string
	// Value is the bad value, or nil where there is none or where it may be a password.
	Value any
	// Detail says what is wrong and how to fix it.
	Detail string

	// Identity replaces the default Key, where two faults with other paths or values are the same one.
	Identity string
	// Excess is how far the value is from a valid one. An update may lower it, and is refused if it raises it.
	Excess int64
}

// List collects what one rule finds.
type List []Fault

// Add records a fault with the default Key.
func (l *List) Add(path string, value any, format string, args ...any) {
	l.Append(Fault{Path: path, Value: value, Detail: fmt.Sprintf(format, args...)})
}

// Append records faults as they are.
func (l *List) Append(faults ...Fault) { *l = append(*l, faults...) }

// Message is the fault without its path, on one line.
func (f Fault) Message() string {
	detail := abridged(f.Detail, maxShownDetail)
	if f.Value == nil {
		return OneLine(detail)
	}
	value := []rune(JSON(f.Value))
	if len(value) > maxShownValue {
		value = append(value[:maxShownValue], []rune("...")...)
	}
	return OneLine(fmt.Sprintf("Invalid value: %s: %s", string(value), detail))
}

// Field is the path, on one line.
func (f Fault) Field() string { return OneLine(abridged(f.Path, maxShownPath)) }

// String is the path and the message, on one line.
func (f Fault) String() string {
	return f.Field() + ": " + f.Message()
}

// abridged leaves out the middle of a long text, since its end holds the fix.
func abridged(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most/2]) + "..." + string(runes[len(runes)-most/2:])
	}
	return text
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Key is equal for a stored fault and a new one of the same rule if they are the same fault. It leaves out
// list indices, so that an item may move, and the value of a fault with an Excess, so that it may improve.
func (f Fault) Key() string {
	if f.Identity != "" {
		return f.Identity
	}
	path := listIndex.ReplaceAllString(f.Path, "[]")
	if f.Excess > 0 {
		return path
	}
	return path + "=" + JSON(f.Value)
}

// JSON writes a value as messages show it.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}

// OneLine replaces control characters, for which the API server would drop a whole warning, and which can drive a terminal.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Recreate is the way out of every setting that cannot change.
const Recreate = "create a second object with the wanted setting, import the data with a ValkeyImport, then move the clients (with no data to keep, delete this one and its claims, and apply again)"

// Item is the path of a list's item or a map's entry.
func Item[K int | ~string](path string, key K) string { return fmt.Sprintf("%s[%v]", path, key) }
