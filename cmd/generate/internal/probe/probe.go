package probe

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/api/catalog"
)

// prober questions one binary. Between steps its server has every directive at the value it booted with.
type prober struct {
	lab
	server *server
	// program is the content of the binary.
	program []byte
}

func probe(binary string) (*catalog.Release, error) {
	path, err := exec.LookPath(binary)
	if err != nil {
		return nil, err
	}
	p := &prober{}
	if p.binary, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if p.program, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	if p.root, err = os.MkdirTemp("", "catalog"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(p.root) }()
	// With this folder, junk is a path that logfile can open.
	if err := os.Mkdir(filepath.Join(p.root, filepath.Dir(junk)), 0o700); err != nil {
		return nil, err
	}
	if p.server, err = p.start(noAddress); err != nil {
		return nil, err
	}
	defer p.server.stop()

	release := &catalog.Release{}
	for _, step := range []func(*catalog.Release) error{p.version, p.commands, p.databaseACL, p.directives, p.retired} {
		if err := step(release); err != nil {
			return nil, err
		}
	}
	return release, nil
}

var versionLine = regexp.MustCompile(`(?m)^valkey_version:(\d+\.\d+\.\d+)`)

func (p *prober) version(release *catalog.Release) error {
	info, err := p.server.do("INFO", "server").ToString()
	if err != nil {
		return err
	}
	match := versionLine.FindStringSubmatch(info)
	if match == nil {
		return fmt.Errorf("INFO has no valkey_version, so this is not a Valkey server: %s", info)
	}
	release.ProbedVersion = match[1]
	_, err = fmt.Sscanf(release.ProbedVersion, "%d.%d", &release.Major, &release.Minor)
	return err
}

func (p *prober) commands(release *catalog.Release) error {
	const nameField, categoriesField, keySpecsField, subcommandsField = 0, 6, 8, 9
	queue, err := p.server.do("COMMAND").ToArray()
	if err != nil {
		return err
	}
	for ; len(queue) > 0; queue = queue[1:] {
		fields, _ := queue[0].ToArray()
		if len(fields) <= subcommandsField {
			return fmt.Errorf("an entry of COMMAND has only %d fields", len(fields))
		}
		// A field of another type reads as empty.
		name, _ := fields[nameField].ToString()
		categories, _ := fields[categoriesField].AsStrSlice()
		keySpecs, _ := fields[keySpecsField].ToArray()
		subcommands, _ := fields[subcommandsField].ToArray()

		command := catalog.Command{Name: name}
		for _, category := range slices.Sorted(slices.Values(categories)) {
			command.Categories = append(command.Categories, strings.TrimPrefix(category, "@"))
		}
		command.Replicates = slices.Contains(categories, "@write") ||
			(slices.ContainsFunc(keySpecs, changesKey) && !slices.Contains(categories, "@scripting"))
		release.Commands = append(release.Commands, command)
		queue = append(queue, subcommands...)
	}
	slices.SortFunc(release.Commands, func(a, b catalog.Command) int { return strings.Compare(a.Name, b.Name) })

	release.Categories, err = p.server.do("ACL", "CAT").AsStrSlice()
	slices.Sort(release.Categories)
	return err
}

// changesKey reads a key specification. COMMAND hides the flag may_replicate, so only this tells of a read that writes.
func changesKey(spec valkey.ValkeyMessage) bool {
	fields, _ := spec.AsMap()
	flags, _ := new(fields["flags"]).AsStrSlice()
	return slices.ContainsFunc(flags, func(flag string) bool { return flag == "RW" || flag == "OW" || flag == "RM" })
}

func (p *prober) databaseACL(release *catalog.Release) error {
	err := p.server.do("ACL", "SETUSER", "probe", "db=0").Error()
	release.DatabaseACL = err == nil
	if _, refused := valkey.IsValkeyErr(err); refused {
		return nil
	}
	return err
}

func (p *prober) directives(release *catalog.Release) error {
	listed, err := p.server.configGet("*")
	if err != nil {
		return err
	}
	names, err := p.names(listed)
	if err != nil {
		return err
	}
	defaults, err := p.defaults(names)
	if err != nil {
		return err
	}
	spellings := map[string][]string{}
	for _, name := range names {
		canonical, err := p.canonicalName(name)
		if err != nil {
			return fmt.Errorf("canonical name of %s: %w", name, err)
		}
		spellings[canonical] = append(spellings[canonical], name)
	}
	for _, name := range slices.Sorted(maps.Keys(spellings)) {
		_, visible := listed[name]
		aliases := slices.DeleteFunc(spellings[name], func(other string) bool { return other == name })
		directive := catalog.Directive{
			Name: name, Aliases: aliases, Hidden: !visible,
			Default: defaults[name], DefaultNote: defaultNotes[name],
		}
		for _, step := range []func(*catalog.Directive) error{p.mutability, p.grammar, p.checkDefault} {
			if err := step(&directive); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		release.Directives = append(release.Directives, directive)
	}
	return nil
}

func (p *prober) mutability(directive *catalog.Directive) error {
	complaint, err := p.parseLive(directive.Name, directive.Default)
	switch {
	case err != nil:
		return err
	case complaint == "":
		directive.Mutable = true
	case strings.Contains(complaint, "protected config"):
		directive.Protected = true
	case strings.Contains(complaint, "immutable config"):
	default:
		return fmt.Errorf("CONFIG SET refuses the default %q: %s", directive.Default, complaint)
	}
	return nil
}
