package manifest

import (
	"regexp"
	"strings"
)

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
