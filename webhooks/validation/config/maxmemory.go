package config

import (
	"fmt"
	"math"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// overMemoryLimit reports whether an amount of memory reaches the rendered server's limit, and by how much it passes it.
// A limit with which no container starts has a rule of its own.
func (s *Setup) overMemoryLimit(amount string) (excess int64, reached bool) {
	limit := s.Containers[0].Resources.Limits.Memory()
	bytes, ok := catalog.ParseMemory(amount)
	if !ok || limit.CmpInt64(workload.MinContainerMemory) < 0 || limit.CmpInt64(math.MaxInt64) >= 0 {
		return 0, false
	}
	return bytes - limit.Value(), bytes >= limit.Value()
}

// MaxMemoryAboveLimit finds a maxmemory that reaches the container's memory limit.
func MaxMemoryAboveLimit(setup *Setup, faults *fault.List) {
	for _, entry := range setup.config {
		if entry.name != "maxmemory" {
			continue
		}
		if excess, reached := setup.overMemoryLimit(entry.text); reached {
			limit := setup.Containers[0].Resources.Limits.Memory()
			faults.Append(fault.Fault{
				Path: Path(entry.written), Value: entry.text, Identity: entry.name, Excess: excess,
				Detail: fmt.Sprintf("must be below the server's memory limit of %s, or the kernel kills the server before it evicts a key; "+
					"set about %dmb, remove it to have that derived, or raise the limit", limit, limit.Value()/4*3>>20),
			})
		}
	}
}

// MemoryBelowData refuses less room than the status says is in use. A lower maxmemory
// under a policy that evicts any key is let through, since that is how a cache is shrunk.
func MemoryBelowData(before, after *workload.Workload, faults *fault.List) {
	used := before.Status().UsedMemory
	if before.Whole == nil || after.Whole == nil || used == nil {
		return
	}
	old, room := before.Whole.RoomForData(), after.Whole.RoomForData()
	if room == 0 || (old > 0 && room >= old) || used.CmpInt64(room) <= 0 {
		return
	}
	f := fault.Fault{Path: "spec.resources.limits.memory", Value: after.Containers[0].Resources.Limits.Memory().String()}
	if given := after.Whole.Directives.Given["maxmemory"]; given != "" && given != before.Whole.Directives.Given["maxmemory"] {
		if strings.HasPrefix(strings.ToLower(after.Whole.Directives.Live["maxmemory-policy"]), "allkeys-") {
			return
		}
		f = fault.Fault{Path: Path("maxmemory"), Value: given}
	}
	f.Detail = fmt.Sprintf("leaves %dMi for data, and a server holds %s; keep more memory, or first remove data "+
		"(a cache with an allkeys policy does that when maxmemory is lowered in config)", room>>20, used)
	faults.Append(f)
}
