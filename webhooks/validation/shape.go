package validation

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// shardsMissing covers v1alpha1, whose schema cannot require the field.
func shardsMissing(set *nodeSet) []Fault {
	if set.Spec.Shards > 0 {
		return nil
	}
	return []Fault{{Path: "spec.shards", Detail: "required; set it to the number of primaries, 1 or more"}}
}

var percentage = regexp.MustCompile(`^([1-9][0-9]?|100)%$`)

func maxParallelShards(set *nodeSet) []Fault {
	if set.Spec.Rollout == nil || set.Spec.Rollout.MaxParallelShards == nil {
		return nil
	}
	value := *set.Spec.Rollout.MaxParallelShards
	if value.Type == intstr.Int && value.IntVal > 0 || value.Type == intstr.String && percentage.MatchString(value.StrVal) {
		return nil
	}
	return []Fault{{Path: "spec.rollout.maxParallelShards", Value: value,
		Detail: `must be a positive number without quotes, such as 2, or a percentage from "1%" to "100%"`}}
}
