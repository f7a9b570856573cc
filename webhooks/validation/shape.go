package validation

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// shardsMissing covers v1alpha1, whose schema cannot require the field.
func shardsMissing(cluster *v1alpha2.ValkeyCluster) []Fault {
	if cluster.Spec.Shards > 0 {
		return nil
	}
	return []Fault{{Path: "spec.shards", Detail: "required; set it to the number of primaries, 1 or more"}}
}

var percentage = regexp.MustCompile(`^([1-9][0-9]?|100)%$`)

func maxParallelShards(cluster *v1alpha2.ValkeyCluster) []Fault {
	if cluster.Spec.Rollout == nil || cluster.Spec.Rollout.MaxParallelShards == nil {
		return nil
	}
	value := *cluster.Spec.Rollout.MaxParallelShards
	if value.Type == intstr.Int && value.IntVal > 0 || value.Type == intstr.String && percentage.MatchString(value.StrVal) {
		return nil
	}
	return []Fault{{Path: "spec.rollout.maxParallelShards", Value: value,
		Detail: `must be a positive number without quotes, such as 2, or a percentage from "1%" to "100%"`}}
}
