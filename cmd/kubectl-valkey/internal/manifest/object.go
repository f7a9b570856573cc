package manifest

import (
	"maps"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

var group = v1alpha2.GroupVersion.Group

// Object is one Kubernetes object in a document.
type Object struct {
	// Content is the object. An item of a typed list has the list's apiVersion and kind filled in.
	Content conversion.Object
	// Document holds it, and Path leads to it from there.
	Document *Document
	Path     Path
}

// Node is the object as it was written.
func (o Object) Node() *Node {
	entry, _ := o.Document.Root.Find(o.Path)
	return entry.Value
}

// Position is where a field is written or, if it is absent, the nearest field around it.
func (o Object) Position(field Path) Position {
	// Documents of other kinds are parsed for positions only when one is asked for.
	if o.Document.Root == nil {
		if o.Document.Root, _ = parseNodes(o.Document.Text, o.Document.JSON); o.Document.Root == nil {
			return o.Document.Position(0)
		}
	}
	entry, _ := o.Node().Find(field)
	return o.Document.Position(entry.Key.Offset)
}

// collect sorts the objects in a value into ours and others, and opens lists.
func (d *Document) collect(value any, path Path, list conversion.Object, used *budget) {
	members, isMapping := value.(map[string]any)
	content := conversion.Object(members)
	if isMapping && list != nil && content["kind"] == nil && content["apiVersion"] == nil {
		content = maps.Clone(content)
		content["apiVersion"], content["kind"] = list.APIVersion(), strings.TrimSuffix(list.Kind(), "List")
	}
	items, hasItems := content["items"].([]any)
	switch object := (Object{Content: content, Document: d, Path: path}); {
	case value == nil:
	case strings.HasSuffix(content.Kind(), "List") && (hasItems || content["items"] == nil):
		if isOurs(content) {
			d.Lists = append(d.Lists, object)
		}
		if used.objects += len(items); used.objects > maxInputObjects {
			return
		}
		for i, item := range items {
			d.collect(item, slices.Concat(path, Path{{Key: "items"}, {Index: i, IsIndex: true}}), content, used)
		}
	case isOurs(content):
		d.Objects = append(d.Objects, object)
	default:
		d.Others = append(d.Others, object)
	}
}

// isOurs also claims a near miss, such as a missing group, which would otherwise pass unchecked.
func isOurs(content conversion.Object) bool {
	written, _, hasGroup := strings.Cut(content.APIVersion(), "/")
	return strings.EqualFold(strings.TrimSpace(written), group) || !hasGroup && NamedLikeOurs(content.Kind())
}

// NamedLikeOurs reports whether a kind's name is like those of this operator.
func NamedLikeOurs(kind string) bool {
	return strings.HasPrefix(strings.ToLower(kind), "valkey")
}
