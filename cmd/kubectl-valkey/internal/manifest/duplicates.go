package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// duplicates finds keys that are given twice in an object of ours. kubectl would keep the last in silence.
func (d *Document) duplicates() []textFault {
	var faults []textFault
	visited := map[*Node]bool{}
	var visit func(node *Node)
	visit = func(node *Node) {
		if node = node.Resolved(); visited[node] {
			return
		}
		visited[node] = true
		first := map[string]*Node{}
		for _, entry := range node.Entries {
			if earlier := first[entry.Name]; earlier == nil || entry.merge {
				first[entry.Name] = entry.Key
			} else if len(faults) <= maxProblems {
				fix := "remove one"
				if node == d.Root && (entry.Name == "apiVersion" || entry.Name == "kind") {
					fix = "put --- between objects"
				}
				faults = append(faults, textFault{entry.Key.Offset, fmt.Sprintf(
					"duplicate key %q, first given on line %d; %s", entry.Name, d.Position(earlier.Offset).Line, fix)})
			}
			visit(entry.Value)
		}
		for _, item := range node.Items {
			visit(item)
		}
	}
	for _, object := range d.Objects {
		visit(object.Node())
	}
	// Where a --- is missing, another object's keys hide ours.
	for _, entry := range d.Root.Entries {
		if entry.Name == "apiVersion" && strings.HasPrefix(entry.Value.Text, group+"/") {
			visit(d.Root)
		}
	}
	if len(faults) == 0 {
		faults = d.hiddenItems()
	}
	return faults
}

// hiddenItems finds a List that lost objects to a second items key.
func (d *Document) hiddenItems() []textFault {
	lists := slices.DeleteFunc(slices.Clone(d.Root.Entries), func(entry Entry) bool { return entry.Name != "items" })
	if len(lists) < 2 {
		return nil
	}
	return []textFault{{lists[1].Key.Offset, fmt.Sprintf(
		`duplicate key "items", first given on line %d; put --- between lists`, d.Position(lists[0].Key.Offset).Line)}}
}
