package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// The memory budget, in percent of the server's limit. What is left holds the program, fragmentation
// and the pages that a fork copies. No setting bounds those, so the agent watches them.
const (
	// maxMemoryPercent holds the data, the backlog and, until they are evicted, the clients' buffers.
	maxMemoryPercent = 75
	backlogPercent   = 2
	// replicaBufferPercent is shared by all replicas, and comes on top of maxmemory.
	replicaBufferPercent = 10
	// clientBufferPercent fits on top of maxmemory too, since replies are not refused when memory is full.
	clientBufferPercent = 20

	// valkeyBacklog is Valkey's own default, which a server keeps if that is at most twice its share.
	valkeyBacklog = 10 << 20
)

// memoryBudget divides a memory limit among the directives that bound memory.
func memoryBudget(limit int64) map[string]string {
	if limit <= 0 {
		return nil
	}
	share := func(percent int64) int64 { return limit / 100 * percent }
	backlog := max(share(backlogPercent), min(valkeyBacklog, share(2*backlogPercent)))
	return map[string]string{
		"maxmemory":                  strconv.FormatInt(share(maxMemoryPercent), 10),
		"repl-backlog-size":          strconv.FormatInt(backlog, 10),
		"maxmemory-clients":          strconv.FormatInt(share(clientBufferPercent), 10),
		"client-output-buffer-limit": fmt.Sprintf("replica %d 0 0", share(replicaBufferPercent)),
	}
}

// VolumeDefaults are the defaults that take more room on a volume than Valkey's own.
var VolumeDefaults = []string{"appendonly", "save", "rdbcompression"}

// storageDefaults say what a server writes to disk, given the spec's own directives.
func storageDefaults(node *v1alpha2.ValkeyNode, given map[string]string) map[string]string {
	// Compressing values that do not compress has a fork copy the whole data set.
	values := map[string]string{"rdbcompression": "no"}
	switch _, chosen := given["appendonly"]; {
	case node.Spec.Persistence == nil:
		// A snapshot would not outlive the pod. Only a replica that has data to lose receives a new copy on disk.
		values["save"], values["repl-diskless-load"] = "", "on-empty-db"
	case !chosen:
		// Snapshots beside the append-only file would add forks, and nothing that a boot reads.
		values["appendonly"], values["save"] = "yes", ""
	}
	return values
}

// defaultDirectives are what a server gets where its spec is silent.
func defaultDirectives(node *v1alpha2.ValkeyNode, server corev1.Container, given map[string]string) map[string]string {
	values := storageDefaults(node, given)
	maps.Copy(values, memoryBudget(server.Resources.Limits.Memory().Value()))
	if node.Spec.ServerConfigMapName != "" {
		// That file lies beneath ours, and is where its author decides what is stored and buffered.
		maps.DeleteFunc(values, func(name, _ string) bool { return name != "maxmemory" })
	}
	if ModeOf(node) == agent.ModeCluster {
		// Past this a script lets the server answer its peers, who would depose it after cluster-node-timeout.
		values["busy-reply-threshold"] = "1000"
	}
	// The operator would set these over an argument's value as soon as the server runs.
	maps.DeleteFunc(values, func(name, _ string) bool { return name != "maxmemory" && inArguments(server, name) })
	if inArguments(server, "appendonly") {
		delete(values, "save")
	}

	values["protected-mode"] = "no"
	if node.Spec.TLS != nil {
		values["tls-auth-clients"] = "optional"
		maps.Copy(values, ClientAuthDirectives(node.Spec.TLS.ClientAuth))
	}
	if allowsPlaintext(node) {
		between := map[v1alpha2.Plaintext]string{v1alpha2.PlaintextUse: "no", v1alpha2.PlaintextAccept: "yes"}[node.Spec.TLS.Plaintext]
		values["tls-cluster"], values["tls-replication"] = between, between
	}
	if ModeOf(node) != agent.ModeStandalone {
		// Replicas arrive one at a time, so waiting for more only delays each.
		values["repl-diskless-sync-delay"] = "0"
	}
	switch ModeOf(node) {
	case agent.ModeReplication:
		// A server that has dropped its backlog saves no offset, and its snapshot cannot be ranked among the others.
		values["repl-backlog-ttl"] = "0"
	case agent.ModeCluster:
		values["cluster-node-timeout"] = "2000"
		values["cluster-replica-validity-factor"] = "0"
		values["shutdown-on-sigterm"] = "failover"
		if node.Spec.AnnounceHostname != "" {
			values["cluster-announce-hostname"] = node.Spec.AnnounceHostname
			values["cluster-preferred-endpoint-type"] = "hostname"
		}
		maps.Copy(values, externalDirectives(node))
	}
	if node.Spec.Persistence != nil {
		// Without "force" the server would refuse to exit while its first append-only file is written.
		values["shutdown-on-sigterm"] = "save force"
	}
	return values
}

func inArguments(server corev1.Container, directive string) bool {
	return slices.ContainsFunc(server.Args, func(argument string) bool {
		name, _, _ := strings.Cut(argument, " ")
		return strings.EqualFold(name, "--"+directive)
	})
}

// InMemoryBudget reports a directive whose default comes from the memory limit.
func InMemoryBudget(name string) bool { return memoryBudget(1)[name] != "" }

// RoomForData is the memory, in bytes, in which a server of this pod can keep data; 0 if nothing limits it.
func (p *Pod) RoomForData() int64 {
	return cmp.Or(p.MaxMemory(), p.Template.Spec.Containers[0].Resources.Limits.Memory().Value())
}

// MaxMemory is maxmemory, in bytes.
func (p *Pod) MaxMemory() int64 {
	bytes, _ := catalog.ParseMemory(p.Directives.Live["maxmemory"])
	return max(bytes, 0)
}

// NodeTimeout is cluster-node-timeout, or Valkey's own default where the server's arguments set it.
func (p *Pod) NodeTimeout() time.Duration {
	milliseconds, _ := strconv.Atoi(p.Directives.Live["cluster-node-timeout"])
	return cmp.Or(time.Duration(milliseconds)*time.Millisecond, 15*time.Second)
}

// MinReplicas is min-replicas-to-write.
func (p *Pod) MinReplicas() int {
	count, _ := strconv.Atoi(p.Directives.Live["min-replicas-to-write"])
	return count
}
