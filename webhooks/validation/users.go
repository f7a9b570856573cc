package validation

import (
	"fmt"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/aclgrammar"
)

// userFault is identified by the user's name and not by its place, which shifts when the list is edited.
func userFault(index int, user v1alpha2.User, field string, value any, detail string) Fault {
	list, _, _ := strings.Cut(field, "[")
	return Fault{
		Path: fmt.Sprintf("spec.users[%d].%s", index, field), Value: value, Detail: detail,
		identity: asJSON([]any{user.Name, list, value}),
	}
}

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

func invalidUserNames(set *nodeSet) []Fault {
	var faults []Fault
	for i, user := range set.Spec.Users {
		switch {
		case strings.HasPrefix(user.Name, "_"): // ReservedUserName reports it.
		case user.Name == "" || !aclgrammar.IsWord(user.Name):
			faults = append(faults, userFault(i, user, "name", user.Name, "must be one word, with no space or control character"))
		case user.Name[0] == '(':
			faults = append(faults, userFault(i, user, "name", user.Name, `must not begin with "(", which opens a selector in an ACL file`))
		}
	}
	return faults
}
