package manifest

import "slices"

// NodeKind is the form in which a value was written.
type NodeKind int

// The forms of a value.
const (
	Scalar NodeKind = iota
	Mapping
	Sequence
	Alias
)

// Node is a value as it was written.
type Node struct {
	Kind NodeKind
	// Offset is where the node begins in its document, at its anchor or tag if it has one.
	Offset int
	// Flow marks a collection in brackets.
	Flow bool
	// Text is a scalar's content, or the name that an alias gives.
	Text string
	// Plain marks a scalar with no quotes.
	Plain bool
	// Entries are a mapping's, and Items a sequence's.
	Entries []Entry
	Items   []*Node

	target *Node
}

// Entry is one key of a mapping, with its value.
type Entry struct {
	// Name is the key as kubectl sends it: an unquoted yes is "true".
	Name       string
	Key, Value *Node
	// Holder is the mapping in which the entry is written.
	Holder *Node

	merge bool
}

// Resolved is the node that an alias stands for, or else the node itself.
func (n *Node) Resolved() *Node {
	if n.Kind == Alias {
		return n.target
	}
	return n
}

// Entry returns the entry that gives a key its value, through aliases and merge keys.
// As in kubectl, a merge key overrides what is written above it.
func (n *Node) Entry(name string) (Entry, bool) {
	for _, entry := range slices.Backward(n.Resolved().Entries) {
		if !entry.merge {
			if entry.Name == name {
				return entry, true
			}
			continue
		}
		for _, source := range append([]*Node{entry.Value}, entry.Value.Items...) {
			if merged, found := source.Entry(name); found {
				return merged, true
			}
		}
	}
	return Entry{}, false
}

// Find follows a path as far as it goes. It returns the last entry on the way, and whether that
// is the path's end. For an item of a sequence, Key and Value are both the item.
func (n *Node) Find(path Path) (Entry, bool) {
	last := Entry{Key: n, Value: n}
	for _, step := range path {
		items := last.Value.Resolved().Items
		if step.IsIndex && step.Index < len(items) {
			last = Entry{Key: items[step.Index], Value: items[step.Index]}
			continue
		}
		entry, found := last.Value.Entry(step.Key)
		if step.IsIndex || !found {
			return last, false
		}
		last = entry
	}
	return last, true
}
