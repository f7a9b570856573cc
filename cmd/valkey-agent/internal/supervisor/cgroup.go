package supervisor

import (
	"strconv"
	"strings"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
)

// cgroup names the files that account for the container's memory.
type cgroup struct {
	dir, limit, usage string
	// cache are the entries of memory.stat that the kernel can reclaim.
	cache []string
}

var cgroupVersions = []cgroup{
	{"/sys/fs/cgroup", "memory.max", "memory.current", []string{"active_file", "inactive_file"}},
	{"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}},
}

// noLimit is below what version 1 gives for "none", and above any machine's memory.
const noLimit = 1 << 60

// containerMemory reports false where there is no limit.
func (p *pod) containerMemory() (decide.Memory, bool) {
	for _, version := range cgroupVersions {
		limit := p.number(version.dir, version.limit)
		if limit <= 0 || limit >= noLimit {
			continue
		}
		free := limit - p.number(version.dir, version.usage)
		stat, _ := p.read(version.dir, "memory.stat") // without it the cache counts as used, which errs on the safe side
		for _, name := range version.cache {
			_, rest, _ := strings.Cut("\n"+stat, "\n"+name+" ")
			value, _, _ := strings.Cut(rest, "\n")
			bytes, _ := strconv.ParseInt(value, 10, 64)
			free += bytes
		}
		return decide.Memory{Limit: limit, Free: free}, true
	}
	return decide.Memory{}, false
}

// number is 0 for a file that is missing or holds a word, such as "max".
func (p *pod) number(parts ...string) int64 {
	text, _ := p.read(parts...)
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
