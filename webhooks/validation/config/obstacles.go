package config

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// certainty says whether an obstacle is known to stop the server, or depends on the image or the machine.
type certainty int

const (
	certain certainty = iota + 1
	doubtful
)

// obstacle is why a value that parses may still not boot, not apply, or shut the operator out. The zero value is none.
type obstacle struct {
	certainty certainty
	detail    string
	// shortfall lets a stored value improve without becoming valid.
	shortfall int64
}

func stops(format string, args ...any) obstacle {
	return obstacle{certainty: certain, detail: fmt.Sprintf(format, args...)}
}

func mayStop(format string, args ...any) obstacle {
	return obstacle{certainty: doubtful, detail: fmt.Sprintf(format, args...)}
}

// obstacles are the faults of this certainty among the values that parse.
func (s *Setup) obstacles(wanted certainty) []fault.Fault {
	entries := slices.DeleteFunc(s.entries(entryKnown), func(entry configEntry) bool { return entry.problem != nil })
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		values[entry.name] = entry.normal
	}
	var faults []fault.Fault
	for _, entry := range slices.Backward(entries) {
		// Of several spellings, the last is the one that is rendered.
		if slices.ContainsFunc(faults, func(f fault.Fault) bool { return strings.HasPrefix(f.Identity, entry.name+"=") }) {
			continue
		}
		found := s.obstacle(entry.name, values)
		if found.certainty != wanted {
			continue
		}
		f := entry.valueFault(found.detail)
		if found.shortfall > 0 {
			f.Identity, f.Excess = entry.name+"=", found.shortfall
		}
		faults = append(faults, f)
	}
	slices.Reverse(faults)
	return faults
}

// The server reserves 8 bytes for each database, so manyDatabases cost 8 MB before the first key.
const manyDatabases = 1 << 20

func (s *Setup) obstacle(name string, values map[string]string) obstacle {
	value := values[name]
	if s.Sample.Spec.TLS != nil && strings.HasPrefix(name, "tls-") && value != "" {
		return tlsObstacle(name, value)
	}
	number, _ := strconv.ParseInt(value, 10, 64)
	switch name {
	case "logfile":
		return s.logFileObstacle(value)
	case "maxclients":
		return s.maxClientsObstacle(number)
	case "oom-score-adj":
		return oomScoreObstacle(value, values["oom-score-adj-values"])
	case "rdma-port":
		return s.rdmaObstacle(number)
	case "protected-mode":
		if value == "yes" && s.openDefault {
			return stops(`while the user "default" has no password, this shuts out every other pod, the operator included; give that user a password, or remove the directive`)
		}
	case "proc-title-template":
		if confgrammar.BlankTitle(value, s.Mode) {
			return stops("gives an empty title while the server starts; add some text or {listen-addr}")
		}
	case "appendfilename":
		if s.Spec.Persistence != nil && value != "appendonly.aof" {
			return mayStop("a volume that already holds an append-only file keeps the name of that file; this applies to new volumes only")
		}
	case "locale-collate":
		if !slices.Contains([]string{"", "C", "POSIX", "C.UTF-8", "C.utf8"}, value) {
			return mayStop("the server will not start unless its image has this locale; the official images have only C, POSIX and C.UTF-8")
		}
	case "min-replicas-to-write":
		return s.minReplicasObstacle(number, values["min-replicas-max-lag"])
	case "mptcp", "repl-mptcp":
		if value == "yes" {
			return mayStop("works only where the kernel of every Kubernetes node has Multipath TCP turned on")
		}
	case "databases", "cluster-databases":
		if number > manyDatabases {
			return mayStop("the server reserves memory for every database and may not start with this many; ask for as many as you use")
		}
	case "shutdown-on-sigterm":
		return s.shutdownObstacle(strings.Fields(value))
	}
	return obstacle{}
}

func (s *Setup) shutdownObstacle(flags []string) obstacle {
	if s.Mode == agent.ModeCluster && slices.Contains(flags, "safe") && !slices.Contains(flags, "force") {
		return mayStop(`with "safe", a primary that cannot hand over its slots refuses to stop, and is killed without saving; remove that word`)
	}
	return obstacle{}
}

// minReplicasObstacle only warns, since a read-only keyspace may be what is wanted.
func (s *Setup) minReplicasObstacle(least int64, maxLag string) obstacle {
	const effect = "every write is refused with NOREPLICAS; lower this, or raise replicas"
	switch {
	case least <= s.replicas || maxLag == "0":
	case s.Mode == agent.ModeCluster:
		return mayStop("with %d replicas in a shard, "+effect, s.replicas)
	case s.Mode == agent.ModeReplication:
		return mayStop("with %d replicas, "+effect, s.replicas)
	}
	return obstacle{}
}

func (s *Setup) maxClientsObstacle(limit int64) obstacle {
	const (
		// ownClients are the agent, the operator and one more.
		ownClients = 3
		// reservedFiles is what the server adds to maxclients when it asks for open files.
		reservedFiles = 32
		usualFiles    = 1 << 19
		kernelFiles   = math.MaxInt32 &^ 63
	)
	need, clients := ownClients+s.replicas, "the operator and replicas"
	if s.Mode == agent.ModeCluster {
		clients = "the operator, replicas and the cluster bus"
		need += 2 * (s.servers - 1) // The bus has two links to each peer, and they count.
	}
	switch {
	case limit < need:
		found := stops("must be at least %d, since %s count as clients; raise it well above that", need, clients)
		found.shortfall = need - limit
		return found
	case limit+reservedFiles > kernelFiles:
		return stops("is more than Linux lets a process open; ask for at most %d", usualFiles-reservedFiles)
	case limit+reservedFiles > usualFiles:
		return mayStop("cannot be applied unless the container may open this many files; %d is a common limit", usualFiles)
	}
	return obstacle{}
}

func oomScoreObstacle(mode, scores string) obstacle {
	if mode == "absolute" || mode != "no" && strings.Contains(scores, "-") {
		return mayStop(`cannot be applied if it lowers the score that the kubelet gave the container; use "relative" with no negative value in oom-score-adj-values`)
	}
	return obstacle{}
}

func (s *Setup) rdmaObstacle(port int64) obstacle {
	if port == 0 {
		return obstacle{}
	}
	privileged, limits := false, slices.Collect(maps.Keys(ptr.Deref(s.Spec.Resources, corev1.ResourceRequirements{}).Limits))
	for _, patch := range s.Patches {
		privileged = privileged || patch.SecurityContext != nil && ptr.Deref(patch.SecurityContext.Privileged, false)
		limits = slices.AppendSeq(limits, maps.Keys(patch.Resources.Limits))
	}
	if !privileged && !slices.ContainsFunc(limits, func(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }) {
		return stops("the server would not start, since the pod has no RDMA device; ask for one in resources.limits, or remove the directive")
	}
	return mayStop("the server will not start unless its image and its device support RDMA")
}

// logFileObstacle relies on the server opening the file as it reads the line, and exiting if it cannot.
func (s *Setup) logFileObstacle(file string) obstacle {
	const fix = "remove the directive to log to the container's output, or name a file in " + agent.DataDir
	const longestName = 255
	folder, name := path.Split(file)
	folder = path.Clean(folder)
	writable := []string{agent.DataDir, agent.RunDir, "/dev/shm"}
	writableRoot := false
	for _, patch := range s.Patches {
		for _, mount := range patch.VolumeMounts {
			writable = append(writable, path.Clean(mount.MountPath))
		}
		if patch.SecurityContext != nil && patch.SecurityContext.ReadOnlyRootFilesystem != nil {
			writableRoot = !*patch.SecurityContext.ReadOnlyRootFilesystem
		}
	}
	switch {
	case file == "" || slices.Contains([]string{"/dev/stdout", "/dev/stderr", "/dev/null"}, file):
		return obstacle{}
	case file == `""`:
		return mayStop(`names a file whose name is two quotes; to log to the container's output, remove the directive`)
	case name == "" || name == "." || name == ".." || len(name) > longestName || slices.Contains(writable, path.Clean(file)):
		return stops("is not a name that a file can have; %s", fix)
	case folder == "." && !strings.Contains(file, "..") || slices.Contains(writable, folder):
		return obstacle{}
	case writableRoot || !path.IsAbs(folder) ||
		slices.ContainsFunc(append(writable, "/dev", "/proc"), func(mount string) bool { return strings.HasPrefix(folder+"/", mount+"/") }):
		return mayStop("the server will not start unless this folder exists and it may write there")
	}
	return stops("the server would not start, since that folder is read-only; %s", fix)
}
