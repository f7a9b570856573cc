package validation

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

func noRedundancy(set *nodeSet) []Fault {
	if replicasOf(set) > 0 || set.Spec.Persistence != nil {
		return nil
	}
	return []Fault{{Path: "spec.replicas", Detail: "with no replica and no volume, " + set.say("a shard", "the server") +
		" loses its data whenever its pod is deleted or crashes; set it to 1 or more, unless this is a cache"}}
}

func redundancyRemoved(before, after *nodeSet) []Fault {
	var faults []Fault
	// Without a volume, noRedundancy says worse.
	if replicasOf(before) > 0 && replicasOf(after) == 0 && after.Spec.Persistence != nil {
		faults = append(faults, Fault{Path: "spec.replicas", Detail: "this removes the last replica" + after.say(" of each shard, so a shard", ", so the Valkey") +
			" is down whenever its pod is; keep 1 or more to have failover"})
	}
	disabled := func(set *nodeSet) bool {
		return ptr.Deref(set.Spec.PodDisruptionBudget, v1alpha2.PodDisruptionBudget{}).Mode == v1alpha2.BudgetDisabled
	}
	if !disabled(before) && disabled(after) {
		faults = append(faults, Fault{Path: budgetPath + ".mode", Detail: "with no budget, a drain may evict every copy of " + after.say("a shard", "the data") +
			" at once; keep Cluster, or give the pods a budget of your own"})
	}
	return faults
}

func openDefaultUser(set *nodeSet) []Fault {
	users := set.Spec.Users
	i := slices.IndexFunc(users, func(user v1alpha2.User) bool { return user.Name == "default" })
	if i < 0 || !ptr.Deref(users[i].Enabled, true) || !ptr.Deref(users[i].NoPass, false) || ptr.Deref(users[i].ResetPass, false) {
		return nil
	}
	if slices.Contains(ptr.Deref(users[i].Commands, v1alpha2.CommandRules{}).Allow, "@all") || allCommands.MatchString(users[i].Permissions) {
		return []Fault{{Path: podspec.Item("spec.users", i) + ".nopass", identity: "nopass",
			Detail: `the user "default" has every command and no password, so anyone can run them; give it a password, or fewer commands`}}
	}
	return nil
}

// databasesRemoved only warns: nobody knows here whether they hold keys, and a refusal would block a revert.
func databasesRemoved(before, after *workload) []Fault {
	name, fallback := "cluster-databases", int64(1)
	if !after.setup.clustered {
		name, fallback = "databases", 16
	}
	count := func(w *workload) int64 {
		n := fallback
		for _, written := range slices.Sorted(maps.Keys(w.spec.Config)) {
			if text, _ := w.spec.Config[written].Text(); strings.EqualFold(written, name) {
				n, _ = strconv.ParseInt(text, 10, 64)
			}
		}
		return n
	}
	if now := count(after); now > 0 && now < count(before) {
		return []Fault{{Path: configPath(name), Detail: fmt.Sprintf(
			"a server with keys in database %d or above will not start or sync, or will load them into another database; empty those databases first", now)}}
	}
	return nil
}

var allCommands = regexp.MustCompile(`(?i)(^|[\s(])(\+@all|allcommands)($|[\s)])`)
