package supervisor

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
)

// demote rewrites a former primary's nodes.conf so that it starts as its successor's replica.
// Left alone, it would accept writes until it heard of the successor, and at a new address it never would.
func demote(nodesConf string, successor decide.Peer) string {
	var lines [][]string
	var mine []string
	for line := range strings.Lines(nodesConf) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || fields[0] == successor.ID:
		case len(fields) >= 8 && slices.Contains(strings.Split(fields[2], ","), "myself"):
			mine = fields
		default:
			lines = append(lines, fields)
		}
	}
	// The rest of our own address field carries the TLS port and the shard ID, which the successor shares.
	host, rest, _ := strings.Cut(mine[1], "@")
	port := host[strings.LastIndexByte(host, ':')+1:]
	address := fmt.Sprintf("%s:%s@%d,", successor.Address, port, agent.BusPort)
	for extra := range strings.SplitSeq(rest, ",") {
		if name, _, _ := strings.Cut(extra, "="); name == "shard-id" || name == "tls-port" || name == "tcp-port" {
			address += "," + extra
		}
	}
	// The successor gets our slots and epoch; it corrects both with its first message.
	theirs := append([]string{successor.ID, address, "master", "-", "0", "0", mine[6], "connected"}, mine[8:]...)
	theirs = slices.DeleteFunc(theirs, func(field string) bool { return strings.HasPrefix(field, "[") })
	me := []string{mine[0], mine[1], "myself,slave", successor.ID, "0", "0", mine[6], "connected"}

	var out strings.Builder
	for _, fields := range append([][]string{theirs, me}, lines...) {
		out.WriteString(strings.Join(fields, " ") + "\n")
	}
	return out.String()
}
