package conversion

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a decoded JSON object. Unlike a Go struct it tells absent from
// empty, and it can hold the fragments that server-side apply sends.
type Object map[string]any

// Decode reads an object and keeps each number as it was written.
func Decode(data []byte) (Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var object Object
	if err := decoder.Decode(&object); err != nil {
		return nil, fmt.Errorf("decode object: %w", err)
	}
	if object == nil {
		return nil, errors.New("decode object: got null")
	}
	return object, nil
}

// From returns a value as Decode would read its JSON.
func From(value any) (Object, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// APIVersion is the object's apiVersion.
func (o Object) APIVersion() string { return o.text("apiVersion") }

// Kind is the object's kind.
func (o Object) Kind() string { return o.text("kind") }

// Name is the object's name.
func (o Object) Name() string { return o.text("metadata.name") }

// Annotation is the value of one annotation, and whether it is set.
func (o Object) Annotation(key string) (string, bool) {
	annotations, _ := o.Get("metadata.annotations").(map[string]any)
	value, found := annotations[key].(string)
	return value, found
}

// Get returns the value at a dotted path, or nil. Null counts as absent.
func (o Object) Get(path string) any {
	var value any = map[string]any(o)
	if path == "" {
		return value
	}
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	return value
}

// Has reports whether a dotted path is present, even as null.
func (o Object) Has(path string) bool {
	parentPath, name := splitPath(path)
	parent, _ := o.Get(parentPath).(map[string]any)
	_, found := parent[name]
	return found
}

// Remove deletes the value at a dotted path, if there is one.
func (o Object) Remove(path string) {
	parentPath, name := splitPath(path)
	parent, _ := o.Get(parentPath).(map[string]any)
	delete(parent, name)
}

// DeepCopy returns a copy that shares nothing with o.
func (o Object) DeepCopy() Object {
	return runtime.DeepCopyJSON(o)
}

func (o Object) text(path string) string {
	text, _ := o.Get(path).(string)
	return text
}

// ensure returns the object at path, creating what is absent. It returns nil if another type is in the way.
func (o Object) ensure(path string) map[string]any {
	current := map[string]any(o)
	for name := range strings.SplitSeq(path, ".") {
		if current[name] == nil {
			current[name] = map[string]any{}
		}
		next, ok := current[name].(map[string]any)
		if !ok {
			return nil
		}
		current = next
	}
	return current
}

// set stores value at path and reports whether it could.
func (o Object) set(path string, value any) bool {
	parentPath, name := splitPath(path)
	parent := o.ensure(parentPath)
	if parent != nil {
		parent[name] = value
	}
	return parent != nil
}

func (o Object) isEmptyAt(path string) bool {
	value, ok := o.Get(path).(map[string]any)
	return ok && len(value) == 0
}

func splitPath(path string) (parent, name string) {
	dot := strings.LastIndexByte(path, '.')
	return path[:max(dot, 0)], path[dot+1:]
}

// LastApplied is the manifest of the last client-side apply, or nil.
func (o Object) LastApplied() Object {
	text, _ := o.Annotation(corev1.LastAppliedConfigAnnotation)
	manifest, _ := Decode([]byte(text))
	return manifest
}
