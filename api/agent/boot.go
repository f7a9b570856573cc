package agent

import (
	"fmt"
	"slices"
	"strings"
)

// OwnArguments are a user's arguments for the server, less a leading program or config
// file name, which people copy from a plain valkey-server command line.
func OwnArguments(args []string) []string {
	for _, copied := range []string{"valkey-server", ConfigDir + "/" + ConfigFile} {
		if len(args) > 0 && args[0] == copied {
			args = args[1:]
		}
	}
	return args
}

// Quote makes text one argument of a valkey.conf line, whatever it holds. The server splits
// the file at line breaks before it looks at quotes, so control characters are escaped too.
func Quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out.WriteByte('\\')
			out.WriteByte(c)
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&out, `\x%02x`, c)
		default:
			out.WriteByte(c)
		}
	}
	out.WriteByte('"')
	return out.String()
}

// ConfigLine is one line of valkey.conf.
func ConfigLine(name, value string) string {
	return name + " " + Quote(value) + "\n"
}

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
