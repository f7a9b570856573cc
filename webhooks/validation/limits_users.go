package validation

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

const (
	maxUsers      = 1000
	maxUsersBytes = 512 << 10
	// A server compares each pattern and password with the user's earlier ones, and serves nobody meanwhile.
	// That takes 20 ms for 2,000 and 0.5 s for 10,000, on every server at once.
	maxRulesOfUser = 2000
	// Any change sets all users anew, and so does every start.
	maxRules = 20000
)

// passwordRuleBytes is the room that one password's hash takes in the ACL file.
const passwordRuleBytes = 66

func (o *overruns) users(set *nodeSet) {
	allRules, allBytes := 0, 0
	for i, user := range set.Spec.Users {
		rules, size := measureUser(set, user)
		allRules, allBytes = allRules+rules, allBytes+size
		if rules > maxRulesOfUser {
			o.limit(podspec.Item("spec.users", i), rules, maxRulesOfUser, fmt.Sprintf("rules for the user %q", user.Name),
				"a server answers nobody while it sets them, so use wider patterns and command categories")
		}
	}
	o.limit("spec.users", len(set.Spec.Users), maxUsers, "users", "let clients with the same rights share a user")
	o.limit("spec.users", allRules, maxRules, "rules in all", "use wider patterns and command categories")
	o.limit("spec.users", allBytes, maxUsersBytes, "bytes of rules", "use wider patterns and command categories")
}

// measureUser counts passwords, patterns, commands and the words of permissions. size is no less than the user's line of the ACL file.
func measureUser(set *nodeSet, user v1alpha2.User) (rules, size int) {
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
