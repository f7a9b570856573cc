// Package users judges spec.users: names, ACL rules and passwords.
package users

import (
	"fmt"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// userFault is identified by the user's name and not by its place, which shifts when the list is edited.
func userFault(index int, user v1alpha2.User, field string, value any, detail string) fault.Fault {
	list, _, _ := strings.Cut(field, "[")
	return fault.Fault{
		Path: fmt.Sprintf("spec.users[%d].%s", index, field), Value: value, Detail: detail,
		Identity: fault.JSON([]any{user.Name, list, value}),
	}
}

// ReservedNames finds names that are kept for the operator's own users.
func ReservedNames(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		if strings.HasPrefix(user.Name, "_") {
			faults.Append(userFault(i, user, "name", user.Name, "names that begin with an underscore are kept for the operator's own users; choose another name"))
		}
	}
}

// InvalidNames finds names that an ACL file cannot hold.
func InvalidNames(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		switch {
		case strings.HasPrefix(user.Name, "_"): // ReservedUserName reports it.
		case !render.IsWord(user.Name):
			faults.Append(userFault(i, user, "name", user.Name, "must be one word, with no space or control character"))
		case user.Name[0] == '(':
			faults.Append(userFault(i, user, "name", user.Name, `must not begin with "(", which opens a selector in an ACL file`))
		}
	}
}
