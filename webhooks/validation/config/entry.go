package config

import (
	"regexp"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// secretDirective matches the directives that hold a password, which no message may repeat.
var secretDirective = regexp.MustCompile(`(?i)(pass|password|primaryauth|masterauth)$`)

// Path is the path of a directive. It cuts a key that is a pasted line, since the rest of that may be a password.
func Path(name string) string {
	if words := strings.Fields(name); len(words) > 1 {
		name = words[0] + " ..."
	}
	return "spec.config[" + name + "]"
}

// entryClass sorts the keys of spec.config by what can be said of their names.
type entryClass int

const (
	entryKnown entryClass = iota
	entryModule
	entryForbidden
	entryOwned
	entryRetired
	entryUnverified
	entryUnknown
)

// configEntry is one key of spec.config.
type configEntry struct {
	written string
	// name is the canonical name, or else the written one in lower case.
	name string
	// text is the value that rendering gives to the server.
	text      string
	class     entryClass
	directive catalog.Directive
}

// nameFault never shows the value: under a misspelt or foreign name it may be a password.
func (e configEntry) nameFault(detail string) fault.Fault {
	return fault.Fault{Path: Path(e.written), Detail: detail, Identity: e.name + "=" + e.text}
}

// valueFault shows the value unless it is free text, or has a second line that may hold anything.
func (e configEntry) valueFault(detail string) fault.Fault {
	f := e.nameFault(detail)
	if e.class == entryKnown && !secretDirective.MatchString(e.name) && e.name != "hash-seed" && confgrammar.CheckText(e.text) == nil {
		f.Value = e.text
	}
	return f
}
