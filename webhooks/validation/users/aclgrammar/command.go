package aclgrammar

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/webhooks/validation/nearest"
)

// plausibleName matches what a module or a later release could call a command or a category.
var plausibleName = regexp.MustCompile(`^(@[a-z0-9_-]+|[a-z0-9_][^|"'()@,]*(\|[^|"'()@,]+)?)$`)

// command judges what follows + or -, in lower case.
func (s Server) command(name string, allow bool) *Problem {
	if known(s.Release, name) {
		return nil
	}
	parent, argument, hasArgument := strings.Cut(name, "|")
	_, parentKnown := s.Release.Command(parent)
	switch {
	case name == "":
		return problem("names no command; give a command such as get, a subcommand such as config|get, or a category such as @read")
	case hasArgument && (argument == "" || strings.Contains(argument, "|")):
		return problem("a subcommand is two names with one bar between them, such as config|get")
	case hasArgument && parentKnown && !HasSubcommands(s.Release, parent):
		return firstArgument(argument, allow)
	}
	kind := "command"
	if strings.HasPrefix(name, "@") {
		kind = "category"
	} else if parentKnown {
		kind = "subcommand"
	}
	found := &Problem{
		Detail: fmt.Sprintf("Valkey %s has no such %s", s.Release, kind),
		Hint:   s.commandHint(name),
		// A module cannot add a subcommand to one of the server's commands.
		Doubtful: plausibleName.MatchString(name) && (!s.VersionKnown || s.Modules && !parentKnown),
	}
	if found.Hint == "" && !found.Doubtful {
		found.Detail += "; correct it, or load the module that has it"
	}
	return found
}

// firstArgument judges the old form that allows a command with one first argument, as in select|0.
func firstArgument(argument string, allow bool) *Problem {
	if !allow {
		return problem("this command has no subcommands, and a first argument can only be allowed; deny the whole command")
	}
	if strings.ContainsAny(argument, `"'`) {
		return problem("a quote in a first argument can crash the server when it lists the user; remove it")
	}
	return nil
}

func known(release *catalog.Release, name string) bool {
	if category, isCategory := strings.CutPrefix(name, "@"); isCategory {
		return category == "all" || slices.Contains(release.Categories, category)
	}
	_, found := release.Command(name)
	return found
}

// HasSubcommands reports a command such as config.
func HasSubcommands(release *catalog.Release, name string) bool {
	prefix := name + "|"
	i, _ := slices.BinarySearchFunc(release.Commands, prefix, func(c catalog.Command, name string) int { return strings.Compare(c.Name, name) })
	return i < len(release.Commands) && strings.HasPrefix(release.Commands[i].Name, prefix)
}

func (s Server) commandHint(name string) string {
	if hint := s.laterRelease(func(r *catalog.Release) bool { return known(r, name) }); hint != "" {
		return hint
	}
	bare := strings.TrimLeft(name, "+-@")
	if bare == "*" {
		bare = "all"
	}
	for _, meant := range []string{strings.TrimLeft(name, "+-"), bare, "@" + bare} {
		if known(s.Release, meant) {
			return fmt.Sprintf("did you mean %q?", meant)
		}
	}
	candidates := func(yield func(string) bool) {
		for _, command := range s.Release.Commands {
			if !yield(command.Name) {
				return
			}
		}
	}
	prefix := ""
	if strings.HasPrefix(name, "@") {
		prefix, candidates = "@", slices.Values(append([]string{"all"}, s.Release.Categories...))
	}
	if meant, found := nearest.Word(bare, candidates); found {
		return fmt.Sprintf("did you mean %q?", prefix+meant)
	}
	return ""
}

var plausibleKeyword = regexp.MustCompile(`^[a-z][a-z-]*([-+]?=.*)?$`)

func (s Server) unknownRule(rule string) *Problem {
	if slices.Contains(userKeywords, rule) || isPasswordRule(rule) || rule[0] == '(' {
		return problem("a selector holds only keys, channels, commands and databases; move this rule out of the parentheses")
	}
	found := problem("is no rule; a rule is a keyword such as allkeys, or begins with one of + - ~ %% & > # (")
	if known(s.Release, rule) {
		found.Hint = "put + before a command or a category to allow it, or - to deny it"
		return found
	}
	if meant, near := nearest.Word(rule, slices.Values(slices.Concat(userKeywords, selectorKeywords))); near {
		found.Hint = fmt.Sprintf("did you mean %q?", meant)
	}
	found.Doubtful = !s.VersionKnown && plausibleKeyword.MatchString(rule)
	return found
}
