// Package docs_test checks the links of the READMEs and the docs. It starts no server.
package docs_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/integration/manifests"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^[ >]*```.*?^[ >]*```+$")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors are those that GitHub gives a page's headings. It numbers the ones that repeat.
func anchors(page string) (all []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		all = append(all, anchor)
	}
	return all
}

// faults lists the relative links that lead nowhere, and the pages that the README does not link to.
func faults(g Gomega, repository fs.FS) (found []string) {
	pages, err := manifests.Pages(repository)
	g.Expect(err).NotTo(HaveOccurred())
	names, listed := slices.Sorted(maps.Keys(pages)), map[string]bool{"README.md": true}
	for _, name := range names {
		prose := inlineCode.ReplaceAllString(fencedBlock.ReplaceAllString(pages[name], ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			listed[target] = listed[target] || name == "README.md"
			if _, err := fs.Stat(repository, target); err != nil {
				found = append(found, name+": no such file: "+match[1])
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				found = append(found, name+": no such heading: "+match[1])
			}
		}
	}
	for _, name := range names {
		if !listed[name] {
			found = append(found, name+": README.md does not link to it")
		}
	}
	return found
}

func TestLinksResolve(t *testing.T) {
	for _, fault := range faults(NewWithT(t), os.DirFS("../..")) {
		t.Error(fault)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	g := NewWithT(t)
	g.Expect(faults(g, fstest.MapFS{
		"README.md":          {Data: []byte("[a](docs/guides/a.md#a-valkeys-spec-1) [b](test/e2e/README.md) [c](https://valkey.io) `[d](code)`")},
		"test/e2e/README.md": {},
		"docs/unlisted.md":   {},
		"docs/guides/a.md":   {Data: []byte("# A Valkey's `spec`\n## A Valkey's `spec`\n```sh\n# comment [e](code)\n```\n[f](#comment) [g](unlisted.md) [h](../unlisted.md)")},
	})).To(ConsistOf(
		"docs/guides/a.md: no such heading: #comment",
		"docs/guides/a.md: no such file: unlisted.md",
		"docs/unlisted.md: README.md does not link to it",
	))
}
