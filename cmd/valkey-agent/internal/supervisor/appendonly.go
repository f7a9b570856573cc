package supervisor

import (
	"os"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
)

// appendFileName is the appendfilename that was last in use; empty if there is no append-only file.
func (p *pod) appendFileName() (name string) {
	entries, _ := os.ReadDir(p.path(agent.DataDir, aofDir))
	var newest time.Time
	for _, entry := range entries {
		base, isManifest := strings.CutSuffix(entry.Name(), ".manifest")
		if info, err := entry.Info(); err == nil && isManifest && !strings.HasPrefix(base, "temp-") && info.ModTime().After(newest) {
			name, newest = base, info.ModTime()
		}
	}
	return name
}

// appendStamp is when an append-only file was last written; 0 if there is none.
func (p *pod) appendStamp() (stamp int64) {
	entries, _ := os.ReadDir(p.path(agent.DataDir, aofDir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), "temp-") {
			stamp = max(stamp, info.ModTime().UnixNano())
		}
	}
	return stamp
}

// appendOnlyAbandoned reports an append-only file that the server had stopped writing to. After a full
// sync it builds a new one, and until that is done its writes go to a temporary file that no boot reads.
func (p *pod) appendOnlyAbandoned() bool {
	entries, _ := os.ReadDir(p.path(agent.DataDir, aofDir))
	var temporary int64
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "temp-") && strings.HasSuffix(entry.Name(), ".incr") {
			temporary = info.ModTime().UnixNano()
		}
	}
	return temporary != 0 && temporary >= p.appendStamp()
}
