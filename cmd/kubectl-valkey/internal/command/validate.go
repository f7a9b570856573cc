package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/admit"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

type validateFlags struct {
	inputFlags
	old              []string
	namespace        string
	output           outputFormat
	warningsAsErrors bool
}

func validateCommand() *cobra.Command {
	var flags validateFlags
	command := &cobra.Command{
		Use:   "validate -f FILE|DIR|-",
		Short: "Give the verdict of kubectl apply, with no cluster",
		Long: `Run the schema and the admission rules on each Valkey object, and report every fault with its
file, line, field and fix. Other kinds are passed over.

Exit codes: 0 accepted, 1 refused, 2 unreadable input or bad usage.`,
		Example: `  kubectl valkey validate -f cluster.yaml
  helm template my-release ./chart | kubectl valkey validate -f -
  git show main:cluster.yaml | kubectl valkey validate -f cluster.yaml --old -`,
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command) },
	}
	flags.bind(command)
	command.Flags().StringSliceVar(&flags.old, "old", nil, "file, directory or - with the objects as they are stored; one that matches is judged as an update")
	command.Flags().StringVarP(&flags.namespace, "namespace", "n", "", "namespace of the objects that name none")
	flags.output.bind(command)
	command.Flags().BoolVar(&flags.warningsAsErrors, "warnings-as-errors", false, "exit with 1 if there is a warning")
	return command
}

func (f *validateFlags) run(command *cobra.Command) error {
	if err := checkStdin(f.paths, f.old); err != nil {
		return err
	}
	server, err := admit.NewServer()
	if err != nil {
		return err
	}
	input, old := f.load(command), manifest.Load(f.old, f.recursive, command.InOrStdin())
	result := newReport(input, old)
	// Without the old objects, an update would be judged as a create.
	if len(old.Problems) == 0 {
		stored := map[string][]manifest.Object{}
		for _, object := range objectsOf(old.Documents()) {
			id := f.identify(object)
			stored[id.name] = append(stored[id.name], object)
			server.Hold(object, cmp.Or(id.namespace, metav1.NamespaceDefault))
		}
		for _, file := range input.Files {
			f.judgeFile(command.Context(), server, file, stored, result)
		}
	}
	code := result.conclude(f.warningsAsErrors)
	if err := f.output.write(command.OutOrStdout(), result, result.text()); err != nil {
		return err
	}
	return code
}

func objectsOf(documents []*manifest.Document) []manifest.Object {
	var objects []manifest.Object
	for _, document := range documents {
		objects = append(objects, document.Objects...)
	}
	return objects
}

// judgeFile goes from the top down, as kubectl does: an object that comes twice updates itself.
// Across files it does not, since those are often one object's forms for different clusters.
func (f *validateFlags) judgeFile(ctx context.Context, server *admit.Server, file *manifest.File, stored map[string][]manifest.Object, result *report) {
	applied := map[identity]manifest.Object{}
	for _, object := range objectsOf(file.Documents) {
		id := f.identify(object)
		var old *manifest.Object
		var findings []admit.Finding
		var err error
		if earlier, found := applied[id]; found && id.name != "" {
			old = &earlier
		} else {
			old, err = f.match(object, stored[id.name])
		}
		if err == nil {
			findings, err = server.Apply(ctx, object, cmp.Or(id.namespace, metav1.NamespaceDefault), old)
		}
		if err != nil {
			result.Unreadable = append(result.Unreadable, manifest.Problem{Position: object.Position(nil), Message: err.Error()})
			continue
		}
		if result.add(object, id.namespace, old, findings) {
			applied[id] = object
		}
	}
}

// identity is what makes two manifests one object, in any version. An empty namespace is not known.
type identity struct{ kind, namespace, name string }

func (f *validateFlags) identify(object manifest.Object) identity {
	namespace, _ := object.Content.Get("metadata.namespace").(string)
	return identity{object.Content.Kind(), cmp.Or(namespace, f.namespace), object.Content.Name()}
}

// match finds an object among the stored ones of its name. A namespace that is not known matches any.
func (f *validateFlags) match(object manifest.Object, stored []manifest.Object) (*manifest.Object, error) {
	id := f.identify(object)
	var matches, possible []manifest.Object
	for _, candidate := range stored {
		switch other := f.identify(candidate); {
		case id.name == "" || other.kind != id.kind:
		case other.namespace == id.namespace:
			matches = append(matches, candidate)
		case other.namespace == "" || id.namespace == "":
			possible = append(possible, candidate)
		}
	}
	if len(matches) == 0 {
		matches = possible
	}
	switch {
	case len(matches) == 0:
		return nil, nil
	case slices.ContainsFunc(matches, func(other manifest.Object) bool {
		return other.Position(nil).File != matches[0].Position(nil).File || f.identify(other) != f.identify(matches[0])
	}):
		return nil, fmt.Errorf("--old has %s %q more than once, at %s and %s; choose a namespace with -n, or give fewer files",
			id.kind, id.name, matches[0].Position(nil), matches[len(matches)-1].Position(nil))
	}
	return &matches[len(matches)-1], nil
}
