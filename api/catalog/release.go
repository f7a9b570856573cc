// Package catalog describes Valkey's directives and commands per minor release.
//
// The data is probed from real servers. To add a release, run this at the top of the repository:
//
//	go run ./cmd/generate catalog SERVER_BINARY...
//
// Everything that the package returns is shared between callers and must not be changed.
package catalog

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Release describes one minor release of Valkey. Its lists are sorted by name.
type Release struct {
	Major int `json:"major"`
	Minor int `json:"minor"`
	// ProbedVersion is the full version of the server that the data came from.
	ProbedVersion string      `json:"probedVersion"`
	Directives    []Directive `json:"directives"`
	// Retired are the names that a file may still hold, and that the server passes over.
	Retired []string `json:"retired"`
	// DatabaseACL tells whether ACL rules can limit a user to some databases, as in "db=0,1".
	DatabaseACL bool `json:"databaseACL"`
	// Commands holds subcommands too, under the names that ACL rules use.
	Commands []Command `json:"commands"`
	// Categories are the ACL categories, without "@". The server does not list "all" among them.
	Categories []string `json:"categories"`

	directives map[string]Directive
	commands   map[string]Command
}

// Command is a command or a subcommand.
type Command struct {
	// Name is in lower case: "get", or "config|get" for a subcommand.
	Name string `json:"name"`
	// Categories are the ACL categories that include the command, without "@".
	Categories []string `json:"categories,omitempty"`
	// Replicates tells whether the command can change data, and so reach a replica or a migration's target.
	// That is false of one that runs a script, since only the script's own commands are sent.
	Replicates bool `json:"replicates,omitempty"`
}

// String returns the release's number, such as "9.1".
func (r *Release) String() string {
	return fmt.Sprintf("%d.%d", r.Major, r.Minor)
}

// Directive finds a directive by its name or an alias, ignoring case.
func (r *Release) Directive(name string) (Directive, bool) {
	directive, found := r.directives[FoldCase(name)]
	return directive, found
}

// DirectiveNames lists the name of each directive, followed by its aliases.
func (r *Release) DirectiveNames() []string {
	names := make([]string, 0, len(r.directives))
	for i := range r.Directives {
		names = append(append(names, r.Directives[i].Name), r.Directives[i].Aliases...)
	}
	return names
}

// Command finds a command, or a subcommand such as "config|get", ignoring case.
func (r *Release) Command(name string) (Command, bool) {
	command, found := r.commands[FoldCase(name)]
	return command, found
}

// FirstLater returns the oldest release after this one that passes the test, or nil.
func (r *Release) FirstLater(test func(*Release) bool) *Release {
	for _, later := range releases() {
		if later.compare(r.Major, r.Minor) > 0 && test(later) {
			return later
		}
	}
	return nil
}

// Releases returns every release in the catalog, oldest first.
func Releases() []*Release {
	return slices.Clone(releases())
}

//go:embed releases/*.json
var files embed.FS

var releases = sync.OnceValue(func() (all []*Release) {
	entries, _ := files.ReadDir("releases") // Embedded files can always be read.
	for _, entry := range entries {
		text, _ := files.ReadFile("releases/" + entry.Name())
		release := &Release{}
		if err := json.Unmarshal(text, release); err != nil {
			panic(fmt.Sprintf("the embedded catalog is broken, generate it again: %s: %v", entry.Name(), err))
		}
		release.index()
		all = append(all, release)
	}
	slices.SortFunc(all, func(a, b *Release) int { return a.compare(b.Major, b.Minor) })
	return all
})

func (r *Release) index() {
	r.directives = make(map[string]Directive, len(r.Directives))
	for _, directive := range r.Directives {
		r.directives[directive.Name] = directive
		for _, alias := range directive.Aliases {
			r.directives[alias] = directive
		}
	}
	r.commands = make(map[string]Command, len(r.Commands))
	for _, command := range r.Commands {
		r.commands[command.Name] = command
	}
}

func (r *Release) compare(major, minor int) int {
	return cmp.Or(cmp.Compare(r.Major, major), cmp.Compare(r.Minor, minor))
}

// FoldCase gives lower case as the server does; strings.ToLower would also turn the Kelvin sign into "k".
func FoldCase(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
