package agent

import (
	"slices"
	"strings"
)

// DefaultUser is the user of a client that names none.
const DefaultUser = "default"

// LoadingRights are what the default user needs while an append-only file loads. The server
// replays transactions and scripts as that user, and drops in silence those that it may not run.
var LoadingRights = []string{"~*", "&*", "+@all"}

// LoadsEverything reports whether a default user with these rules has LoadingRights, administration aside.
func LoadsEverything(rules []string) bool {
	rights := slices.DeleteFunc(slices.Clone(rules), func(rule string) bool {
		return slices.Contains([]string{"on", "off", "nopass", "resetpass", "-@admin"}, rule) || strings.HasPrefix(rule, "#")
	})
	return slices.Equal(rights, LoadingRights)
}
