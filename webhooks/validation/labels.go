package validation

import (
	"fmt"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/conversion"
)

var topologyKeys = []string{v1alpha2.LabelCluster, v1alpha2.LabelShardIndex, v1alpha2.LabelNodeIndex}

// topologyLabels holds those of the three labels that a node has.
type topologyLabels map[string]string

func labelsOf(object conversion.Object) *topologyLabels {
	all, _ := object.Get("metadata.labels").(map[string]any)
	labels := topologyLabels{}
	for _, key := range topologyKeys {
		if value, found := all[key]; found {
			labels[key], _ = value.(string)
		}
	}
	return &labels
}

func (l topologyLabels) wellFormed(key string) bool {
	if key == v1alpha2.LabelCluster {
		return l[key] != ""
	}
	_, ok := topology.ParseIndex(l[key])
	return ok
}

func labelPath(key string) string { return "metadata.labels[" + key + "]" }

func missingLabels(labels *topologyLabels) []Fault {
	var present, missing []string
	for _, key := range topologyKeys {
		if _, found := (*labels)[key]; found {
			present = append(present, key)
		} else {
			missing = append(missing, key)
		}
	}
	if len(present) == 0 {
		return nil
	}
	faults := make([]Fault, 0, len(missing))
	for _, key := range missing {
		faults = append(faults, Fault{Path: labelPath(key), Detail: fmt.Sprintf(
			"required together with %s; set all three topology labels, or none for a plain server", strings.Join(present, " and "))})
	}
	return faults
}

func malformedLabels(labels *topologyLabels) []Fault {
	var faults []Fault
	for _, key := range topologyKeys {
		value, found := (*labels)[key]
		if !found || labels.wellFormed(key) {
			continue
		}
		detail := fmt.Sprintf(`must be a decimal integer from 0 to %d with no sign or leading zero, such as "0"`, topology.MaxIndex)
		if key == v1alpha2.LabelCluster {
			detail = "must not be empty; set it to the ValkeyCluster's name"
		}
		faults = append(faults, Fault{Path: labelPath(key), Value: value, Detail: detail})
	}
	return faults
}

func changedLabels(before, after *topologyLabels) []Fault {
	broken := len(missingLabels(before))+len(malformedLabels(before)) > 0
	if broken && len(*after) == 0 {
		return nil // one way to repair a broken set is to remove it
	}
	var faults []Fault
	for _, key := range topologyKeys {
		old := (*before)[key]
		value, found := (*after)[key]
		if !before.wellFormed(key) || value == old {
			continue
		}
		fault := Fault{Path: labelPath(key), Detail: fmt.Sprintf(
			"cannot be changed or removed; keep %q, or create another ValkeyNode with the labels you want", old)}
		if found {
			fault.Value = value
		}
		faults = append(faults, fault)
	}
	return faults
}
