package validation

import (
	"fmt"
	"math"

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
