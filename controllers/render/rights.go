package render

import "valkey.io/valkey-operator/controllers/podfiles"

// SystemUsers are the operator's own users, in the order of the ACL file.
var SystemUsers = []string{podfiles.OperatorUser, podfiles.ReplicationUser, podfiles.ExporterUser}

var systemRights = map[string]string{
	podfiles.OperatorUser: "+ping +info +config|get +config|set +replicaof +client|pause +client|unpause +client|kill +client|list " +
		"+client|no-evict +bgsave +bgrewriteaof +memory|purge +acl|list +acl|users +acl|getuser +acl|setuser +acl|deluser " +
		"+cluster|info +cluster|nodes +cluster|myid +cluster|meet +cluster|forget +cluster|replicate +cluster|reset " +
		"+cluster|failover +cluster|addslotsrange +cluster|bumpepoch +cluster|migrateslots +cluster|getslotmigrations",
	// A migration's source writes to its target as this user.
	podfiles.ReplicationUser: "~* +ping +sync +psync +replconf +cluster|syncslots +select +@write",
	// No CONFIG GET: it would reveal the replication password.
	podfiles.ExporterUser: "+ping +info +client|setname +client|list +cluster|info +cluster|nodes +cluster|slots " +
		"+slowlog|len +slowlog|get +commandlog|len +latency|latest +latency|histogram",
}
