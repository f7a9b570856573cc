package validation

import (
	"fmt"
	"math"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
)

// overMemoryLimit reports whether an amount of memory reaches the rendered server's limit, and by how much it passes it.
// A limit with which no container starts has a rule of its own.
func (s *serverSetup) overMemoryLimit(amount string) (excess int64, reached bool) {
	limit := s.server.Resources.Limits.Memory()
	bytes, ok := catalog.ParseMemory(amount)
	if !ok || limit.CmpInt64(minContainerMemory) < 0 || limit.CmpInt64(math.MaxInt64) >= 0 {
		return 0, false
	}
	return bytes - limit.Value(), bytes >= limit.Value()
}

func maxMemoryAboveLimit(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.config {
		if entry.name != "maxmemory" {
			continue
		}
		if excess, reached := setup.overMemoryLimit(entry.text); reached {
			limit := setup.server.Resources.Limits.Memory()
			faults = append(faults, Fault{
				Path: configPath(entry.written), Value: entry.text, identity: entry.name, excess: excess,
				Detail: fmt.Sprintf("must be below the server's memory limit of %s, or the kernel kills the server before it evicts a key; "+
					"set about %dmb, remove it to have that derived, or raise the limit", limit, limit.Value()/4*3>>20),
			})
		}
	}
	return faults
}

// memoryBelowData refuses less room than the status says is in use. A lower maxmemory
// under a policy that evicts any key is let through, since that is how a cache is shrunk.
func memoryBelowData(before, after *workload) []Fault {
	used := before.history().UsedMemory
	if before.whole == nil || after.whole == nil || used == nil {
		return nil
	}
	old, room := before.whole.RoomForData(), after.whole.RoomForData()
	if room == 0 || (old > 0 && room >= old) || used.CmpInt64(room) <= 0 {
		return nil
	}
	fault := Fault{Path: "spec.resources.limits.memory", Value: after.containers[0].Resources.Limits.Memory().String()}
	if given := after.whole.Directives.Given["maxmemory"]; given != "" && given != before.whole.Directives.Given["maxmemory"] {
		if strings.HasPrefix(strings.ToLower(after.whole.Directives.Live["maxmemory-policy"]), "allkeys-") {
			return nil
		}
		fault = Fault{Path: configPath("maxmemory"), Value: given}
	}
	fault.Detail = fmt.Sprintf("leaves %dMi for data, and a server holds %s; keep more memory, or first remove data "+
		"(a cache with an allkeys policy does that when maxmemory is lowered in config)", room>>20, used)
	return []Fault{fault}
}
