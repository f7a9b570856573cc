package validation

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"valkey.io/valkey-operator/webhooks/validation/podspec"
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
	// Value is the bad value, or nil where the fault is that there is none.
	Value any
	// Detail says what is wrong and how to fix it.
	Detail string

	// identity tells the ratchet that a stored fault is the same one. It defaults to Path and
	// Value. Set it where the path can shift, as in a list, or where the value may improve.
	identity string
	// excess is how far the value is from a valid one. The ratchet refuses a rise.
	excess int64
}

// Message is the fault without its path, on one line.
func (f Fault) Message() string {
	detail := abridged(f.Detail, maxShownDetail)
	if f.Value == nil {
		return oneLine(detail)
	}
	value := []rune(asJSON(f.Value))
	if len(value) > maxShownValue {
		value = append(value[:maxShownValue], []rune("...")...)
	}
	return oneLine(fmt.Sprintf("Invalid value: %s: %s", string(value), detail))
}

// Field is the path, on one line.
func (f Fault) Field() string { return oneLine(abridged(f.Path, maxShownPath)) }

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

// faultKey is equal for two faults that are the same one.
type faultKey struct{ rule, identity, path, value string }

func (f Fault) key() faultKey {
	if f.identity != "" {
		return faultKey{rule: f.Rule, identity: f.identity}
	}
	return faultKey{rule: f.Rule, path: f.Path, value: asJSON(f.Value)}
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}

// oneLine replaces control characters, for which the API server would drop a whole warning.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// asFaults keeps list indices out of each fault's identity, so that a stored fault may move in its list.
func asFaults(problems podspec.Problems) []Fault {
	var faults []Fault
	for _, p := range problems {
		fault := Fault{Path: p.Path, Value: p.Value, Detail: p.Detail, identity: listIndex.ReplaceAllString(p.Path, "[]"), excess: max(0, p.Excess)}
		if fault.excess == 0 {
			fault.identity += "=" + asJSON(p.Value)
		}
		faults = append(faults, fault)
	}
	return faults
}

// collected turns a function that adds problems into a rule's check.
func collected[T any](find func(*T, *podspec.Problems)) func(*T) []Fault {
	return func(subject *T) []Fault {
		var problems podspec.Problems
		find(subject, &problems)
		return asFaults(problems)
	}
}
