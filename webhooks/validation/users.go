package validation

import (
	"fmt"
	"strings"
)

func reservedUserNames(set *nodeSet) []Fault {
	var faults []Fault
	for i, user := range set.Spec.Users {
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
