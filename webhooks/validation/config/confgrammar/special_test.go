package confgrammar

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/controllers/render"
)

func TestGrammar(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Config grammar")
}

var _ = It("has a grammar for every directive that probing cannot explain, and takes every default", func() {
	for _, release := range catalog.Releases() {
		for _, directive := range release.Directives {
			if _, owned := render.OwnedDirective(directive.Name, false); owned {
				continue
			}
			Expect(directive.Type != catalog.TypeSpecial || ownGrammars[directive.Name] != nil).To(BeTrue(), directive.Name)
			_, problem := Parse(release, directive, directive.Default)
			Expect(problem).To(BeNil(), directive.Name)
		}
	}
})
