package conversion

import (
	"reflect"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// Spelling is another way to write a setting, which only v1alpha1 has.
type Spelling struct {
	// Legacy is the dotted path of the older form.
	Legacy string
	// Current is the dotted path of today's form. It equals Legacy where only the type changed.
	Current string
	// Flat marks the scheduling fields that no write may introduce or change.
	Flat bool
	// Recent marks a form that upstream has introduced in place of ours. It is not deprecated, and it wins over
	// Current, because server-side apply shows both while a manager moves to it.
	Recent bool

	// up and down translate a value, and report false for one that has no such form.
	up, down func(value any) (any, bool)
}

// Moved reports whether the older form has a path of its own.
func (s Spelling) Moved() bool { return s.Legacy != s.Current }

// Value returns what a v1alpha1 object holds in the older form, translated to today's form.
func (s Spelling) Value(object Object) (any, bool) {
	value := object.Get(s.Legacy)
	if value == nil {
		return nil, false
	}
	return s.up(value)
}

// Yields reports whether a v1alpha1 object that has both forms is converted from the one at Current.
// Of two lists of users, the one with entries counts.
func (s Spelling) Yields(object Object) bool {
	return s.Moved() && object.Get(s.Current) != nil && (!s.Recent || isEmptyList(object.Get(s.Legacy)))
}

// Conflicts reports whether a v1alpha1 object gives the setting another value under today's path.
func (s Spelling) Conflicts(object Object) bool {
	value, written := s.Value(object)
	other := object.Get(s.Current)
	if !s.Recent {
		converted, err := object.In(V1alpha2)
		return written && err == nil && !reflect.DeepEqual(value, converted.Get(s.Current))
	}
	return written && other != nil && !isEmptyList(value) && !isEmptyList(other) && !reflect.DeepEqual(value, other)
}

func isEmptyList(value any) bool {
	items, isList := value.([]any)
	return isList && len(items) == 0
}

// AsWritten turns a path of v1alpha2 into the one under which this object has the field, where that is a Recent one.
func (o Object) AsWritten(path string) string {
	for _, s := range spellings[o.Kind()] {
		rest, under := strings.CutPrefix(path, s.Current)
		if !s.Recent || !under || o.Get(s.Legacy) == nil || s.Yields(o) || (rest != "" && rest[0] != '[' && rest[0] != '.') {
			continue
		}
		if s.Legacy == ACLUsers {
			rest = userPaths.Replace(rest)
		}
		return s.Legacy + rest
	}
	return path
}

// Spellings lists a kind's older spellings. Where two name one setting, the newer comes first, and wins.
// A Valkey never had any: it gets a cluster's, which people copy from old manifests, so that they can be refused.
func Spellings(kind string) []Spelling {
	return slices.Clone(spellings[kind])
}

// HasV1alpha1 reports whether a kind exists in v1alpha1 too.
func HasV1alpha1(kind string) bool {
	return kind == v1alpha2.KindValkeyCluster || kind == v1alpha2.KindValkeyNode
}

var movedFields = []Spelling{
	flat("affinity"),
	flat("nodeSelector"),
	flat("tolerations"),
	flat("topologySpreadConstraints"),
	flat("priorityClassName"),
	certificate("spec.networking.tls"),
	{Legacy: "spec.tls", Current: "spec.networking.tls", up: flatTLSUp, down: flatTLSDown},
}

var podMetadata = []Spelling{
	{Legacy: "spec.podMetadata.labels", Current: "spec.podLabels", Recent: true, up: same, down: same},
	{Legacy: "spec.podMetadata.annotations", Current: "spec.podAnnotations", Recent: true, up: same, down: same},
}

var spellings = map[string][]Spelling{
	v1alpha2.KindValkeyCluster: slices.Concat(movedFields, []Spelling{
		{Legacy: "spec.podDisruptionBudget", Current: "spec.podDisruptionBudget", up: budgetUp, down: budgetDown},
		{Legacy: "spec.replicasPerShard", Current: "spec.replicas", Recent: true, up: same, down: same},
		{Legacy: ACLUsers, Current: "spec.users", Recent: true, up: eachUser(userUp), down: eachUser(userDown)},
	}, podMetadata),
	v1alpha2.KindValkeyBackup: nil,
	v1alpha2.KindValkeyImport: nil,
	v1alpha2.KindValkey:       movedFields,
	v1alpha2.KindValkeyNode:   slices.Concat([]Spelling{certificate("spec.tls")}, podMetadata),
}

func flat(name string) Spelling {
	return Spelling{Legacy: "spec." + name, Current: "spec.scheduling." + name, Flat: true, up: same, down: same}
}

func certificate(tls string) Spelling {
	return Spelling{Legacy: tls + ".certificate", Current: tls + ".certificates.server", up: same, down: certificateDown}
}

func same(value any) (any, bool) { return value, true }

// certificateDown leaves a certificate with an issuerRef where it is: the older form would lose it.
func certificateDown(value any) (any, bool) {
	_, fits := only(value, "secretName")
	return value, fits
}

func flatTLSUp(value any) (any, bool) {
	server, fits := only(value, "certificate")
	switch {
	case !fits:
		return value, true
	case server == nil:
		return map[string]any{}, true
	}
	return map[string]any{"certificates": map[string]any{"server": server}}, true
}

func flatTLSDown(value any) (any, bool) {
	certificates, fits := only(value, "certificates")
	if !fits || certificates == nil {
		return value, fits
	}
	server, _ := only(certificates, "server")
	_, fits = certificateDown(server)
	return map[string]any{"certificate": server}, fits
}

var budgetModes = map[v1alpha1.BudgetPolicy]v1alpha2.BudgetMode{
	v1alpha1.BudgetManaged:  v1alpha2.BudgetCluster,
	v1alpha1.BudgetDisabled: v1alpha2.BudgetDisabled,
}

func budgetUp(value any) (any, bool) {
	policy, _ := value.(string)
	mode, known := budgetModes[v1alpha1.BudgetPolicy(policy)]
	return map[string]any{"mode": string(mode)}, known
}

func budgetDown(value any) (any, bool) {
	written, _ := only(value, "mode")
	for policy, mode := range budgetModes {
		if written == string(mode) {
			return string(policy), true
		}
	}
	return nil, false
}

// only returns the named member of value, if value is an object with no other member.
func only(value any, name string) (any, bool) {
	members, ok := value.(map[string]any)
	member, found := members[name]
	if !ok || len(members) > 1 || len(members) == 1 && !found {
		return nil, false
	}
	return member, true
}
