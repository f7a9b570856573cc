package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/overview"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// A cell that is not known, and one that does not apply.
const (
	cellUnknown = "?"
	cellNone    = "-"
)

// maxSlotsWidth keeps the ranges of a shard that has been rebalanced often from widening the table.
const maxSlotsWidth = 36

// statusText shows each object, and then once each cause of what is not known.
func statusText(views ...*overview.Overview) string {
	var parts []string
	for _, view := range views {
		parts = append(parts, headline(view)+table(view)+noticeList("Waiting on", view.Blockers)+noticeList("Warnings", view.Warnings))
	}
	return strings.Join(parts, "\n") + gapList(views)
}

func headline(view *overview.Overview) string {
	state := string(view.State)
	if view.Reason != "" {
		state += " (" + view.Reason + ")"
	}
	return line("%s %s/%s: %s", view.Kind, view.Namespace, view.Name, state)
}

func table(view *overview.Overview) string {
	rows := [][]string{{"NAME", "ROLE", "STATUS", "LAG", "MEMORY", "NODE", "ZONE"}}
	sharded := view.Kind == v1alpha2.KindValkeyCluster
	if sharded {
		rows[0] = append(rows[0], "SLOTS")
	}
	for _, shard := range view.Shards {
		if sharded {
			rows = append(rows, shardRow(shard))
		} else if len(shard.Nodes) > 0 {
			rows = append(rows, []string{view.Name})
		}
		for i, node := range shard.Nodes {
			branch := "├─ "
			if i == len(shard.Nodes)-1 {
				branch = "└─ "
			}
			rows = append(rows, nodeRow(branch, node))
		}
	}
	if len(rows) == 1 {
		return ""
	}
	var aligned, text strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, fault.OneLine(cell), "\t")
		}
		fmt.Fprintln(columns, strings.Repeat("\t", len(rows[0])-len(row)))
	}
	columns.Flush()
	for row := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(row, " \n") + "\n")
	}
	return "\n" + text.String()
}

func shardRow(shard overview.Shard) []string {
	status, slots := "", shard.Slots
	if shard.Leaving {
		status = "leaving"
	}
	if len(slots) > maxSlotsWidth {
		slots = slots[:strings.LastIndexAny(slots[:maxSlotsWidth], ", ")+1] + "..."
	}
	if slots != "" {
		slots = fmt.Sprintf("%s (%d)", slots, shard.SlotCount)
	}
	return []string{fmt.Sprintf("shard %d", shard.Index), "", status, "", "", "", "", cmp.Or(slots, "none")}
}

func nodeRow(branch string, node overview.Node) []string {
	place, zone := cmp.Or(node.KubernetesNode, cellUnknown), cellUnknown
	if node.Zone != nil {
		zone = cmp.Or(*node.Zone, cellNone)
	}
	return []string{branch + node.Name, cmp.Or(node.Role, cellUnknown), nodeStatus(node), lag(node), memory(node), place, zone}
}

func nodeStatus(node overview.Node) string {
	words := []string{"Ready"}
	if !node.Ready {
		words[0] = cmp.Or(node.Reason, "NotReady")
	}
	if node.Leaving {
		words = append(words, "leaving")
	} else if node.RollPending {
		words = append(words, "outdated")
	}
	if node.Temporary {
		words = append(words, "temporary")
	}
	return strings.Join(words, ",")
}

func lag(node overview.Node) string {
	switch {
	case node.Role == v1alpha2.RolePrimary:
		return cellNone
	case node.InSync != nil && !*node.InSync:
		return "unsynced"
	case node.LagBytes == nil:
		return cellUnknown
	}
	return byteSize(*node.LagBytes)
}

func memory(node overview.Node) string {
	switch {
	case node.UsedMemory == nil:
		return cellUnknown
	case node.MaxMemory == nil || *node.MaxMemory <= 0:
		return byteSize(*node.UsedMemory)
	}
	return fmt.Sprintf("%s/%s (%.0f%%)", byteSize(*node.UsedMemory), byteSize(*node.MaxMemory), 100*float64(*node.UsedMemory)/float64(*node.MaxMemory))
}

// byteSize uses the units of a Kubernetes quantity.
func byteSize(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%dB", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	// What would round to 1024.0 takes the next unit.
	for size >= 1023.95 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + units[:1] + "i"
}

// noticeList gives nodes that have the same to say one line.
func noticeList(heading string, notices []overview.Notice) string {
	var lines grouped
	for _, notice := range notices {
		for message := range strings.SplitSeq(notice.Message, "\n") {
			lines.add(strings.TrimSuffix(notice.Reason+": "+message, ": "), notice.Node)
		}
	}
	return lines.section(heading)
}

func gapList(views []*overview.Overview) string {
	var lines grouped
	for _, view := range views {
		for _, gap := range view.Gaps {
			affected := gap.Nodes
			if len(affected) == 0 && len(views) > 1 {
				affected = []string{view.Name}
			}
			lines.add(gap.What+": "+gap.Why, affected...)
		}
	}
	return lines.section("Unknown (" + cellUnknown + ")")
}

// grouped are lines, each once, with the names that each is about.
type grouped []groupedLine

type groupedLine struct {
	text  string
	names []string
}

func (g *grouped) add(text string, names ...string) {
	i := slices.IndexFunc(*g, func(l groupedLine) bool { return l.text == text })
	if i < 0 {
		i, *g = len(*g), append(*g, groupedLine{text: text})
	}
	(*g)[i].names = slices.DeleteFunc(append((*g)[i].names, names...), func(name string) bool { return name == "" })
}

func (g grouped) section(heading string) string {
	if len(g) == 0 {
		return ""
	}
	text := "\n" + heading + ":\n"
	for _, l := range g {
		if len(l.names) > 0 {
			l.text += " [" + overview.Abridged(l.names) + "]"
		}
		text += line("  %s", l.text)
	}
	return text
}
