package owned

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// notices begin the messages of the conditions that exist only while they have servers to list.
var notices = map[string]string{
	v1alpha2.ConditionVolumeFilling: "these volumes are nearly full, and a full one stops writes; raise persistence.size: ",
	v1alpha2.ConditionOOMKilled:     "the kernel killed these servers for lack of memory; raise the memory limit, or lower maxmemory: ",
	v1alpha2.ConditionDataLost:      "these servers started without their newest data; restore it, then set the annotation " + v1alpha2.AnnotationAcknowledgeLoss + ": ",
	v1alpha2.ConditionRollAdvisable: "these pods lack the present agent and defaults; change the annotation " + v1alpha2.AnnotationRestart + " to roll them: ",
	v1alpha2.ConditionDefaultsDeferred: "these servers keep their earlier appendonly, save and rdbcompression for lack of room; " +
		"make persistence.size four times the data and roll any pod that RollAdvisable lists, or set those directives in config: ",
}

// SetNotice keeps one of those conditions for the named servers.
func SetNotice(conditions *[]metav1.Condition, generation int64, kind string, servers []string) {
	SetListing(conditions, generation, kind, servers, notices[kind])
}

// SetListing keeps a condition only while it has something to list. Its reason is its type.
func SetListing(conditions *[]metav1.Condition, generation int64, kind string, items []string, preamble string) {
	if len(items) == 0 {
		meta.RemoveStatusCondition(conditions, kind)
		return
	}
	SetCondition(conditions, generation, kind, true, kind, preamble+strings.Join(items, ", "))
}

// Approximate rounds bytes up to whole MiB, and keeps the last figure while that is near, so that a status is not written for every key.
func Approximate(last *resource.Quantity, bytes int64) *resource.Quantity {
	const mebibyte = 1 << 20
	if last != nil && max(last.Value()-bytes, bytes-last.Value()) <= max(2*mebibyte, bytes/20) {
		return last
	}
	return resource.NewQuantity((bytes+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI)
}
