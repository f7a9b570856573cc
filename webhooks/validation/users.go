package validation

import (
	"fmt"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func reservedUserNames(cluster *v1alpha2.ValkeyCluster) []Fault {
	var faults []Fault
	for i, user := range cluster.Spec.Users {
		if strings.HasPrefix(user.Name, "_") {
			faults = append(faults, Fault{
				Path: fmt.Sprintf("spec.users[%d].name", i), Value: user.Name,
				Detail:   "names that begin with an underscore are kept for the operator's own users; choose another name",
				identity: user.Name,
			})
		}
	}
	return faults
}
