// Command generate writes the files that are derived from the code or from real servers. It is never shipped.
// Run it at the top of the repository, as make generate and make catalog do.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"valkey.io/valkey-operator/cmd/generate/internal/crds"
	"valkey.io/valkey-operator/cmd/generate/internal/probe"
	"valkey.io/valkey-operator/cmd/generate/internal/rules"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

var errUsage = errors.New("name one of crds, api, rules, or catalog SERVER_BINARY; -h after it lists its flags")

func run(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	switch args[0] {
	case "catalog":
		out := flags.String("out", "api/catalog/releases", "existing folder that receives the files")
		_ = flags.Parse(args[1:])
		return probe.Write(*out, flags.Args())
	case "crds":
		controllerGen := flags.String("controller-gen", "bin/controller-gen", "path of controller-gen")
		output := flags.String("output", "config/crd/bases", "directory that the CRDs are written to")
		_ = flags.Parse(args[1:])
		return crds.Write(*controllerGen, *output)
	case "api", "rules":
		output := flags.String("output", "docs/reference/"+args[0]+".md", "file that the page is written to")
		_ = flags.Parse(args[1:])
		text, err := map[string]func() (string, error){"api": crds.Page, "rules": rules.Page}[args[0]]()
		if err != nil {
			return err
		}
		return os.WriteFile(*output, []byte(text), 0o644)
	}
	return errUsage
}
