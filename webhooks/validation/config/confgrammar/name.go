// Package confgrammar judges the names and values of valkey.conf directives as a release of the
// server does. A value must suit both a file, where it is one quoted argument, and CONFIG SET.
package confgrammar

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/webhooks/validation/nearest"
)

// LoadModule is the word that loads a module. Only a file may hold it, so no catalog lists it.
const LoadModule = "loadmodule"

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// WellFormed reports whether any server or module could have a directive of this name.
func WellFormed(name string) bool { return namePattern.MatchString(name) }

// NameHint says what to do about a name that a release lacks.
func NameHint(release *catalog.Release, name string) string {
	if later := release.FirstLater(func(r *catalog.Release) bool { _, found := r.Directive(name); return found }); later != nil {
		return fmt.Sprintf("it needs Valkey %s or later, so raise the image or remove it", later)
	}
	// People also write maxMemoryPolicy, maxmemory_policy and --maxmemory-policy.
	bare := lettersAndDigits.Replace(name)
	names := append(release.DirectiveNames(), LoadModule)
	for _, known := range names {
		if len(known) >= len(bare) && len(known) <= len(bare)+strings.Count(known, "-") && strings.EqualFold(lettersAndDigits.Replace(known), bare) {
			return fmt.Sprintf("did you mean %q?", known)
		}
	}
	if known, found := nearest.Word(name, slices.Values(names)); found {
		return fmt.Sprintf("did you mean %q?", known)
	}
	return "correct the name or remove it"
}

var lettersAndDigits = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")
