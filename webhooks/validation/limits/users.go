package limits

import (
	"fmt"

	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/users"
	"valkey.io/valkey-operator/webhooks/validation/workload"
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

func (o overruns) users(set *workload.Set) {
	allRules, allBytes := 0, 0
	for i, user := range set.Spec.Users {
		rules, size := users.Measure(set, user)
		allRules, allBytes = allRules+rules, allBytes+size
		if rules > maxRulesOfUser {
			o.limit(fault.Item("spec.users", i), rules, maxRulesOfUser, fmt.Sprintf("rules for the user %q", user.Name),
				"a server answers nobody while it sets them, so use wider patterns and command categories")
		}
	}
	o.limit("spec.users", len(set.Spec.Users), maxUsers, "users", "let clients with the same rights share a user")
	o.limit("spec.users", allRules, maxRules, "rules in all", "use wider patterns and command categories")
	o.limit("spec.users", allBytes, maxUsersBytes, "bytes of rules", "use wider patterns and command categories")
}
