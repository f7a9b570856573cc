package agent

import (
	"fmt"
	"strings"
)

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
