package render

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// ACLUser is one line of an ACL file.
type ACLUser struct {
	Name  string
	Rules []string
}

// ACL is an ACL file.
type ACL []ACLUser

var hashedPassword = regexp.MustCompile(`^#[0-9a-fA-F]{64}$`)

// IsHash reports a Secret's value that is a password's hash, and so is not the password.
func IsHash(value []byte) bool { return hashedPassword.Match(value) }

// PasswordRule is the rule for a Secret's value. Passwords are written only as hashes, which need no quoting.
func PasswordRule(password []byte) string {
	if IsHash(password) {
		return strings.ToLower(string(password))
	}
	return hashRule(password)
}

func hashRule(password []byte) string { return fmt.Sprintf("#%x", sha256.Sum256(password)) }

// NeedsPassword reports whether a user's passwords come from a Secret.
func NeedsPassword(user v1alpha2.User) bool {
	return !ptr.Deref(user.NoPass, false) && !ptr.Deref(user.ResetPass, false)
}

// GrantList is a typed field of a user whose entries each become one rule.
type GrantList struct {
	Field, Prefix string
	Entries       []string
}

// PatternLists are a user's keys and channels, in the order in which they are rendered.
func PatternLists(user v1alpha2.User) []GrantList {
	user = withPresetPatterns(user)
	keys := ptr.Deref(user.Keys, v1alpha2.KeyPatterns{})
	return []GrantList{
		{"keys.readWrite", "~", keys.ReadWrite},
		{"keys.readOnly", "%R~", keys.ReadOnly},
		{"keys.writeOnly", "%W~", keys.WriteOnly},
		{"channels.patterns", "&", ptr.Deref(user.Channels, v1alpha2.ChannelPatterns{}).Patterns},
	}
}

// CommandLists are a user's allowed and denied commands, which follow the patterns.
func CommandLists(user v1alpha2.User) []GrantList {
	commands := ptr.Deref(user.Commands, v1alpha2.CommandRules{})
	return []GrantList{{"commands.allow", "+", commands.Allow}, {"commands.deny", "-", commands.Deny}}
}

// UsersACL renders declared users. passwordRules holds each one's PasswordRule values, by name.
func UsersACL(users []v1alpha2.User, passwordRules map[string][]string) (ACL, error) {
	acl := make(ACL, 0, len(users))
	for i, user := range users {
		field := fmt.Sprintf("spec.users[%d]", i)
		if !IsWord(user.Name) || strings.HasPrefix(user.Name, "_") {
			return nil, stalled(field+".name", "%q must be one word that does not begin with an underscore", user.Name)
		}
		rules := []string{"on"}
		if !ptr.Deref(user.Enabled, true) {
			rules[0] = "off"
		}
		switch {
		case ptr.Deref(user.ResetPass, false):
			rules = append(rules, "resetpass")
		case ptr.Deref(user.NoPass, false):
			rules = append(rules, "nopass")
		default:
			rules = append(rules, passwordRules[user.Name]...)
		}
		for _, list := range slices.Concat(PatternLists(user), []GrantList{{Entries: PresetRules(user)}}, CommandLists(user)) {
			for _, word := range list.Entries {
				if !IsWord(list.Prefix + word) {
					return nil, stalled(field+"."+list.Field, "%q has a space or a control character; give each entry on its own", word)
				}
				rules = append(rules, list.Prefix+word)
			}
		}
		permissions := SplitRules(user.Permissions)
		if problem := unsafeRules(permissions); problem != "" {
			return nil, stalled(field+".permissions", "%s", problem)
		}
		rules = append(rules, permissions...)
		if user.Name == agent.DefaultUser && rules[0] == "off" && !slices.ContainsFunc(permissions, isOn) {
			// Nobody can log in to use these rights, and an append-only file loads with them.
			rules = append([]string{"off"}, agent.LoadingRights...)
		}
		acl = append(acl, ACLUser{Name: user.Name, Rules: rules})
	}
	return acl, nil
}

// ParseACL reads an ACL file. Its errors give a line and never its text, which may hold a password.
func ParseACL(file string) (ACL, error) {
	var acl ACL
	for i, line := range strings.Split(file, "\n") {
		words := SplitRules(line)
		if len(words) == 0 {
			continue
		}
		field := fmt.Sprintf("%s, line %d", agent.ACLFile, i+1)
		if len(words) < 2 || words[0] != "user" || !IsWord(words[1]) {
			return nil, stalled(field, `must begin with "user" and a name; the file has no comments`)
		}
		if problem := unsafeRules(words[2:]); problem != "" {
			return nil, stalled(field, "%s", problem)
		}
		if acl.has(words[1]) {
			return nil, stalled(field, "defines a user a second time; merge the two lines")
		}
		acl = append(acl, ACLUser{Name: words[1], Rules: words[2:]})
	}
	return acl, nil
}

// WithSystemUsers adds the system users with these passwords. Doing so twice
// changes nothing, so a cluster and its nodes arrive at one revision.
func (a ACL) WithSystemUsers(passwords map[string][]byte) ACL {
	complete := slices.DeleteFunc(slices.Clone(a), func(user ACLUser) bool {
		return user.Name == agent.RescueUser || slices.Contains(SystemUsers, user.Name)
	})
	for _, name := range SystemUsers {
		rules := append([]string{"on", hashRule(passwords[name]), "resetchannels", "-@all"}, strings.Fields(systemRights[name])...)
		complete = append(complete, ACLUser{Name: name, Rules: rules})
	}
	rescue := []string{"on", hashRule(passwords[agent.OperatorUser]), "resetchannels", "-@all", "+acl|setuser", "+acl|getuser"}
	return append(complete, ACLUser{Name: agent.RescueUser, Rules: rescue})
}

// PasswordRules are the hashes that a user has in this file.
func (a ACL) PasswordRules(name string) []string {
	var rules []string
	for _, user := range a {
		if user.Name == name {
			rules = slices.DeleteFunc(slices.Clone(user.Rules), func(rule string) bool { return !hashedPassword.MatchString(rule) })
		}
	}
	return rules
}

// LetsOperatorSetUsers reports whether the operator could change the users of a server with this file. With upstream's it could not.
func (a ACL) LetsOperatorSetUsers() bool {
	return slices.ContainsFunc(a, func(user ACLUser) bool {
		return user.Name == agent.OperatorUser && slices.Contains(user.Rules, "+acl|setuser")
	})
}

// File is the text of users.acl.
func (a ACL) File() string {
	var file strings.Builder
	for _, user := range a {
		file.WriteString(strings.Join(append([]string{"user", user.Name}, user.Rules...), " ") + "\n")
	}
	return file.String()
}

// Revision identifies the file. The system users' random passwords keep it from revealing any other.
func (a ACL) Revision() string { return Hash(a.File()) }

func (a ACL) has(name string) bool {
	return slices.ContainsFunc(a, func(user ACLUser) bool { return user.Name == name })
}

func isOn(rule string) bool { return strings.EqualFold(rule, "on") }

// SplitRules splits ACL rules at white space, as the server does.
func SplitRules(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\v\f", r) })
}

// IsWord reports whether text is one word on a line of an ACL file, which has no quoting.
func IsWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f })
}

// unsafeRules says what would corrupt the file or, for an unclosed selector, crash the server that loads it.
func unsafeRules(rules []string) string {
	open := false
	for _, rule := range rules {
		if !IsWord(rule) {
			return "has a control character; remove it"
		}
		open = (open || strings.HasPrefix(rule, "(")) && !strings.HasSuffix(rule, ")")
	}
	if open {
		return `has a selector with no closing ")"; add it`
	}
	return ""
}

// SetsOwnPassword reports whether a user's permissions say how it logs in.
func SetsOwnPassword(user v1alpha2.User) bool {
	return slices.ContainsFunc(SplitRules(user.Permissions), func(rule string) bool {
		return rule[0] == '>' || rule[0] == '#' || strings.EqualFold(rule, "nopass") || strings.EqualFold(rule, "off")
	})
}
