package metrics

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/api/v1alpha2"
)

type setKey struct {
	kind string
	name types.NamespacedName
}

func keyOf(set v1alpha2.NodeSet) setKey {
	return setKey{set.KindName(), types.NamespacedName{Namespace: set.GetNamespace(), Name: set.GetName()}}
}

// tally is what this process has done to one object. The UID tells the object from an earlier one of its name.
type tally struct {
	uid                                  types.UID
	plannedFailovers, unplannedFailovers int
	migrationBatches                     int
}

var (
	talliesMu sync.Mutex
	tallies   = map[setKey]tally{}
)

// CountFailover counts a promotion by the operator: planned if the primary was alive and handed over.
func CountFailover(set v1alpha2.NodeSet, planned bool) {
	count(set, func(t *tally) {
		if planned {
			t.plannedFailovers++
		} else {
			t.unplannedFailovers++
		}
	})
}

// CountMigrationBatch counts a batch of slots that the operator started to move.
func CountMigrationBatch(set v1alpha2.NodeSet) {
	count(set, func(t *tally) { t.migrationBatches++ })
}

// Forget frees the counts of a deleted object.
func Forget(kind string, key types.NamespacedName) {
	talliesMu.Lock()
	defer talliesMu.Unlock()
	delete(tallies, setKey{kind, key})
}

func count(set v1alpha2.NodeSet, add func(*tally)) {
	talliesMu.Lock()
	defer talliesMu.Unlock()
	t := tallies[keyOf(set)].of(set)
	add(&t)
	tallies[keyOf(set)] = t
}

func tallyOf(set v1alpha2.NodeSet) tally {
	talliesMu.Lock()
	defer talliesMu.Unlock()
	return tallies[keyOf(set)].of(set)
}

func (t tally) of(set v1alpha2.NodeSet) tally {
	if t.uid != set.GetUID() {
		return tally{uid: set.GetUID()}
	}
	return t
}
