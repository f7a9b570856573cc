package aclgrammar

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/controllers/render"
)

var userKeywords = []string{"on", "off", "nopass", "resetpass", "reset", "clearselectors", "sanitize-payload", "skip-sanitize-payload"}

// User is an ACL user while its rules are applied.
type User struct {
	root selector
	// hashes are the passwords that the rules so far have added.
	hashes map[string]bool
	// NoPass tells whether the rules so far let any password in.
	NoPass bool
	// PlainPassword tells whether a rule has held a password that is not hashed.
	PlainPassword bool
}

// NewUser returns a user with no rules yet.
func NewUser(server Server) *User {
	return &User{root: newSelector(server), hashes: map[string]bool{}}
}

// Grant applies one rule about keys, channels or commands, which must not be empty.
func (u *User) Grant(rule string) *Problem {
	if !render.IsWord(rule) {
		return problem("has a space or a control character, which would begin another rule; " +
			"give each entry on its own, with a bar in a subcommand (config|get) and ? for a space in a pattern")
	}
	return u.root.apply(rule)
}

// Finding is a problem with one word of a text.
type Finding struct {
	Problem
	// Position counts the text's words from 1.
	Position int
	// Word is the word itself. It may be a password.
	Word string
	// Showable is true where the word cannot be a password or a part of one. Otherwise there is no Hint either.
	Showable bool
}

// Apply applies rules in the syntax of ACL SETUSER, with white space between them.
func (u *User) Apply(text string) []Finding {
	var findings []Finding
	var open *selector
	var opened Finding
	afterPassword := false
	for i, word := range render.SplitRules(text) {
		// A password with a space in it falls into several words, so any later one may be a part of it.
		wholeHash := (word[0] == '#' || word[0] == '!') && hashPattern.MatchString(word[1:])
		afterPassword = afterPassword || !wholeHash && strings.ContainsAny(word, "<>#!")
		at := Finding{Position: i + 1, Word: word, Showable: !afterPassword && strings.ContainsAny(word[:1], "+-~%&(")}
		rule := word
		if open == nil && word[0] == '(' {
			inner := newSelector(u.root.server)
			open, opened, rule = &inner, at, word[1:]
		}
		var found *Problem
		if open == nil {
			found = u.apply(rule)
		} else {
			var closed bool
			rule, closed = strings.CutSuffix(rule, ")")
			if found = open.applyEnclosed(rule); closed {
				open = nil
			}
		}
		if found != nil {
			if at.Problem = *found; afterPassword {
				at.Hint = ""
			}
			findings = append(findings, at)
		}
	}
	if open != nil {
		opened.Detail = `opens a selector that has no closing ")", which crashes the server; add it at the end of the selector's last rule`
		findings = append(findings, opened)
	}
	return findings
}

const controlCharacter = "has a control character; remove it"

func (s *selector) applyEnclosed(rule string) *Problem {
	switch {
	case rule == "":
		return nil
	case !render.IsWord(rule):
		return problem(controlCharacter)
	case strings.ContainsAny(rule, `"'`):
		return problem("the server reads quotes in a selector, and drops all its rules if one is unmatched; remove the quote, or match it with ?")
	}
	return s.apply(rule)
}

func isPasswordRule(rule string) bool { return strings.ContainsAny(rule[:1], "<>#!") }

func (u *User) apply(rule string) *Problem {
	if !render.IsWord(rule) {
		return problem(controlCharacter)
	}
	if isPasswordRule(rule) {
		return u.password(rule[0], rule[1:])
	}
	switch folded := catalog.FoldCase(rule); folded {
	case "on", "off", "clearselectors", "sanitize-payload", "skip-sanitize-payload":
	case "nopass", "resetpass", "reset":
		clear(u.hashes)
		if u.NoPass = folded == "nopass"; folded == "reset" {
			u.root = newSelector(u.root.server)
		}
	default:
		return u.root.apply(rule)
	}
	return nil
}

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (u *User) password(sign byte, text string) *Problem {
	hash := text
	if sign == '>' || sign == '<' {
		digest := sha256.Sum256([]byte(text))
		hash, u.PlainPassword = hex.EncodeToString(digest[:]), true
	} else if !hashPattern.MatchString(text) {
		return problem("a password's hash must be 64 hex digits in lower case, as sha256sum prints it; there are no comments")
	}
	switch {
	case sign == '>' || sign == '#':
		u.hashes[hash], u.NoPass = true, false
	case !u.hashes[hash]:
		return problem("removes a password that no earlier rule here adds, which stops the server from starting; " +
			"remove the rule, and take the password out of its Secret")
	default:
		delete(u.hashes, hash)
	}
	return nil
}
