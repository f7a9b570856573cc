package workload

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Decode reads a v1alpha2 object, or says why the operator could not.
func Decode(object conversion.Object) (*Workload, *fault.Fault) {
	spec, _ := object["spec"].(map[string]any)
	for _, name := range []string{"resources", "exporter", "containers", "persistence", "backup", "bootstrap"} {
		if f := UnboundedQuantity(spec[name], "spec."+name, name); f != nil {
			return nil, f
		}
	}
	// InvalidDisruptionBudget reports a budget of the wrong type, and the other rules should still run.
	if _, ok := spec["podDisruptionBudget"].(map[string]any); !ok {
		spec = maps.Clone(spec)
		delete(spec, "podDisruptionBudget")
	}
	metadata, _ := object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "managedFields")

	var typed metav1.Object
	switch object.Kind() {
	case v1alpha2.KindValkeyNode:
		typed = &v1alpha2.ValkeyNode{}
	case v1alpha2.KindValkey:
		typed = &v1alpha2.Valkey{}
	default:
		typed = &v1alpha2.ValkeyCluster{}
	}
	data, err := json.Marshal(map[string]any{"metadata": metadata, "spec": spec})
	if err == nil {
		err = json.Unmarshal(data, typed)
	}
	if err != nil {
		return nil, &fault.Fault{Path: "spec", Detail: fmt.Sprintf("the operator could not read it: %v; correct that value", err)}
	}
	w := newWorkload(typed)
	w.Fields, w.status = spec, object["status"]
	return w, nil
}

const maxQuantityLength = 64

var longExponent = regexp.MustCompile(`[0-9.][eE][+-]?0*[1-9][0-9]{2}`)

// UnboundedQuantity finds a quantity such as 1e-999999999, which the schema allows,
// and which takes minutes and gigabytes to parse or compare. value is held by the field name.
func UnboundedQuantity(value any, path, name string) *fault.Fault {
	switch value := value.(type) {
	case string:
		isQuantity := slices.Contains([]string{"limits", "requests", "size", "divisor", "volumeSize"}, name)
		if isQuantity && (len(value) > maxQuantityLength || strings.ContainsAny(value, "eE") && longExponent.MatchString(value)) {
			return &fault.Fault{Path: path, Value: value, Detail: "is out of range for a quantity; write one such as 500m or 2Gi"}
		}
	case []any:
		for i, item := range value {
			if f := UnboundedQuantity(item, fault.Item(path, i), name); f != nil {
				return f
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			at, holder := path+"."+key, key
			if name == "limits" || name == "requests" {
				at, holder = fault.Item(path, key), name
			}
			if f := UnboundedQuantity(value[key], at, holder); f != nil {
				return f
			}
		}
	}
	return nil
}
