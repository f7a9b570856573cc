package validation

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// maxNamedCauses keeps the warning short enough for the API server to pass it on whole.
const maxNamedCauses = 4

// podsRestart compares real revisions, so it says what the reconcilers will do.
func podsRestart(before, after *workload) []Fault {
	if before.whole == nil || after.whole == nil {
		return nil
	}
	count, total, example := restartingPods(before, after)
	if count == 0 {
		return nil
	}
	causes := restartCauses(before, after, example)
	detail := fmt.Sprintf("this change restarts %d of %d pods", count, total)
	if after.node != nil {
		detail = "this change restarts 1 pod"
	}
	if others := causes[1:]; len(others) > 0 {
		detail += ", as does that of " + strings.Join(others[:min(len(others), maxNamedCauses)], ", ")
		if len(others) > maxNamedCauses {
			detail += fmt.Sprintf(" and %d more", len(others)-maxNamedCauses)
		}
	}
	switch {
	case after.node != nil && after.spec.Persistence == nil && after.node.Spec.Peers == nil:
		detail += "; it has no volume, so its data is lost"
	case after.set != nil && ptr.Deref(after.set.Spec.Paused, false):
		detail += ", once the " + after.set.say("cluster", "Valkey") + " is no longer paused"
	}
	return []Fault{{Path: causes[0], Detail: detail}}
}

// revisionAt is the revision of the pod at a position, or empty where it cannot be rendered.
func (w *workload) revisionAt(position topology.Position) string {
	if w.whole != nil && position == (topology.Position{}) {
		return w.whole.Revision
	}
	pod, err := render.NodePod(w.nodeAt(position))
	if err != nil {
		return ""
	}
	return pod.Revision
}

// restartingPods counts the pods that stay and get a new revision, and returns the position of one.
func restartingPods(before, after *workload) (count, total int, example topology.Position) {
	shards, perShard, placed := 1, 1, false
	var oldZones, zones []string
	if after.set != nil {
		shards = int(min(before.set.Spec.Shards, after.set.Spec.Shards, maxShards))
		perShard = 1 + min(replicasOf(before.set), replicasOf(after.set), maxReplicas)
		placed = !reflect.DeepEqual(before.set.Spec.Scheduling, after.set.Spec.Scheduling)
		oldZones, zones = pinnedZones(before.set), pinnedZones(after.set)
	}
	// Pods fare alike unless scheduling tells them apart, so one of each class is rendered.
	type class struct{ first, sameZone bool }
	zoneAt := func(w *workload, zones []string, at topology.Position) string {
		if len(zones) == 0 {
			return schedulingOf(w.set).NodeSelector[corev1.LabelTopologyZone]
		}
		return zones[(at.Shard+at.Index)%len(zones)]
	}
	restarts := map[class]bool{}
	for shard := range shards {
		for index := range perShard {
			at, kind := topology.Position{Shard: shard, Index: index}, class{}
			if placed {
				kind = class{index == 0, zoneAt(before, oldZones, at) == zoneAt(after, zones, at)}
			}
			if _, known := restarts[kind]; !known {
				restarts[kind] = before.revisionAt(at) != after.revisionAt(at)
			}
			if !restarts[kind] {
				continue
			}
			if count++; count == 1 {
				example = at
			}
		}
	}
	return count, shards * perShard, example
}

// restartCauses lists the changed fields without which the pod at a position would have another revision.
func restartCauses(before, after *workload, at topology.Position) []string {
	var causes []string
	old, spec := before.specValue(), after.specValue()
	changed := slices.DeleteFunc(reflect.VisibleFields(old.Type()), func(field reflect.StructField) bool {
		return field.Anonymous || reflect.DeepEqual(old.FieldByIndex(field.Index).Interface(), spec.FieldByIndex(field.Index).Interface())
	})
	restartedByHand := before.object.GetAnnotations()[v1alpha2.AnnotationRestart] != after.object.GetAnnotations()[v1alpha2.AnnotationRestart]
	soleSuspect := len(changed) == 1 && !restartedByHand && maps.Equal(before.object.GetLabels(), after.object.GetLabels())
	for _, field := range changed {
		was := old.FieldByIndex(field.Index)
		if !soleSuspect {
			reverted := after.shallowCopy()
			reverted.specValue().FieldByIndex(field.Index).Set(was)
			if reverted.revisionAt(at) == after.revisionAt(at) {
				continue
			}
		}
		var paths []string
		if field.Name == "Config" {
			paths = bootChanges(before, after)
		}
		if len(paths) == 0 {
			paths = []string{narrowed("spec."+jsonName(field), was, spec.FieldByIndex(field.Index))}
		}
		causes = append(causes, paths...)
	}
	if restartedByHand {
		causes = append(causes, "metadata.annotations["+v1alpha2.AnnotationRestart+"]")
	}
	if len(causes) > 0 {
		return causes
	}
	if len(changed) == 0 {
		return []string{"metadata.labels"}
	}
	return []string{"spec"}
}

// bootChanges are the paths of the directives that changed and that the server reads only at boot.
func bootChanges(before, after *workload) []string {
	release, _ := catalog.ForImage(after.containers[0].Image)
	written := maps.Clone(before.spec.Config)
	if written == nil {
		written = v1alpha2.Config{}
	}
	maps.Copy(written, after.spec.Config)
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(written)) {
		name := strings.ToLower(key)
		if directive, known := release.Directive(name); known {
			name = directive.Name
		}
		was, had := before.whole.Directives.Boot[name]
		if is, has := after.whole.Directives.Boot[name]; was != is || had != has {
			paths = append(paths, configPath(key))
		}
	}
	return paths
}

// narrowed follows a change down this API's own structs, for as long as a single field holds it.
func narrowed(path string, was, is reflect.Value) string {
	kind := was.Type()
	if kind.Kind() != reflect.Pointer || kind.Elem().Kind() != reflect.Struct || kind.Elem().PkgPath() != reflect.TypeFor[v1alpha2.Exporter]().PkgPath() {
		return path
	}
	fieldOf := func(value reflect.Value, field reflect.StructField) reflect.Value {
		if value.IsNil() {
			return reflect.Zero(field.Type)
		}
		return value.Elem().FieldByIndex(field.Index)
	}
	changed := slices.DeleteFunc(reflect.VisibleFields(kind.Elem()), func(field reflect.StructField) bool {
		return field.Anonymous || reflect.DeepEqual(fieldOf(was, field).Interface(), fieldOf(is, field).Interface())
	})
	if len(changed) != 1 {
		return path
	}
	return narrowed(path+"."+jsonName(changed[0]), fieldOf(was, changed[0]), fieldOf(is, changed[0]))
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func (w *workload) specValue() reflect.Value {
	return reflect.ValueOf(w.object).Elem().FieldByName("Spec")
}
