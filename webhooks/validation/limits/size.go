package limits

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/sets"

	"valkey.io/valkey-operator/webhooks/validation/workload"
)

const (
	// etcd stores 1.5 MiB, which the spec shares with annotations, managedFields and the status.
	maxSpecBytes = 640 << 10
	// A pod's annotations hold 256 KiB, and the operator adds its own.
	maxPodBytes = 240 << 10
	// etcd holds each server's fields four times, and the operator's memory three times.
	maxCopiedBytes = 32 << 20
	// A smaller field is not counted, so that an object past a limit can still be paused or given another image.
	smallFieldBytes = 1 << 10
)

// size keeps the object, and all that is made from it, small enough to be stored.
func (o overruns) size(w *workload.Workload) {
	const fix = "shorten this field, which is the largest"
	sizes := map[string]int{}
	for name, value := range w.Fields {
		// The spec was decoded from JSON, so it encodes.
		if data, _ := json.Marshal(value); len(data) > smallFieldBytes {
			sizes[name] = len(data)
		}
	}

	size, path := total(sizes, "users", "services", "config")
	o.limit(path, size, maxPodBytes, "bytes in the fields that make a pod", fix+", or move its data to a ConfigMap or an image")
	size, path = total(sizes)
	o.limit(path, size, maxSpecBytes, "bytes in the whole spec", fix)
	if w.Set != nil {
		shards, members := BoundedShape(w.Set)
		size, path = total(sizes, "users", "services")
		o.limit(path, min(size, maxPodBytes+maxConfigBytes)*min(shards*members, maxServers), maxCopiedBytes,
			"bytes in the copies that its servers get", fix+", or use fewer servers")
	}
}

// total adds up all but the named fields. It also gives the path of the largest, which is the one to shorten.
func total(sizes map[string]int, except ...string) (size int, path string) {
	largest := ""
	for _, name := range sets.List(sets.KeySet(sizes).Delete(except...)) {
		if size += sizes[name]; sizes[name] > sizes[largest] {
			largest = name
		}
	}
	return size, "spec." + largest
}
