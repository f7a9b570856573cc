// Package aclgrammar judges the rules of one ACL user as a release of the server does: in order, each on
// what the earlier ones have left. Its messages never repeat a password, a hash or what may be part of one.
package aclgrammar

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
)

// Server is what decides whether a rule is valid.
type Server struct {
	// Release has the commands and the categories.
	Release *catalog.Release
	// VersionKnown is false where Release is only the nearest one.
	VersionKnown bool
	// Modules is true where a module may add commands and categories.
	Modules bool
	// AllChannels is true under "acl-pubsub-default allchannels".
	AllChannels bool
}

// Problem is why a server does not take a rule.
type Problem struct {
	// Detail says what is wrong and how to fix it. It repeats nothing of the rule.
	Detail string
	// Hint is a correction that is derived from the rule, and so may give it away.
	Hint string
	// Doubtful marks a rule that a module or an unknown version may take.
	Doubtful bool
}

func problem(format string, args ...any) *Problem {
	return &Problem{Detail: fmt.Sprintf(format, args...)}
}

// Message is the detail with the hint. It says of a doubtful rule why it passes.
func (p *Problem) Message() string {
	message := p.Detail
	if p.Hint != "" {
		message += "; " + p.Hint
	}
	if p.Doubtful {
		return "not checked, and the server will not start unless a module or its version has it: " + message
	}
	return message
}

// selector is a set of keys, channels and commands: a user's own, or one in parentheses.
type selector struct {
	server               Server
	allKeys, allChannels bool
	// openByDefault is true while allChannels comes from acl-pubsub-default.
	openByDefault bool
}

func newSelector(server Server) selector {
	return selector{server: server, allChannels: server.AllChannels, openByDefault: server.AllChannels}
}

var selectorKeywords = []string{"allkeys", "resetkeys", "allchannels", "resetchannels", "allcommands", "nocommands", "alldbs", "resetdbs"}

// apply takes one rule that is not empty.
func (s *selector) apply(rule string) *Problem {
	switch folded := catalog.FoldCase(rule); {
	case folded == "allkeys" || rule == "~*" || folded == "resetkeys":
		s.allKeys = folded != "resetkeys"
	case folded == "allchannels" || rule == "&*" || folded == "resetchannels":
		s.allChannels, s.openByDefault = folded != "resetchannels", false
	case folded == "allcommands" || folded == "nocommands":
	case rule[0] == '~' || rule[0] == '%':
		return s.keyPattern(folded)
	case rule[0] == '&':
		return s.channelPattern()
	case rule[0] == '+' || rule[0] == '-':
		return s.server.command(folded[1:], rule[0] == '+')
	case folded == "alldbs" || folded == "resetdbs" || strings.HasPrefix(folded, "db="):
		return s.server.databases(folded)
	default:
		return s.server.unknownRule(folded)
	}
	return nil
}

func (s *selector) keyPattern(rule string) *Problem {
	if access, _, _ := strings.Cut(rule, "~"); !slices.Contains([]string{"", "%r", "%w", "%rw", "%wr"}, access) {
		return problem("a key pattern begins with ~, %%R~, %%W~ or %%RW~")
	}
	if s.allKeys {
		return problem(`the server refuses a key pattern after "*" or allkeys, which already gives every key; remove one of the two`)
	}
	return nil
}

func (s *selector) channelPattern() *Problem {
	switch {
	case s.openByDefault:
		return problem("acl-pubsub-default already gives every channel, and the server refuses a pattern after that; " +
			"remove that directive, or write resetchannels and then the pattern in permissions")
	case s.allChannels:
		return problem(`the server refuses a channel pattern after "*" or allchannels, which already gives every channel; remove one of the two`)
	}
	return nil
}

func (s Server) databases(rule string) *Problem {
	if list, isList := strings.CutPrefix(rule, "db="); isList {
		for id := range strings.SplitSeq(list, ",") {
			if n, err := strconv.ParseInt(id, 10, 32); err != nil || n < 0 {
				return problem("db= takes numbers from 0 to %d with commas between them, such as db=0,1", math.MaxInt32)
			}
		}
	}
	if s.Release.DatabaseACL {
		return nil
	}
	return &Problem{
		Detail:   fmt.Sprintf("Valkey %s has no rules about databases", s.Release),
		Hint:     s.laterRelease(func(r *catalog.Release) bool { return r.DatabaseACL }),
		Doubtful: !s.VersionKnown,
	}
}

// laterRelease names the first later release that passes the test; it is empty if none does.
func (s Server) laterRelease(has func(*catalog.Release) bool) string {
	if later := s.Release.FirstLater(has); later != nil {
		return fmt.Sprintf("it needs Valkey %s or later, so raise the image or remove it", later)
	}
	return ""
}
