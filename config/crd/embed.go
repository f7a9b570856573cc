// Package crd embeds the generated CustomResourceDefinitions, for checks that run with no cluster.
package crd

import "embed"

// Bases holds bases/*.yaml, one CustomResourceDefinition to a file.
//
//go:embed bases/*.yaml
var Bases embed.FS
