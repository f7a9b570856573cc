package render

import (
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// applicationRules start from all commands, so that they include those of modules and of later releases.
var applicationRules = []string{
	"+@all", "-@admin", "-@dangerous",
	// Clients and cache frameworks use these by default. They count as dangerous only because they can be slow or tell much.
	"+info", "+role", "+keys", "+sort", "+sort_ro",
	// These drop every application's scripts, or stop the server.
	"-script|flush", "-function|flush", "-function|restore", "-script|debug",
}

var presetRules = map[v1alpha2.Preset][]string{
	v1alpha2.PresetReadOnly:  slices.Concat(applicationRules, []string{"-@write", "-publish", "-spublish", "-script|kill", "-function|kill"}),
	v1alpha2.PresetReadWrite: applicationRules,
	v1alpha2.PresetAdmin:     {"+@all"},
}

// PresetRules are the rules on commands that a user's preset stands for.
func PresetRules(user v1alpha2.User) []string { return presetRules[user.Preset] }

// withPresetPatterns gives a user with a preset every key and every channel, where it names none of its own.
func withPresetPatterns(user v1alpha2.User) v1alpha2.User {
	all := []string{"*"}
	switch {
	case user.Preset == "" || user.Keys != nil:
	case user.Preset == v1alpha2.PresetReadOnly:
		user.Keys = &v1alpha2.KeyPatterns{ReadOnly: all}
	default:
		user.Keys = &v1alpha2.KeyPatterns{ReadWrite: all}
	}
	if user.Preset != "" && user.Channels == nil {
		user.Channels = &v1alpha2.ChannelPatterns{Patterns: all}
	}
	return user
}
