// Package redisconf turns the redis.conf and the ACL file of an old server into the spec of a Valkey.
package redisconf

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
)

// maxFileSize is ten times the file that Redis ships.
const maxFileSize = 1 << 20

// Line is one directive. Its name is in lower case.
type Line struct {
	manifest.Position
	Name string
	Args []string
}

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	// word is a bare one, which may end in a quoted part. White space or the line's end must follow.
	word   = regexp.MustCompile(`^([^\s"']*)(?:"((?:\\.|[^"\\])*)"|'((?:\\'|[^'])*)')?(?:\s+|$)`)
	escape = regexp.MustCompile(`\\x[0-9a-fA-F]{2}|\\.`)
)

// Read fails where the server would. No error shows a line's text, which may be a password.
func Read(name string, file io.Reader) (lines []Line, err error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: has more than %d MiB; give the server's configuration, and not its data", name, maxFileSize>>20)
	}
	text, err := manifest.DecodeText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i, line := range lineEnd.Split(text, -1) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		at := manifest.Position{File: name, Line: i + 1}
		words, balanced := split(line)
		switch {
		case !balanced:
			return nil, fmt.Errorf("%s: has a quote that is not closed, or not followed by a space; correct it", at)
		case !confgrammar.WellFormed(words[0]) || len(words) == 1:
			return nil, fmt.Errorf("%s: is no directive; write a name, a plain space and a value, or begin a comment with #", at)
		}
		lines = append(lines, Line{at, strings.ToLower(words[0]), words[1:]})
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s: has no directive; give the file that the server starts with", name)
	}
	return lines, nil
}

func split(line string) (words []string, balanced bool) {
	if name, _, _ := strings.Cut(line, " "); strings.EqualFold(name, "user") && !strings.Contains(line, ` "`) {
		return strings.Fields(line), true // an ACL file has no quoting, so a password may hold a quote
	}
	for line != "" {
		parts := word.FindStringSubmatch(line)
		if parts == nil {
			return nil, false
		}
		words = append(words, parts[1]+escape.ReplaceAllStringFunc(parts[2], unescape)+strings.ReplaceAll(parts[3], `\'`, "'"))
		line = line[len(parts[0]):]
	}
	return words, true
}

func unescape(sequence string) string {
	if text, err := strconv.Unquote(`"` + sequence + `"`); err == nil && strings.Contains("xnrtba", sequence[1:2]) {
		return text
	}
	return sequence[1:]
}
