package command

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/redisconf"
)

// printManifests writes what it left out to standard error, so that the output can be applied.
func (f *importFlags) printManifests(command *cobra.Command, args []string) error {
	ref, err := live.ParseReference(args)
	if err != nil {
		return err
	}
	if ref.Kind == v1alpha2.KindValkeyCluster {
		return fmt.Errorf("--from-config prints a Valkey; give the name %s alone, and then change the kind and add shards", ref.Name)
	}
	var lines []redisconf.Line
	for _, path := range f.configs {
		more, err := readConfig(command, path)
		if err != nil {
			return err
		}
		lines = append(lines, more...)
	}
	result, err := redisconf.Convert(ref.Name, lines)
	if err != nil {
		return err
	}
	text, _ := yaml.Marshal(result.Manifest) // it holds what JSON can
	if f.from != "" {
		object, err := f.manifest(v1alpha2.Target{Kind: v1alpha2.KindValkey, Name: ref.Name})
		if err != nil {
			return err
		}
		second, _ := yaml.Marshal(object)
		text = fmt.Appendf(text, "---\n%s", second)
	}
	for _, problem := range result.LeftOut {
		remark(command, "left out: %s", problem)
	}
	if len(result.Defaults) > 0 {
		remark(command, "left out, since they have Valkey's defaults, and the operator has its own for some: %s", strings.Join(result.Defaults, ", "))
	}
	for _, step := range result.ToDo {
		remark(command, "to do: %s", step)
	}
	_, err = command.OutOrStdout().Write(text)
	return err
}

func readConfig(command *cobra.Command, path string) ([]redisconf.Line, error) {
	if path == "-" {
		return redisconf.Read(manifest.StdinName, command.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return redisconf.Read(path, file)
}
