//go:build e2e

package operations_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

const (
	// fullShare is how much of maxmemory the servers use when a spec begins under FULL=1.
	fullShare = 0.9
	// fullLimit leaves the last tenth large enough for what clients write during a spec.
	fullLimit = ", resources: {limits: {memory: 256Mi}}"
)

var full = os.Getenv("FULL") == "1"

func infoNumber(info, field string) float64 {
	match := regexp.MustCompile(`(?m)^` + field + `:(\d+)`).FindStringSubmatch(info)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(match[1], 64) // it has only digits
	return number
}

// ballast tells the ledger how much more to write until the fullest primary has its share of maxmemory.
// Where shards are about to leave, that share is what brings the others to fullShare.
func (c *cluster) ballast() (bytes int, err error) {
	var primaries, used, limit float64
	for _, pod := range c.pods() {
		info, err := c.Ask(pod, "INFO")
		if err != nil {
			return 0, err
		}
		if strings.Contains(info, "role:master") {
			primaries++
			used, limit = max(used, infoNumber(info, "used_memory")), infoNumber(info, "maxmemory")
		}
	}
	if limit == 0 {
		return 0, fmt.Errorf("%s has no primary with a maxmemory", c.name)
	}
	share := fullShare
	if c.shrinksTo > 0 {
		share *= float64(c.shrinksTo) / primaries
	}
	missing := share*limit - used
	if missing <= 0 {
		figure("filled to %.0f%% of a maxmemory of %.0f MiB", 100*used/limit, limit/(1<<20))
		return 0, nil
	}
	// A value takes more memory than its length, so steps of half the rest do not overshoot.
	return int(primaries * max(missing/2, limit/500)), nil
}
