package metadata

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// labelFamily is the topology labels of one owning kind. The first holds the owner's name, and the others indices.
type labelFamily struct {
	kind string
	keys []string
	// all names the whole family in a message.
	all string
}

var (
	clusterLabels  = labelFamily{v1alpha2.KindValkeyCluster, []string{v1alpha2.LabelCluster, v1alpha2.LabelShardIndex, v1alpha2.LabelNodeIndex}, "all three"}
	instanceLabels = labelFamily{v1alpha2.KindValkey, []string{v1alpha2.LabelInstance, v1alpha2.LabelInstanceIndex}, "both"}
	labelFamilies  = []labelFamily{clusterLabels, instanceLabels}
)

// TopologyLabels holds the labels of a node, of which the rules read those of either family.
type TopologyLabels map[string]string

// LabelsOf reads the labels of an object.
func LabelsOf(object conversion.Object) *TopologyLabels {
	all, _ := object.Get("metadata.labels").(map[string]any)
	labels := TopologyLabels{}
	for key, value := range all {
		labels[key], _ = value.(string)
	}
	return &labels
}

func (f labelFamily) present(labels TopologyLabels) []string {
	return slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool {
		_, found := labels[key]
		return !found
	})
}

func (f labelFamily) wellFormed(labels TopologyLabels, key string) bool {
	if key == f.keys[0] {
		return labels[key] != ""
	}
	_, ok := topology.ParseIndex(labels[key])
	return ok
}

// ignored holds for a Valkey's labels on a cluster's node, where they have no effect.
func (f labelFamily) ignored(labels TopologyLabels) bool {
	return f.kind == v1alpha2.KindValkey && clusterLabels.wellFormed(labels, v1alpha2.LabelCluster)
}

func labelPath(key string) string { return fault.Item("metadata.labels", key) }

// MissingLabels finds an incomplete set of topology labels.
func MissingLabels(labels *TopologyLabels, faults *fault.List) {
	for _, family := range labelFamilies {
		present := family.present(*labels)
		if len(present) == 0 || family.ignored(*labels) {
			continue
		}
		for _, key := range family.keys {
			if !slices.Contains(present, key) {
				faults.Add(labelPath(key), nil,
					"required together with %s; set %s topology labels, or none for a plain server", strings.Join(present, " and "), family.all)
			}
		}
	}
}

// MalformedLabels finds an empty owner or a bad index.
func MalformedLabels(labels *TopologyLabels, faults *fault.List) {
	for _, family := range labelFamilies {
		for _, key := range family.present(*labels) {
			if family.wellFormed(*labels, key) {
				continue
			}
			detail := fmt.Sprintf(`must be a decimal integer from 0 to %d with no sign or leading zero, such as "0"`, topology.MaxIndex)
			if key == family.keys[0] {
				detail = "must not be empty; set it to the " + family.kind + "'s name"
			}
			faults.Add(labelPath(key), (*labels)[key], "%s", detail)
		}
	}
}

// MixedLabels finds the topology labels of both kinds on one node.
func MixedLabels(labels *TopologyLabels, faults *fault.List) {
	ofCluster, ofInstance := clusterLabels.present(*labels), instanceLabels.present(*labels)
	if len(ofCluster) == 0 || len(ofInstance) == 0 {
		return
	}
	faults.Append(fault.Fault{
		Path: labelPath(ofInstance[0]), Value: (*labels)[ofInstance[0]], Identity: "mixed", Excess: int64(len(ofInstance)),
		Detail: fmt.Sprintf("cannot stand beside %s, since a node belongs to a Valkey or to a ValkeyCluster; keep the topology labels of one kind", ofCluster[0]),
	})
}

// ChangedLabels refuses a change to a well-formed topology label.
func ChangedLabels(before, after *TopologyLabels, faults *fault.List) {
	for _, family := range labelFamilies {
		broken := family.ignored(*before) || slices.ContainsFunc(family.keys, func(key string) bool { return !family.wellFormed(*before, key) })
		if broken && len(family.present(*after)) == 0 {
			continue // one way to repair a broken set is to remove it
		}
		for _, key := range family.keys {
			old := (*before)[key]
			value, found := (*after)[key]
			if !family.wellFormed(*before, key) || value == old {
				continue
			}
			f := fault.Fault{Path: labelPath(key), Detail: fmt.Sprintf(
				"cannot be changed or removed; keep %q, or create another ValkeyNode with the labels you want", old)}
			if found {
				f.Value = value
			}
			faults.Append(f)
		}
	}
}
