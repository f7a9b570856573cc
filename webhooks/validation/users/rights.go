package users

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/users/aclgrammar"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// WithoutRights warns of a user that can log in, and then can run no command or reach no key.
func WithoutRights(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		if !ptr.Deref(user.Enabled, true) || ptr.Deref(user.ResetPass, false) {
			continue
		}
		allowed, rules := ptr.Deref(user.Commands, v1alpha2.CommandRules{}).Allow, strings.ToLower(user.Permissions)
		keys := ptr.Deref(user.Keys, v1alpha2.KeyPatterns{})
		hasKeys := len(keys.ReadWrite)+len(keys.ReadOnly)+len(keys.WriteOnly) > 0 || strings.Contains(rules, "~") || strings.Contains(rules, "allkeys")
		switch {
		case user.Preset != "":
		case len(allowed) == 0 && !strings.Contains(rules, "+") && !strings.Contains(rules, "allcommands"):
			faults.Append(userFault(i, user, "commands.allow", nil,
				`is empty, so the user can log in and cannot even PING; set preset to ReadWrite, or allow what it needs and name its keys too`))
		case !hasKeys && slices.ContainsFunc(allowed, func(entry string) bool { return slices.Contains([]string{"@all", "@read", "@write"}, entry) }):
			faults.Append(userFault(i, user, "keys", nil,
				`is empty, so every command on a key is refused; name the user's keys, such as readWrite: ["*"]`))
		}
	}
}

// WritesNotGiven warns of keys that a ReadOnly user has no command to write.
func WritesNotGiven(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		keys := ptr.Deref(user.Keys, v1alpha2.KeyPatterns{})
		widened := len(ptr.Deref(user.Commands, v1alpha2.CommandRules{}).Allow) > 0 || strings.Contains(user.Permissions, "+")
		if user.Preset == v1alpha2.PresetReadOnly && len(keys.ReadWrite)+len(keys.WriteOnly) > 0 && !widened {
			faults.Append(userFault(i, user, "keys", nil, "names keys to write, and the preset ReadOnly has no command that writes; use keys.readOnly, or the preset ReadWrite"))
		}
	}
}

// AllowedAndDenied warns of an entry of allow that deny, which comes later, takes away whole.
func AllowedAndDenied(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		commands, denied := ptr.Deref(user.Commands, v1alpha2.CommandRules{}), map[string]bool{}
		for _, entry := range commands.Deny {
			denied[catalog.FoldCase(entry)] = true
		}
		for j, entry := range commands.Allow {
			covering := rulesCovering(set.Server.Release, catalog.FoldCase(entry))
			if k := slices.IndexFunc(covering, func(rule string) bool { return denied[rule] }); k >= 0 && !slices.Contains(strings.Fields(user.Permissions), "+"+entry) {
				faults.Append(userFault(i, user, fmt.Sprintf("commands.allow[%d]", j), entry, fmt.Sprintf(
					`deny has %s, which applies later and takes it away again; remove one of the two or, to make an exception, write "+%s" in permissions`,
					covering[k], entry)))
			}
		}
	}
}

// rulesCovering lists the rules that include all of a command, a subcommand or a category; none for what is neither.
func rulesCovering(release *catalog.Release, name string) []string {
	if category, isCategory := strings.CutPrefix(name, "@"); isCategory && (category == "all" || slices.Contains(release.Categories, category)) {
		return []string{name, "@all"}
	}
	command, known := release.Command(name)
	if !known {
		return nil
	}
	parent, _, _ := strings.Cut(name, "|")
	rules := []string{name, parent, "@all"}
	// A category that a command with subcommands has is not theirs.
	if !aclgrammar.HasSubcommands(release, name) {
		for _, category := range command.Categories {
			rules = append(rules, "@"+category)
		}
	}
	return rules
}

// PrefixedPatterns warns of a pattern that begins with the sign of an ACL rule, which the operator adds itself.
func PrefixedPatterns(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		for _, list := range render.PatternLists(user) {
			signs := []string{"~", "%R~", "%W~", "%RW~"}
			if list.Prefix == "&" {
				signs = []string{"&"}
			}
			for j, entry := range list.Entries {
				if k := slices.IndexFunc(signs, func(sign string) bool { return strings.HasPrefix(entry, sign) }); k >= 0 && render.IsWord(entry) {
					faults.Append(userFault(i, user, fmt.Sprintf("%s[%d]", list.Field, j), entry, fmt.Sprintf(
						"matches only names that begin with %[1]s, since the operator adds the sign of the rule itself; remove the %[1]s", signs[k])))
				}
			}
		}
	}
}
