// Package limits bounds the size of an object and of all that is rendered from it.
package limits

import (
	"fmt"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/users"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// The limits on an object's size. They keep what is rendered within the 1 MiB of a Secret or
// a ConfigMap, a cluster's status within what etcd stores, and a review well within its timeout.
const (
	maxShards           = 1000
	maxReplicas         = 50
	maxServers          = 4000
	maxConfigEntries    = 1000
	maxConfigBytes      = 128 << 10
	maxContainers       = 32
	maxMergedListLength = 256
	// managedFields repeat each of these entries at up to four times its size.
	maxContainerEntries = 2000
	// Servers show the certificate to each other as clients, and a server ends the handshake of one with about 65,000 bytes.
	maxCertificateNameBytes = 56 << 10
	// A request's value is copied into every pod, the status or a ConfigMap.
	maxRequestBytes = 1 << 10

	maxUsers      = 1000
	maxUsersBytes = 512 << 10
	// A server compares each pattern and password with the user's earlier ones, and serves nobody meanwhile.
	// That takes 20 ms for 2,000 and 0.5 s for 10,000, on every server at once.
	maxRulesOfUser = 2000
	// Any change sets all users anew, and so does every start.
	maxRules = 20000
)

// overruns collects the limits that an object exceeds.
type overruns struct{ *fault.List }

// limit adds a fault if amount is above most. The ratchet knows it by its unit, since its path may shift.
func (o overruns) limit(path string, amount, most int, unit, fix string) {
	if amount > most {
		o.Append(fault.Fault{
			Path: path, Detail: fmt.Sprintf("asks for %d %s, and the limit is %d; %s", amount, unit, most, fix),
			Identity: unit, Excess: int64(amount - most),
		})
	}
}

// Exceeded finds every limit that a spec is past.
func Exceeded(w *workload.Workload, faults *fault.List) {
	found := overruns{faults}
	if w.Set != nil {
		found.shape(w.Set)
		found.users(w.Set)
		found.certificate(w.Set)
	}
	found.config(w.Spec.Config)
	found.containers(w.Spec)
	found.size(w)
}

// BoundedShape is the number of shards and of members in each, capped at their limits. Other limits multiply
// these numbers, and would otherwise report the same excess again.
func BoundedShape(set *workload.Set) (shards, members int) {
	return min(int(set.Spec.Shards), maxShards), 1 + min(set.Replicas(), maxReplicas)
}

func (o overruns) shape(set *workload.Set) {
	o.limit("spec.shards", int(set.Spec.Shards), maxShards, "shards", "use larger shards, or several clusters")
	o.limit("spec.replicas", set.Replicas(), maxReplicas, set.Say("replicas in each shard", "replicas"),
		set.Say("spread the reads over more shards", "use fewer, or spread the reads over a ValkeyCluster"))
	shards, members := BoundedShape(set)
	o.limit("spec.shards", shards*members, maxServers, "servers", "lower shards or replicas")
}

func (o overruns) users(set *workload.Set) {
	allRules, allBytes := 0, 0
	for i, user := range set.Spec.Users {
		rules, size := users.Measure(set, user)
		allRules, allBytes = allRules+rules, allBytes+size
		o.limit(fault.Item("spec.users", i), rules, maxRulesOfUser, fmt.Sprintf("rules for the user %q", user.Name),
			"a server answers nobody while it sets them, so use wider patterns and command categories")
	}
	o.limit("spec.users", len(set.Spec.Users), maxUsers, "users", "let clients with the same rights share a user")
	o.limit("spec.users", allRules, maxRules, "rules in all", "use wider patterns and command categories")
	o.limit("spec.users", allBytes, maxUsersBytes, "bytes of rules", "use wider patterns and command categories")
}

func (o overruns) config(config v1alpha2.Config) {
	size := 0
	for name, value := range config {
		size += len(name) + len(value.Raw)
	}
	o.limit("spec.config", len(config), maxConfigEntries, "directives", "leave out those that are at their defaults")
	o.limit("spec.config", size, maxConfigBytes, "bytes", "shorten the longest values")
}

func (o overruns) containers(spec *v1alpha2.ServerSpec) {
	merged, all := 0, 0
	for _, c := range spec.Containers {
		entries := len(c.Env) + len(c.Ports) + len(c.VolumeMounts) + len(c.VolumeDevices)
		if all += entries; c.Name == render.ServerContainer || c.Name == render.ExporterContainer {
			merged += entries
		}
	}
	o.limit("spec.containers", len(spec.Containers), maxContainers, "containers", "run some of them in pods of their own")
	o.limit("spec.containers", merged, maxMergedListLength, "variables, ports and mounts in the pod's own containers", "use envFrom")
	o.limit("spec.containers", all-merged, maxContainerEntries, "variables, ports and mounts in sidecars", "use envFrom")
}

// certificate bounds the one certificate that names every server that announces a hostname.
func (o overruns) certificate(set *workload.Set) {
	plain := render.Certificate(set.NodeSet, nil)
	if plain == nil {
		return
	}
	// A name takes its text and a tag and a length. The last node's is the longest.
	const framing = 3
	named := render.Certificate(set.NodeSet, []string{render.Naming(set).NodeName(set.LastPosition())})
	shards, members := BoundedShape(set)
	for _, name := range named.Spec.DNSNames[len(plain.Spec.DNSNames):] {
		// With no replicas, a roll may add a temporary one.
		o.limit("spec.networking.tls.certificates.server.issuerRef", shards*max(members, 2)*(len(name)+framing), maxCertificateNameBytes,
			"bytes of hostnames in one certificate", "use fewer servers, or give only a secretName whose certificate has a wildcard name")
	}
}

// RequestsTooLong bounds the annotations that ask the operator for something.
func RequestsTooLong(object *conversion.Object, faults *fault.List) {
	found := overruns{faults}
	for _, key := range []string{v1alpha2.AnnotationRestart, v1alpha2.AnnotationFailover, v1alpha2.AnnotationDiscardData} {
		value, _ := object.Annotation(key)
		found.limit(fault.Item("metadata.annotations", key), len(value), maxRequestBytes, "bytes in "+key, "use a short value, such as the time")
	}
}
