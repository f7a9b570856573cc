package validation

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
)

func maxMemoryAboveLimit(w *workload) []Fault {
	quantity := w.containers[0].Resources.Limits.Memory()
	if quantity.CmpInt64(minContainerMemory) < 0 || quantity.CmpInt64(math.MaxInt64) >= 0 {
		return nil
	}
	var faults []Fault
	limit := quantity.Value()
	for _, name := range slices.Sorted(maps.Keys(w.spec.Config)) {
		if !strings.EqualFold(name, "maxmemory") {
			continue
		}
		text, _ := w.spec.Config[name].Text()
		if bytes, ok := catalog.ParseMemory(text); ok && bytes >= limit {
			faults = append(faults, Fault{
				Path: configPath(name), Value: text, identity: "maxmemory", excess: bytes - limit,
				Detail: fmt.Sprintf("must be below the server's memory limit of %s, or the kernel kills the server before it evicts a key; "+
					"set about %dmb, remove it to have that derived, or raise the limit", quantity, limit/4*3>>20),
			})
		}
	}
	return faults
}
