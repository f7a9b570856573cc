package unknown

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// shape is the names that a value may hold. It is nil for a value in which no name can be wrong.
type shape struct {
	// fields is nil for a list or a map, and element for an object.
	fields  map[string]*shape
	element *shape
	// foreign are the names that only another version has. They have a rule of their own, and are no suggestion.
	foreign map[string]*shape
}

func (s *shape) has(name string) bool {
	if s == nil {
		return false
	}
	_, found := s.fields[name]
	return found
}

// child is the shape of an object's field, or of any element of a list or a map.
func (s *shape) child(name string) *shape {
	switch {
	case s == nil:
		return nil
	case s.fields == nil:
		return s.element
	case s.has(name):
		return s.fields[name]
	}
	return s.foreign[name]
}

type kindVersion struct{ kind, apiVersion string }

// shapes come from the Go types, as the CRDs do.
var shapes = sync.OnceValue(func() map[kindVersion]*shape {
	all := map[kindVersion]*shape{}
	for apiVersion, objects := range map[string][]any{
		conversion.V1alpha1: {v1alpha1.ValkeyCluster{}, v1alpha1.ValkeyNode{}},
		conversion.V1alpha2: {v1alpha2.ValkeyCluster{}, v1alpha2.ValkeyNode{}, v1alpha2.Valkey{}, v1alpha2.ValkeyBackup{}, v1alpha2.ValkeyImport{}},
	} {
		for _, object := range objects {
			goType := reflect.TypeOf(object)
			root := shapeOf(goType)
			for _, spelling := range conversion.Spellings(goType.Name()) {
				root.allow(strings.Split(spelling.Legacy, "."))
			}
			all[kindVersion{goType.Name(), apiVersion}] = root
		}
	}
	return all
})

func (s *shape) allow(path []string) {
	name := path[0]
	if _, allowed := s.foreign[name]; !allowed && !s.has(name) {
		if s.foreign[name] = nil; len(path) > 1 {
			s.foreign[name] = newObject()
		}
	}
	if len(path) > 1 {
		s.child(name).allow(path[1:])
	}
}

func newObject() *shape { return &shape{fields: map[string]*shape{}, foreign: map[string]*shape{}} }

func shapeOf(goType reflect.Type) *shape {
	switch kind := goType.Kind(); {
	case goType == reflect.TypeFor[v1alpha1.PodDisruptionBudget]():
		return shapeOf(reflect.TypeFor[v1alpha2.PodDisruptionBudget]())
	case kind == reflect.Pointer:
		return shapeOf(goType.Elem())
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return nil // a quantity, a time or the like
	case kind == reflect.Slice || kind == reflect.Map:
		return &shape{element: shapeOf(goType.Elem())}
	case kind != reflect.Struct:
		return nil
	}
	object := newObject()
	for field := range goType.Fields() {
		if name := workload.JSONName(field); name != "" {
			object.fields[name] = shapeOf(field.Type)
		} else {
			maps.Copy(object.fields, shapeOf(field.Type).fields)
		}
	}
	return object
}
