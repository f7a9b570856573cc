// Package manifests finds the examples in the docs. Its tests check each of them, and the samples, on a real API server.
//
// Every fence names its language. Each document of a yaml block, or of a here-document in a shell block, is one of these:
//
//   - A whole manifest, which is dry-run with strict field validation.
//   - A fragment, which has only some of apiVersion, kind, metadata, spec and status. It is laid over a ValkeyCluster, or
//     over the kind that a comment such as "# ValkeyNode" names.
//   - Another file, whose first line is a comment with its name. Helm values are rendered, and the rest is parsed.
//
// A comment "# Refused", or "# Refused: TEXT", marks an example that must be refused. A comment "# stored: VALUE" makes
// the example an update, and gives the old value of the next key. A quoted line of code straight after the block is the
// message that the example draws: a warning under the heading "Warnings", and elsewhere a refusal. After a line that
// starts "Only on stored objects", it is the audit's message.
package manifests

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// Pages maps the path of each README, and of each page at any depth under docs, to its text.
func Pages(repository fs.FS) (map[string]string, error) {
	names := []string{"README.md", "test/e2e/README.md"}
	err := fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	pages := map[string]string{}
	for _, name := range names {
		text, err := fs.ReadFile(repository, name)
		if err != nil {
			return nil, err
		}
		pages[name] = string(text)
	}
	return pages, nil
}

// Block is a fenced block of a Markdown page.
type Block struct {
	// Line is the line of the opening fence, from 1.
	Line int
	// Language is the first word after that fence, and Text is what the fences enclose.
	Language, Text string
	// Section is the last second-level heading before the block, and Lead the last line of text.
	Section, Lead string
	// Message is the code that is quoted on the line after the block, if any.
	Message string
}

var (
	openingFence = regexp.MustCompile("^([ >]*)(```+|~~~+) *([^ `]*)[^`]*$")
	quotedCode   = regexp.MustCompile("^> `(.*)`$")
)

// Blocks returns a page's fenced blocks, also those in lists and quotes.
func Blocks(page string) ([]Block, error) {
	var blocks []Block
	var section, lead string
	lines := strings.Split(page, "\n")
	for i := 0; i < len(lines); i++ {
		if heading, ok := strings.CutPrefix(lines[i], "## "); ok {
			section = heading
		}
		opening := openingFence.FindStringSubmatch(lines[i])
		if opening == nil {
			lead = cmp.Or(lines[i], lead)
			continue
		}
		block, indent, fence := Block{Line: i + 1, Language: opening[3], Section: section, Lead: lead}, opening[1], opening[2]
		for i++; i < len(lines) && strings.Trim(lines[i], " >") != fence; i++ {
			block.Text += strings.TrimPrefix(lines[i], indent) + "\n"
		}
		if i == len(lines) {
			return nil, fmt.Errorf("the block at line %d is never closed", block.Line)
		}
		if i+1 < len(lines) {
			if quoted := quotedCode.FindStringSubmatch(lines[i+1]); quoted != nil {
				block.Message = quoted[1]
			}
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}
