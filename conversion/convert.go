// Package conversion translates objects between v1alpha1 and v1alpha2. It makes
// no API calls and validates nothing.
//
// Going up, it moves each older spelling to today's path and lists it in an
// annotation, the marker. Going down, it moves back what the marker lists. A
// client thus reads the spelling that it wrote, which apply depends on.
package conversion

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// The annotations that carry, in v1alpha2, what only v1alpha1 can say.
const (
	// AnnotationMarker lists, with commas between, the paths that were written in an older spelling.
	AnnotationMarker = "valkey.io/legacy-fields"
	// AnnotationServerConfigHash holds a ValkeyNode's spec.serverConfigHash.
	AnnotationServerConfigHash = "valkey.io/legacy-server-config-hash"
)

// The apiVersions that can be converted.
var (
	V1alpha1 = v1alpha1.GroupVersion.String()
	V1alpha2 = v1alpha2.GroupVersion.String()
)

const (
	// emptyParent ends a marker entry for an object that was written empty and then filled by a move.
	emptyParent          = "={}"
	serverConfigHashPath = "spec.serverConfigHash"
)

// Convert translates an object, or a fragment of one, given as JSON.
func Convert(data []byte, apiVersion string) ([]byte, error) {
	object, err := Decode(data)
	if err != nil {
		return nil, err
	}
	if err := object.convert(apiVersion); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// In returns a copy of the object in the given apiVersion.
func (o Object) In(apiVersion string) (Object, error) {
	converted := o.DeepCopy()
	if err := converted.convert(apiVersion); err != nil {
		return nil, err
	}
	return converted, nil
}

// Marked reports whether a v1alpha2 object's marker lists the spelling.
func (o Object) Marked(spelling Spelling) bool {
	return slices.Contains(o.marker(), spelling.Legacy)
}

func (o Object) marker() []string {
	marker, _ := o.Annotation(AnnotationMarker)
	return strings.Split(marker, ",")
}

func (o Object) convert(to string) error {
	from := o.APIVersion()
	if _, known := spellings[o.Kind()]; !known {
		return fmt.Errorf("cannot convert kind %q", o.Kind())
	}
	for _, version := range []string{from, to} {
		if version != V1alpha2 && !HasV1alpha1(o.Kind()) {
			return fmt.Errorf("cannot convert %s from %q to %q: its only version is %s", o.Kind(), from, to, V1alpha2)
		}
		if version != V1alpha1 && version != V1alpha2 {
			return fmt.Errorf("cannot convert %s from %q to %q: the versions are %s and %s", o.Kind(), from, to, V1alpha1, V1alpha2)
		}
	}
	// The API server refuses an answer without metadata, even for a fragment that had none.
	annotations := o.ensure("metadata.annotations")
	if annotations == nil {
		return fmt.Errorf("cannot convert %s: metadata and metadata.annotations must be objects", o.Kind())
	}
	switch {
	case from == to:
	case to == V1alpha2:
		o.up(annotations)
	default:
		o.down(annotations)
	}
	if len(annotations) == 0 {
		o.Remove("metadata.annotations")
	}
	o["apiVersion"] = to
	return nil
}

func (o Object) up(annotations map[string]any) {
	var marker []string
	for _, spelling := range spellings[o.Kind()] {
		marker = append(marker, o.moveUp(spelling)...)
	}
	slices.Sort(marker)
	// Nobody owns the marker, so server-side apply keeps it only if converted fragments have the key
	// too. Were it left out when empty, a manager that changes version would erase the moved fields.
	annotations[AnnotationMarker] = strings.Join(marker, ",")

	if o.Kind() == v1alpha2.KindValkeyNode {
		delete(annotations, AnnotationServerConfigHash)
		if hash, ok := o.Get(serverConfigHashPath).(string); ok {
			annotations[AnnotationServerConfigHash] = hash
		}
		o.Remove(serverConfigHashPath)
	}
}

// moveUp rewrites one spelling and returns its marker entries.
func (o Object) moveUp(spelling Spelling) []string {
	value, written := spelling.Value(o)
	if spelling.Moved() && (!written || spelling.Yields(o)) {
		// Today's spelling wins, unmarked: server-side apply shows both while a manager moves to it.
		o.removeSpelling(spelling)
		return nil
	}
	entries := []string{spelling.Legacy}
	if parent, _ := splitPath(spelling.Current); o.isEmptyAt(parent) {
		entries = append(entries, parent+emptyParent)
	}
	if !written || !o.set(spelling.Current, value) {
		return nil
	}
	if spelling.Moved() {
		o.removeSpelling(spelling)
	}
	return entries
}

// removeSpelling also removes a parent that v1alpha2 lacks, such as spec.acl, once it has emptied that.
func (o Object) removeSpelling(spelling Spelling) {
	had := o.Has(spelling.Legacy)
	o.Remove(spelling.Legacy)
	if parent, _ := splitPath(spelling.Legacy); had && spelling.Recent && parent != "spec" && o.isEmptyAt(parent) {
		o.Remove(parent)
	}
}

func (o Object) down(annotations map[string]any) {
	marker := o.marker()
	delete(annotations, AnnotationMarker)
	for _, spelling := range slices.Backward(spellings[o.Kind()]) {
		if slices.Contains(marker, spelling.Legacy) {
			o.moveDown(spelling, marker)
		}
	}

	if o.Kind() == v1alpha2.KindValkeyNode {
		if hash, ok := annotations[AnnotationServerConfigHash].(string); ok {
			o.set(serverConfigHashPath, hash)
		}
		delete(annotations, AnnotationServerConfigHash)
	}
}

func (o Object) moveDown(spelling Spelling, marker []string) {
	current := o.Get(spelling.Current)
	value, fits := spelling.down(current)
	if current == nil || !fits {
		return
	}
	o.Remove(spelling.Current)
	o.set(spelling.Legacy, value)
	if parent, _ := splitPath(spelling.Current); o.isEmptyAt(parent) && !slices.Contains(marker, parent+emptyParent) {
		o.Remove(parent)
	}
}
