package main

import (
	"os"
	"strings"
	"time"

	"valkey.io/valkey-operator/controllers/podfiles"
)

// appendOnlyAbandoned reports an append-only file that the server had stopped writing to. After a full
// sync it builds a new one, and until that is done its writes go to a temporary file that no boot reads.
func (p *pod) appendOnlyAbandoned() bool {
	entries, _ := os.ReadDir(p.path(podfiles.DataDir, aofDir))
	var temporary, lasting time.Time
	for _, entry := range entries {
		info, err := entry.Info()
		switch name := entry.Name(); {
		case err != nil:
		case strings.HasPrefix(name, "temp-") && strings.HasSuffix(name, ".incr"):
			temporary = info.ModTime()
		case !strings.HasPrefix(name, "temp-") && info.ModTime().After(lasting):
			lasting = info.ModTime()
		}
	}
	return !temporary.IsZero() && !temporary.Before(lasting)
}
