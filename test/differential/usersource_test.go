package differential

import (
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

var removeSecretPassword = "!" + render.PasswordRule([]byte("from the Secret"))[1:]

// userSource makes users from the newest release's words, so that an older server meets some that it lacks.
type userSource struct {
	dice
	release *catalog.Release
	// dares is how many more words of this user may be at or past the edge of what is valid.
	dares int
}

func newUserSource() *userSource {
	all := catalog.Releases()
	return &userSource{dice: newDice(), release: all[len(all)-1]}
}

func (s *userSource) dare() bool {
	if s.dares == 0 || !s.oneIn(4) {
		return false
	}
	s.dares--
	return true
}

var ruleStrays = []string{" ", "\n", "\t", "\x00", "\x7f", "(", ")", `"`, "'", `\`, "|", "@", "~", "%", "+", "-", "*", ",", "é", "\u00a0", "\u212a"}

func (s *userSource) command() string {
	name := s.recase(pick(s.dice, pick(s.dice, s.release.Commands...).Name, "@"+pick(s.dice, s.release.Categories...), "@all", "select|0"))
	switch {
	case !s.dare():
		return name
	case s.oneIn(2):
		return s.slip(name, ruleStrays...)
	}
	return pick(s.dice, "", "*", "@", "read", "+get", "gett", "json.get", "@json", "config get", "config|", "config|nope", "config|get|x", "|get",
		"get|a", "get|a|b", `get|a"`, `get|"a"`, `get|a\`, "hgetdel", "msetex", "clusterscan", "get\nuser evil on nopass", "sentinel", "@read|x")
}

func (s *userSource) pattern() string {
	if s.dare() {
		return pick(s.dice, "*", "*", "", "a b", "a\nuser evil on nopass", "a +@all", "(a", "a)", `a"b`, "it's", `a\`, "~a", "**", s.slip("a:*", ruleStrays...))
	}
	return pick(s.dice, "app:*", "a?c", "{tag}:*", "[a-c]*", "é*", "x")
}

func (s *userSource) several(most int, one func() string) []string {
	words := make([]string, s.IntN(most+1))
	for i := range words {
		words[i] = one()
	}
	return words
}

// grant is a rule that a selector may hold.
func (s *userSource) grant() string {
	if s.dare() {
		return pick(s.dice, "%R", "%~a", "%RR~a", "%X~a", "%", "%RWa", "%RW~*", "db=", "db=0,", "db=-1", "db=+1,02", "db=a", "db=2147483647", "db=2147483648",
			"db+=1", "get", "@read", "allkey", "on", ">pw", "(+get)", "()", "(", ")", "+", "-", "&", "~", s.slip("allchannels", ruleStrays...))
	}
	switch s.IntN(12) {
	case 0:
		return s.recase(pick(s.dice, "allkeys", "resetkeys", "allchannels", "resetchannels", "allcommands", "nocommands"))
	case 1:
		return s.recase(pick(s.dice, "resetkeys", "resetchannels", "alldbs", "resetdbs", "db=0", "db=1,15,99"))
	case 2, 3, 4:
		return pick(s.dice, "~", "~", "%R~", "%w~", "%RW~", "%WR~", "&") + s.pattern()
	}
	return pick(s.dice, "+", "+", "+", "-") + s.command()
}

func (s *userSource) rule() string {
	hash := render.PasswordRule([]byte("pw"))[1:]
	switch s.IntN(8) {
	case 0, 1:
		open, shut := pick(s.dice, "(", "(", "( "), pick(s.dice, ")", ")", " )")
		if s.dare() {
			shut = pick(s.dice, "", "))", ")x", ")(")
		}
		return open + strings.Join(s.several(3, s.grant), " ") + shut
	case 2:
		if s.dare() {
			return pick(s.dice, "<pw", "!"+hash, "#"+strings.ToUpper(hash), "#"+hash[1:], "#", "# comment", ">", "<", ">a b", ">pw nopass <pw", ">pw <pw <pw", removeSecretPassword)
		}
		return pick(s.dice, ">pw", "#"+hash, ">pw !"+hash, "#"+hash+" <pw", `>p"w)`)
	case 3:
		return s.recase(pick(s.dice, "on", "off", "nopass", "resetpass", "reset", "clearselectors", "sanitize-payload", "skip-sanitize-payload"))
	}
	return s.grant()
}

func (s *userSource) next() v1alpha2.User {
	s.dares = s.IntN(3)
	user := v1alpha2.User{
		Name:    pick(s.dice, "app", "App.1", "default", "user", "on"),
		Enabled: ptr.To(!s.oneIn(8)), NoPass: ptr.To(s.oneIn(3)), ResetPass: ptr.To(s.oneIn(20)),
	}
	if s.oneIn(4) && s.dare() {
		user.Name = pick(s.dice, "", "a b", "a\nuser evil", "a@example", "(a", "a)", `a"`, "é", "_operator", "#a", "a\x00")
	}
	// Permissions come first, or the typed fields would use up the dares.
	user.Permissions = strings.Join(s.several(4, s.rule), pick(s.dice, " ", " ", "  ", "\n", "\t"))
	if s.oneIn(2) {
		user.Keys = &v1alpha2.KeyPatterns{ReadWrite: s.several(2, s.pattern), ReadOnly: s.several(1, s.pattern), WriteOnly: s.several(1, s.pattern)}
	}
	if s.oneIn(3) {
		user.Channels = &v1alpha2.ChannelPatterns{Patterns: s.several(2, s.pattern)}
	}
	if s.oneIn(2) {
		user.Commands = &v1alpha2.CommandRules{Allow: s.several(3, s.command), Deny: s.several(1, s.command)}
	}
	return user
}
