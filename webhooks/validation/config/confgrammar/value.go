package confgrammar

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/webhooks/validation/nearest"
)

// Problem is why a release does not take a value.
type Problem struct {
	// Detail says what is wrong and how to fix it. It repeats nothing of a free-text value.
	Detail string
	// ByRelease marks a well-formed value that another release might take, such as a new choice.
	ByRelease bool
}

func problem(format string, args ...any) *Problem {
	return &Problem{Detail: fmt.Sprintf(format, args...)}
}

func releaseProblem(format string, args ...any) *Problem {
	return &Problem{Detail: fmt.Sprintf(format, args...), ByRelease: true}
}

// CheckText judges what holds for the value of any directive, known or not.
func CheckText(text string) *Problem {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return problem("has a line break, a tab or another control character; write the value on one line, and each directive under its own key")
	}
	return nil
}

// Parse judges a value of one of a release's directives. Values that mean the same have the same normal form.
func Parse(release *catalog.Release, directive catalog.Directive, text string) (normal string, _ *Problem) {
	normal, found := parse(directive, text)
	if found == nil {
		return normal, nil
	}
	later := release.FirstLater(func(r *catalog.Release) bool {
		changed, has := r.Directive(directive.Name)
		_, stillFound := parse(changed, text)
		return has && stillFound == nil
	})
	if later != nil {
		return "", releaseProblem("this value needs Valkey %s or later; in %s it %s", later, release, found.Detail)
	}
	if tidied := strings.Join(strings.Fields(strings.Trim(strings.TrimSpace(text), `"'`)), " "); tidied != text && tidied != "" {
		if _, stillFound := parse(directive, tidied); stillFound == nil && directive.Type != catalog.TypeString {
			return "", problem("has quotes or spaces that would become part of the value; write %q", tidied)
		}
	}
	return "", found
}

func parse(directive catalog.Directive, text string) (string, *Problem) {
	if found := CheckText(text); found != nil {
		return "", found
	}
	if grammar, own := ownGrammars[directive.Name]; own {
		return grammar(text)
	}
	switch directive.Type {
	case catalog.TypeBool:
		return parseBool(text)
	case catalog.TypeInteger:
		return parseInteger(*directive.Range, text)
	case catalog.TypeOctal:
		return parseOctal(*directive.Range, text)
	case catalog.TypeMemory:
		return parseMemory(*directive.Range, text)
	case catalog.TypeMemoryOrPercent:
		return parseMemoryOrPercent(*directive.Range, text)
	case catalog.TypeEnum:
		return parseChoice(directive.Values, text)
	case catalog.TypeFlags:
		return parseFlags(directive.Values, text)
	case catalog.TypeLetters:
		return parseLetters(directive.Values, text)
	}
	return text, nil
}

// truths are what people write for yes and no.
var truths = map[string]string{
	"true": "yes", "on": "yes", "1": "yes", "y": "yes", "enabled": "yes",
	"false": "no", "off": "no", "0": "no", "n": "no", "disabled": "no",
}

// sameWord compares as the server does. The lengths keep out letters such as the Kelvin sign, which folds to "k".
func sameWord(known, word string) bool {
	return len(known) == len(word) && strings.EqualFold(known, word)
}

func parseBool(text string) (string, *Problem) {
	if sameWord("yes", text) || sameWord("no", text) {
		return strings.ToLower(text), nil
	}
	if meant, found := truths[strings.ToLower(text)]; found {
		return "", problem(`must be "yes" or "no"; write %q`, meant)
	}
	return "", problem(`must be "yes" or "no"`)
}

func parseChoice(choices []string, text string) (string, *Problem) {
	if i := slices.IndexFunc(choices, func(choice string) bool { return sameWord(choice, text) }); i >= 0 {
		return choices[i], nil
	}
	detail := "must be one of " + strings.Join(choices, ", ")
	if meant := truths[strings.ToLower(text)]; slices.Contains(choices, meant) {
		return "", problem("%s; write %q", detail, meant)
	}
	if text == "no" && slices.Contains(choices, "off") {
		return "", problem(`%s; write "off" in quotes, since YAML reads a bare off as false`, detail)
	}
	if meant, found := nearest.Word(text, slices.Values(choices)); found {
		detail += fmt.Sprintf("; did you mean %q?", meant)
	}
	return "", &Problem{Detail: detail, ByRelease: WellFormed(text)}
}

func parseFlags(choices []string, text string) (string, *Problem) {
	var flags []string
	for word := range strings.SplitSeq(text, " ") {
		flag, found := parseChoice(choices, word)
		if found != nil {
			return "", &Problem{Detail: "takes words with one space between them, and each " + found.Detail, ByRelease: found.ByRelease}
		}
		flags = append(flags, flag)
	}
	if slices.Contains(flags, "save") && slices.Contains(flags, "nosave") {
		return "", problem(`cannot have both "save" and "nosave"; remove one`)
	}
	slices.Sort(flags)
	return strings.Join(slices.Compact(flags), " "), nil
}

func parseLetters(letters []string, text string) (string, *Problem) {
	all := strings.Join(letters, "")
	if rest := strings.Trim(text, all); rest != "" {
		isLetter := func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) || strings.ContainsRune(all, r) }
		return "", &Problem{
			Detail:    fmt.Sprintf(`must be made of the letters %s, in that case and with nothing between them, such as "Ex"; "" turns it off`, all),
			ByRelease: !strings.ContainsFunc(rest, func(r rune) bool { return !isLetter(r) }),
		}
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(letters), func(letter string) bool { return !strings.Contains(text, letter) }), ""), nil
}
