package config

import (
	"fmt"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// argumentGroup is one directive on valkey-server's command line. A bare first word has no name.
type argumentGroup struct {
	path  string
	name  string
	words []string
}

// serverArguments groups the server's args as the server does.
func (s *Setup) serverArguments() []argumentGroup {
	var groups []argumentGroup
	for i, container := range s.Spec.Containers {
		if container.Name != render.ServerContainer || len(container.Command) > 0 || len(container.Args) == 0 {
			continue
		}
		groups = nil // a later entry's args replace an earlier one's
		args := agent.OwnArguments(container.Args)
		for j, arg := range args {
			path := fmt.Sprintf("spec.containers[%d].args[%d]", i, len(container.Args)-len(args)+j)
			option, isOption := strings.CutPrefix(arg, "--")
			last := len(groups) - 1
			// What follows a name is its value, whatever it looks like. Only save may have none.
			awaitsValue := last >= 0 && groups[last].name != "" && len(groups[last].words) == 0 && !strings.EqualFold(groups[last].name, "save")
			switch words := strings.Fields(option); {
			case isOption && !awaitsValue && len(words) > 0:
				groups = append(groups, argumentGroup{path: path, name: words[0], words: words[1:]})
			case last < 0:
				groups = append(groups, argumentGroup{path: path, words: []string{arg}})
			default:
				groups[last].words = append(groups[last].words, arg)
			}
		}
	}
	return groups
}

// InvalidServerArguments holds args to the names and grammar of config. No value is shown, since any may be a password.
func InvalidServerArguments(setup *Setup, faults *fault.List) {
	for _, group := range setup.serverArguments() {
		text := strings.Join(group.words, " ")
		if detail := setup.argumentProblem(group.name, text); detail != "" {
			faults.Append(fault.Fault{Path: group.path, Detail: detail, Identity: group.name + "=" + text})
		}
	}
}

func (s *Setup) argumentProblem(name, text string) string {
	// The kubelet expands $(NAME) into what nobody knows yet.
	expands := strings.Contains(text, "$(")
	switch {
	case strings.Contains(name, "$("), name == "" && expands, strings.EqualFold(name, "include"):
		return ""
	case name == "":
		return "the server would read this as a config file; begin with a directive, such as --loadmodule, or use config"
	}
	entry := s.withValue(s.classify(name), text)
	switch entry.class {
	case entryForbidden:
		return "--" + entry.name + " " + forbiddenWords[entry.name]
	case entryOwned:
		return s.whyOwned(entry.name, "--"+entry.name)
	case entryUnknown:
		return fmt.Sprintf("Valkey %s has no such directive; %s", s.Release, confgrammar.NameHint(s.Release, name))
	case entryRetired, entryUnverified:
		return ""
	case entryKnown, entryModule:
	}
	if problem := entry.problem; problem != nil && !expands && (s.VersionKnown || !problem.ByRelease) {
		return "--" + entry.name + " " + problem.Detail
	}
	if _, reached := s.overMemoryLimit(text); reached && entry.name == "maxmemory" {
		return "--maxmemory must be below the server's memory limit; lower it, or set it in config"
	}
	return ""
}
