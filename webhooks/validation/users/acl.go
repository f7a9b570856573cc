package users

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// grantList is a typed field whose entries each become one rule.
type grantList struct {
	field, prefix string
	entries       []string
}

// patternLists are in the order in which they are rendered.
func patternLists(user v1alpha2.User) []grantList {
	keys := ptr.Deref(user.Keys, v1alpha2.KeyPatterns{})
	return []grantList{
		{"keys.readWrite", "~", keys.ReadWrite},
		{"keys.readOnly", "%R~", keys.ReadOnly},
		{"keys.writeOnly", "%W~", keys.WriteOnly},
		{"channels.patterns", "&", ptr.Deref(user.Channels, v1alpha2.ChannelPatterns{}).Patterns},
	}
}

func commandLists(user v1alpha2.User) []grantList {
	commands := ptr.Deref(user.Commands, v1alpha2.CommandRules{})
	return []grantList{{"commands.allow", "+", commands.Allow}, {"commands.deny", "-", commands.Deny}}
}

// aclMessage says of a doubtful rule why it passes.
func aclMessage(problem *aclgrammar.Problem) string {
	if problem.Doubtful {
		return "not checked, and the server will not start unless a module or its version has it: " + problem.Message()
	}
	return problem.Message()
}

func grantFaults(set *workload.Set, lists func(v1alpha2.User) []grantList, wantDoubtful bool, faults *fault.List) {
	server := aclServer(set)
	for i, user := range set.Spec.Users {
		state := aclgrammar.NewUser(server)
		for _, list := range lists(user) {
			for j, entry := range list.entries {
				problem := state.Grant(list.prefix + entry)
				if problem == nil || problem.Doubtful != wantDoubtful {
					continue
				}
				f := userFault(i, user, fmt.Sprintf("%s[%d]", list.field, j), entry, aclMessage(problem))
				if strings.ContainsAny(entry, "<>#!") && (!aclgrammar.IsWord(entry) || strings.HasPrefix(list.field, "commands.")) {
					f.Value = nil // It may be a password in the wrong field.
				}
				faults.Append(f)
			}
		}
	}
}

// InvalidPatterns checks key and channel patterns.
func InvalidPatterns(set *workload.Set, faults *fault.List) {
	grantFaults(set, patternLists, false, faults)
}

// InvalidCommands checks allowed and denied commands.
func InvalidCommands(set *workload.Set, faults *fault.List) {
	grantFaults(set, commandLists, false, faults)
}

// InvalidPermissions checks the raw ACL rules.
func InvalidPermissions(set *workload.Set, faults *fault.List) {
	permissionFaults(set, false, faults)
}

// UnverifiedRules warns of rules that only a module or an unknown version could take.
func UnverifiedRules(set *workload.Set, faults *fault.List) {
	grantFaults(set, commandLists, true, faults)
	permissionFaults(set, true, faults)
}

func permissionFaults(set *workload.Set, wantDoubtful bool, faults *fault.List) {
	server := aclServer(set)
	for i, user := range set.Spec.Users {
		if user.Permissions == "" {
			continue
		}
		// Permissions follow the patterns on one line, so "*" there bars a pattern here.
		state := aclgrammar.NewUser(server)
		for _, list := range patternLists(user) {
			if slices.Contains(list.entries, "*") {
				state.Grant(list.prefix + "*")
			}
		}
		for _, finding := range state.Apply(user.Permissions) {
			if finding.Doubtful != wantDoubtful {
				continue
			}
			f := userFault(i, user, "permissions", finding.Word, fmt.Sprintf("word %d: %s", finding.Position, aclMessage(&finding.Problem)))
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
func DefaultNeedsNoPassword(object metav1.Object, users []v1alpha2.User) bool {
	i := slices.IndexFunc(users, func(user v1alpha2.User) bool { return user.Name == "default" })
	return (i < 0 && render.MarkedOpen(object)) || (i >= 0 && afterPermissions(users[i]).NoPass)
}

// passwordRuleBytes is the room that one password's hash takes in the ACL file.
const passwordRuleBytes = 66

// Measure counts passwords, patterns, commands and the words of permissions. size is no less than the user's line of the ACL file.
func Measure(set *workload.Set, user v1alpha2.User) (rules, size int) {
	_, keys := render.PasswordSource(set, user)
	rules, size = len(keys), len("user  off \n")+len(user.Name)+len(user.Permissions)+passwordRuleBytes*len(keys)
	for range strings.FieldsSeq(user.Permissions) {
		rules++
	}
	for _, list := range slices.Concat(patternLists(user), commandLists(user)) {
		rules += len(list.entries)
		for _, entry := range list.entries {
			size += len(" %R~") + len(entry)
		}
	}
	return rules, size
}
