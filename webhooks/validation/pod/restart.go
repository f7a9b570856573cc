package pod

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/webhooks/validation/config"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/limits"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// maxNamedCauses keeps the warning short enough for the API server to pass it on whole.
const maxNamedCauses = 4

// Restarts warns of an update that rolls pods. It compares real revisions, so it says what the reconcilers will do.
func Restarts(before, after *workload.Workload, faults *fault.List) {
	if before.Whole == nil || after.Whole == nil || togglesVolumes(before, after) {
		return
	}
	count, total, example := restartingPods(before, after)
	if count == 0 {
		return
	}
	inPlace, obstacle := resizing(before, after)
	if inPlace {
		return
	}
	causes := restartCauses(before, after, example)
	detail := fmt.Sprintf("this change restarts %d of %d pods", count, total)
	if after.Node != nil {
		detail = "this change restarts 1 pod"
	}
	if others := causes[1:]; len(others) > 0 {
		detail += ", as does that of " + strings.Join(others[:min(len(others), maxNamedCauses)], ", ")
		if len(others) > maxNamedCauses {
			detail += fmt.Sprintf(" and %d more", len(others)-maxNamedCauses)
		}
	}
	switch {
	case after.Node != nil && after.Spec.Persistence == nil && after.Node.Spec.Peers == nil:
		detail += "; it has no volume, so its data is lost"
	case after.Set != nil && ptr.Deref(after.Set.Spec.Paused, false):
		detail += ", once the " + after.Set.Say("cluster", "Valkey") + " is no longer paused"
	}
	if obstacle != "" && len(causes) == 1 {
		detail += "; they cannot be resized in place, since " + obstacle
	}
	faults.Add(causes[0], nil, "%s", detail)
}

// revisionAt is the revision of the pod at a position, or empty where it cannot be rendered.
func revisionAt(w *workload.Workload, position topology.Position) string {
	if w.Whole != nil && position == (topology.Position{}) {
		return w.Whole.Revision
	}
	pod, err := render.NodePod(w.NodeAt(position))
	if err != nil {
		return ""
	}
	return pod.Revision
}

// restartingPods counts the pods that stay and get a new revision, and returns the position of one.
func restartingPods(before, after *workload.Workload) (count, total int, example topology.Position) {
	shards, perShard, placed := 1, 1, false
	if after.Set != nil {
		shards, perShard = limits.BoundedShape(after.Set)
		shards, perShard = min(shards, int(before.Set.Spec.Shards)), min(perShard, 1+before.Set.Replicas())
		placed = !reflect.DeepEqual(before.Set.Spec.Scheduling, after.Set.Spec.Scheduling)
	}
	// Only scheduling can restart some pods and not others, so one pod of each class that it tells apart is rendered.
	type class struct{ first, sameZone bool }
	zoneAt := func(set *workload.Set, at topology.Position) string {
		if zones := pinnedZones(set); len(zones) > 0 {
			return zones[(at.Shard+at.Index)%len(zones)]
		}
		return set.Scheduling().NodeSelector[corev1.LabelTopologyZone]
	}
	restarts := map[class]bool{}
	for shard := range shards {
		for index := range perShard {
			at, kind := topology.Position{Shard: shard, Index: index}, class{}
			if placed {
				kind = class{index == 0, zoneAt(before.Set, at) == zoneAt(after.Set, at)}
			}
			if _, known := restarts[kind]; !known {
				restarts[kind] = revisionAt(before, at) != revisionAt(after, at)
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
func restartCauses(before, after *workload.Workload, at topology.Position) []string {
	var causes []string
	old, spec := specValue(before), specValue(after)
	changed := changedFields(old, spec)
	restartedByHand := before.Object.GetAnnotations()[v1alpha2.AnnotationRestart] != after.Object.GetAnnotations()[v1alpha2.AnnotationRestart]
	onlyChange := len(changed) == 1 && !restartedByHand && maps.Equal(before.Object.GetLabels(), after.Object.GetLabels())
	for _, field := range changed {
		was := old.FieldByIndex(field.Index)
		if !onlyChange {
			reverted := after.ShallowCopy()
			specValue(reverted).FieldByIndex(field.Index).Set(was)
			if revisionAt(reverted, at) == revisionAt(after, at) {
				continue
			}
		}
		var paths []string
		if field.Name == "Config" {
			paths = bootChanges(before, after)
		}
		if len(paths) == 0 {
			paths = []string{narrowed("spec."+workload.JSONName(field), was, spec.FieldByIndex(field.Index))}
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
func bootChanges(before, after *workload.Workload) []string {
	release, _ := catalog.ForImage(after.Containers[0].Image)
	var paths []string
	for _, key := range sets.List(sets.KeySet(before.Spec.Config).Union(sets.KeySet(after.Spec.Config))) {
		name := strings.ToLower(key)
		if directive, known := release.Directive(name); known {
			name = directive.Name
		}
		was, had := before.Whole.Directives.Boot[name]
		if is, has := after.Whole.Directives.Boot[name]; was != is || had != has {
			paths = append(paths, config.Path(key))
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
	empty := reflect.Zero(kind.Elem()) // stands for a nil pointer
	was, is = cmp.Or(was.Elem(), empty), cmp.Or(is.Elem(), empty)
	changed := changedFields(was, is)
	if len(changed) != 1 {
		return path
	}
	return narrowed(path+"."+workload.JSONName(changed[0]), was.FieldByIndex(changed[0].Index), is.FieldByIndex(changed[0].Index))
}

// changedFields compares two structs of one type.
func changedFields(was, is reflect.Value) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(was.Type()), func(field reflect.StructField) bool {
		return field.Anonymous || reflect.DeepEqual(was.FieldByIndex(field.Index).Interface(), is.FieldByIndex(field.Index).Interface())
	})
}

func specValue(w *workload.Workload) reflect.Value {
	return reflect.ValueOf(w.Object).Elem().FieldByName("Spec")
}
