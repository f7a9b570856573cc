package validation

import (
	"fmt"

	"valkey.io/valkey-operator/controllers/render"
)

// The limits on an object's size. They keep what is rendered within the 1 MiB of a Secret or
// a ConfigMap, a cluster's status within what etcd stores, and a review well within its timeout.
const (
	maxShards           = 1000
	maxReplicas         = 50
	maxServers          = 4000
	maxUsers            = 1000
	maxUsersBytes       = 512 << 10
	maxConfigEntries    = 1000
	maxConfigBytes      = 128 << 10
	maxContainers       = 32
	maxMergedListLength = 256
)

// passwordRuleBytes is the room that one password's hash takes in the ACL file.
const passwordRuleBytes = 66

func limitsExceeded(w *workload) []Fault {
	var faults []Fault
	limit := func(path string, amount, most int, unit, fix string) {
		if amount > most {
			faults = append(faults, Fault{
				Path: path, Detail: fmt.Sprintf("asks for %d %s, and the limit is %d; %s", amount, unit, most, fix),
				identity: path + unit, excess: int64(amount - most),
			})
		}
	}
	if w.set != nil {
		shards, replicas := int(w.set.Spec.Shards), replicasOf(w.set)
		limit("spec.shards", shards, maxShards, "shards", "use larger shards, or several clusters")
		limit("spec.replicas", replicas, maxReplicas, w.set.say("replicas in each shard", "replicas"),
			w.set.say("spread the reads over more shards", "use fewer, or spread the reads over a ValkeyCluster"))
		limit("spec.shards", min(shards, maxShards)*(1+min(replicas, maxReplicas)), maxServers, "servers", "lower shards or replicas")
		limit("spec.users", len(w.set.Spec.Users), maxUsers, "users", "let clients with the same rights share a user")
		limit("spec.users", w.usersBytes(), maxUsersBytes, "bytes of rules", "use wider patterns and command categories")
	}
	configBytes := 0
	for name, value := range w.spec.Config {
		configBytes += len(name) + len(value.Raw)
	}
	limit("spec.config", len(w.spec.Config), maxConfigEntries, "directives", "leave out those that are at their defaults")
	limit("spec.config", configBytes, maxConfigBytes, "bytes", "shorten the longest values")

	merged := 0
	for _, c := range w.spec.Containers {
		if c.Name == render.ServerContainer || c.Name == render.ExporterContainer {
			merged += len(c.Env) + len(c.Ports) + len(c.VolumeMounts) + len(c.VolumeDevices)
		}
	}
	limit("spec.containers", len(w.spec.Containers), maxContainers, "containers", "run some of them in pods of their own")
	limit("spec.containers", merged, maxMergedListLength, "variables, ports and mounts in the pod's own containers", "use envFrom")
	return faults
}

// usersBytes is no less than the users' share of the ACL file.
func (w *workload) usersBytes() int {
	total := 0
	count := func(lists ...[]string) {
		for _, words := range lists {
			for _, word := range words {
				total += len(" %R~") + len(word)
			}
		}
	}
	for _, user := range w.set.Spec.Users {
		_, keys := render.PasswordSource(w.set, user)
		total += len("user  off \n") + len(user.Name) + len(user.Permissions) + passwordRuleBytes*len(keys)
		if user.Keys != nil {
			count(user.Keys.ReadWrite, user.Keys.ReadOnly, user.Keys.WriteOnly)
		}
		if user.Channels != nil {
			count(user.Channels.Patterns)
		}
		if user.Commands != nil {
			count(user.Commands.Allow, user.Commands.Deny)
		}
	}
	return total
}
