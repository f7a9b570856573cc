// Package crd embeds the generated CustomResourceDefinitions, for checks that run with no cluster.
package crd

import (
	"embed"
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

//go:embed bases/*.yaml
var bases embed.FS

// Definitions decodes the CRDs, by kind.
func Definitions() (map[string]*apiextensionsv1.CustomResourceDefinition, error) {
	definitions := map[string]*apiextensionsv1.CustomResourceDefinition{}
	files, _ := fs.Glob(bases, "bases/*.yaml") // Only a malformed pattern fails.
	for _, file := range files {
		var definition apiextensionsv1.CustomResourceDefinition
		data, _ := bases.ReadFile(file) // An embedded file can always be read.
		if err := yaml.Unmarshal(data, &definition); err != nil {
			return nil, fmt.Errorf("read the built-in %s: %w", file, err)
		}
		definitions[definition.Spec.Names.Kind] = &definition
	}
	return definitions, nil
}
