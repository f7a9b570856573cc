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

func aclServer(set *workload.Set) aclgrammar.Server {
	server := aclgrammar.Server{Release: set.Server.Release, VersionKnown: set.Server.VersionKnown, Modules: set.Server.Modules}
	for name, value := range set.Spec.Config {
		if strings.EqualFold(name, "acl-pubsub-default") {
			text, _ := value.Text()
			server.AllChannels = server.AllChannels || strings.EqualFold(text, "allchannels")
		}
	}
	return server
}

func grantFaults(set *workload.Set, lists func(v1alpha2.User) []render.GrantList, wantDoubtful bool, faults *fault.List) {
	server := aclServer(set)
	for i, user := range set.Spec.Users {
		state := aclgrammar.NewUser(server)
		for _, list := range lists(user) {
			for j, entry := range list.Entries {
				problem := state.Grant(list.Prefix + entry)
				if problem == nil || problem.Doubtful != wantDoubtful {
					continue
				}
				f := userFault(i, user, fmt.Sprintf("%s[%d]", list.Field, j), entry, problem.Message())
				if strings.ContainsAny(entry, "<>#!") && (!render.IsWord(entry) || strings.HasPrefix(list.Field, "commands.")) {
					f.Value = nil // It may be a password in the wrong field.
				}
				faults.Append(f)
			}
		}
	}
}

// InvalidPatterns checks key and channel patterns.
func InvalidPatterns(set *workload.Set, faults *fault.List) {
	grantFaults(set, render.PatternLists, false, faults)
}

// InvalidCommands checks allowed and denied commands.
func InvalidCommands(set *workload.Set, faults *fault.List) {
	grantFaults(set, render.CommandLists, false, faults)
}

// InvalidPermissions checks the raw ACL rules.
func InvalidPermissions(set *workload.Set, faults *fault.List) {
	permissionFaults(set, false, faults)
}

// UnverifiedRules warns of rules that only a module or an unknown version could take.
func UnverifiedRules(set *workload.Set, faults *fault.List) {
	grantFaults(set, render.CommandLists, true, faults)
	permissionFaults(set, true, faults)
}

func permissionFaults(set *workload.Set, wantDoubtful bool, faults *fault.List) {
	server := aclServer(set)
	for i, user := range set.Spec.Users {
		// Permissions follow the patterns on one line, so "*" there bars a pattern here.
		state := aclgrammar.NewUser(server)
		for _, list := range render.PatternLists(user) {
			if slices.Contains(list.Entries, "*") {
				state.Grant(list.Prefix + "*")
			}
		}
		for _, finding := range state.Apply(user.Permissions) {
			if finding.Doubtful != wantDoubtful {
				continue
			}
			f := userFault(i, user, "permissions", finding.Word, fmt.Sprintf("word %d: %s", finding.Position, finding.Message()))
			if !finding.Showable {
				f.Value = nil
			}
			faults.Append(f)
		}
	}
}

// afterPermissions is a user's state as far as logging in goes, which is the same in every release.
func afterPermissions(user v1alpha2.User) *aclgrammar.User {
	state := aclgrammar.NewUser(aclgrammar.Server{Release: catalog.Releases()[0]})
	state.NoPass = ptr.Deref(user.NoPass, false) && !ptr.Deref(user.ResetPass, false)
	state.Apply(user.Permissions)
	return state
}

// DefaultNeedsNoPassword is what protected mode asks, whether or not the user is enabled.
func DefaultNeedsNoPassword(set *workload.Set) bool {
	i := slices.IndexFunc(set.Spec.Users, func(user v1alpha2.User) bool { return user.Name == "default" })
	return (i < 0 && render.MarkedOpen(set)) || (i >= 0 && afterPermissions(set.Spec.Users[i]).NoPass)
}

// WithoutPassword names the users that anyone can log in as.
func WithoutPassword(set *workload.Set) (names []string) {
	if render.MarkedOpen(set) && !slices.ContainsFunc(set.Spec.Users, func(user v1alpha2.User) bool { return user.Name == "default" }) {
		names = append(names, "default")
	}
	for _, user := range set.Spec.Users {
		on := ptr.Deref(user.Enabled, true) || slices.Contains(render.SplitRules(strings.ToLower(user.Permissions)), "on")
		if on && afterPermissions(user).NoPass {
			names = append(names, user.Name)
		}
	}
	return names
}

// passwordRuleBytes is the room that one password's hash takes in the ACL file.
const passwordRuleBytes = 66

// Measure counts passwords, patterns, commands and the words of permissions. size is no less than the user's line of the ACL file.
func Measure(set *workload.Set, user v1alpha2.User) (rules, size int) {
	_, keys := render.PasswordSource(set, user)
	rules, size = len(keys), len("user  off \n")+len(user.Name)+len(user.Permissions)+passwordRuleBytes*len(keys)
	rules += len(strings.Fields(user.Permissions))
	for _, list := range slices.Concat(render.PatternLists(user), render.CommandLists(user), []render.GrantList{{Entries: render.PresetRules(user)}}) {
		rules += len(list.Entries)
		for _, entry := range list.Entries {
			size += len(" %R~") + len(entry)
		}
	}
	return rules, size
}
