package render

import (
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
)

// SystemUsers are the operator's own users, in the order of the ACL file.
var SystemUsers = []string{agent.OperatorUser, agent.ReplicationUser, agent.ExporterUser}

var systemRights = map[string]string{
	agent.OperatorUser: "+ping +info +config|get +config|set +replicaof +client|pause +client|unpause +client|kill +client|list " +
		"+bgsave +bgrewriteaof +memory|purge +acl|list +acl|users +acl|getuser +acl|setuser +acl|deluser " +
		"+cluster|info +cluster|nodes +cluster|myid +cluster|meet +cluster|forget +cluster|replicate +cluster|reset " +
		"+cluster|failover +cluster|addslotsrange +cluster|bumpepoch +cluster|migrateslots +cluster|getslotmigrations " +
		"+cluster|delslotsrange +cluster|cancelslotmigrations +function|list +function|load " +
		// MEMORY USAGE needs a right to its key. None of these commands reads a value.
		"%R~* +cluster|slot-stats +cluster|getkeysinslot +memory|usage",
	// A migration's source writes to its target as this user.
	agent.ReplicationUser: "~* +ping +sync +psync +replconf +cluster|syncslots +select " + replicatingCommands(),
	// No CONFIG GET: it would reveal the replication password.
	agent.ExporterUser: "+ping +info +client|setname +client|list +cluster|info +cluster|nodes +cluster|slots " +
		"+slowlog|len +slowlog|get +commandlog|len +latency|latest +latency|histogram",
}

// replicatingCommands are the rules that allow all that a migration may forward.
// A server refuses a name that it does not know, so the names come from the oldest release.
func replicatingCommands() string {
	rules := []string{"+@write"}
	for _, command := range catalog.Releases()[0].Commands {
		if command.Replicates && !slices.Contains(command.Categories, "write") {
			rules = append(rules, "+"+command.Name)
		}
	}
	return strings.Join(rules, " ")
}
