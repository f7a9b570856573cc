package manifest

import (
	"errors"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: |json: )?(?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)$`)

// yamlCause splits a parser's error into its line, or 0, and its cause.
func yamlCause(err error) (int, string) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	cause := match[2]
	// These go on to print Go values, which may hold a password.
	for _, short := range []string{"invalid map key", "unsupported map key"} {
		if strings.HasPrefix(cause, short) {
			cause = short
		}
	}
	return line, cause
}

// yamlAdvice is what to do about a cause, and how to correct the line that the parser gives.
type yamlAdvice struct {
	cause, fix string
	// fromZero marks the causes whose line counts from 0, and late those noticed only further down.
	fromZero, late bool
}

var yamlAdvices = []yamlAdvice{
	{cause: "did not find expected key", fromZero: true, fix: "check the indentation and the quotes"},
	{cause: "did not find expected '-'", fromZero: true, fix: "check the indentation"},
	{cause: "did not find expected ','", fromZero: true, fix: "a comma or a closing bracket is missing, here or above"},
	{cause: "did not find expected node", fromZero: true, fix: "a value is missing, or needs quotes"},
	{cause: "did not find expected <document", fromZero: true, fix: "kubectl takes no % directives, so remove them"},
	{cause: "could not find expected ':'", late: true, fix: "write key: value, with a space after the colon"},
	{cause: "found unexpected end of stream", late: true, fix: "close the quote"},
	{cause: "mapping values are not allowed", fix: `check the indentation, and put quotes around a value that holds ": "`},
	{cause: "found character that cannot start", fix: "indent with spaces, not tabs, and put quotes around a value that begins with @, % or `"},
	{cause: "found a tab character", fix: "indent with spaces"},
	{cause: "did not find expected alphabetic", fix: "put quotes around a value that begins with * or &"},
	{cause: "unknown anchor", fix: "define it earlier in the same document, or put quotes around a value that begins with *"},
	{cause: "document contains excessive aliasing", fix: "kubectl refuses that too, so write some of the values out"},
	{cause: "unsupported value", fix: "JSON has no such number, so put it in quotes"},
	{cause: "invalid map key", fix: "a key must be text, so put it in quotes"},
	{cause: "unsupported map key", fix: "a key must be text, so put it in quotes"},
	{cause: "control characters", fix: "remove the character"},
}

func yamlFault(text string, err error) *textFault {
	starts := lineStarts(strings.TrimRight(text, "\r\n"), yamlBreaks)
	if limit, passed := errors.AsType[*limitError](err); passed {
		return &textFault{starts[min(max(limit.line, 1), len(starts))-1], limit.message}
	}
	line, cause := yamlCause(err)
	var advice yamlAdvice
	if i := slices.IndexFunc(yamlAdvices, func(a yamlAdvice) bool { return strings.HasPrefix(cause, a.cause) }); i >= 0 {
		advice = yamlAdvices[i]
	}
	switch {
	case line == 0 || advice.late:
		// The fault is on the first line with which the text fails in the same way.
		line = 1 + sort.Search(len(starts)-1, func(i int) bool {
			_, err := yamlToJSON(text[:starts[i+1]])
			if err == nil {
				return false
			}
			_, found := yamlCause(err)
			return found == cause
		})
	case advice.fromZero:
		line++
	}
	line = min(line, len(starts))
	start := starts[line-1]
	if fault, found := foreignText(text, starts[max(line-1-foreignReach, 0)], start); found {
		return &textFault{fault.offset, "invalid YAML: " + fault.message}
	}
	message := "invalid YAML: " + cause
	if advice.fix != "" {
		message += "; " + advice.fix
	}
	return &textFault{start, message}
}

// foreignReach is how many lines a parser may read past foreign text before it fails.
const foreignReach = 3

// foreignTexts come along when a manifest is copied from a page or a chart. A parser's error does not name them.
var foreignTexts = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile("^\\s*```"), "this is a Markdown code fence; remove the line"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "this is a comment in another language's style; remove it, or in YAML begin it with #"},
	{regexp.MustCompile(`^[^"'#]*\{\{`), "this looks like a template; render it first, as helm template does"},
	{regexp.MustCompile(`^[\s-]*(?:[^\s#]+:\s*)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`), "this line has a no-break or other special space; type a plain one in its place"},
	{regexp.MustCompile(`^[^"'#]*[“”‘’]\s*:`), "this line has typographic quotes; type plain ones in their place"},
}

// foreignText looks at the lines from the one that begins at start to the one that holds last.
func foreignText(text string, start, last int) (textFault, bool) {
	for line := range strings.Lines(text[start:]) {
		if start > last {
			break
		}
		for _, foreign := range foreignTexts {
			if foreign.pattern.MatchString(line) {
				return textFault{start, foreign.message}, true
			}
		}
		start += len(line)
	}
	return textFault{}, false
}
