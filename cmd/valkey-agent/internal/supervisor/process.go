package supervisor

import (
	"bytes"
	"os"
	"strconv"
)

// processStat is a process's state, such as R for running, and its parent. Both are zero if it has gone.
func processStat(pid int) (state string, parent int) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The program's name comes before them, in parentheses, and may hold anything.
	words := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(words) < 2 {
		return "", 0
	}
	parent, _ = strconv.Atoi(string(words[1]))
	return string(words[0]), parent
}

// childOf is 0 if the process has no child. A server has one at most.
func childOf(pid int) int {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if child, err := strconv.Atoi(entry.Name()); err == nil {
			if _, parent := processStat(child); parent == pid {
				return child
			}
		}
	}
	return 0
}
