package workload

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
)

// Server is what decides which directives and ACL rules a server takes.
type Server struct {
	Mode agent.Mode
	// Patches are the entries of spec.containers for the server, in the order in which they apply.
	Patches []*corev1.Container
	Release *catalog.Release
	// VersionKnown is false where Release is only the nearest one to the image's.
	VersionKnown bool
	// Modules is false only where nothing could load one.
	Modules bool
}

// serverOf reads the spec and not the rendered pod, which lacks all patches if one of them cannot be merged.
func serverOf(spec *v1alpha2.ServerSpec, node *v1alpha2.ValkeyNode) Server {
	// Admission cannot see a base ConfigMap, so that may load a module.
	s := Server{Mode: render.ModeOf(node), Modules: node.Spec.ServerConfigMapName != ""}
	for name := range spec.Config {
		s.Modules = s.Modules || strings.EqualFold(name, confgrammar.LoadModule)
	}
	image := spec.ServerImage()
	for i := range spec.Containers {
		if patch := &spec.Containers[i]; patch.Name == render.ServerContainer {
			s.Patches, image = append(s.Patches, patch), cmp.Or(patch.Image, image)
			s.Modules = s.Modules || len(patch.Command) > 0 || slices.ContainsFunc(patch.Args, mayLoadModule)
		}
	}
	s.Release, s.VersionKnown = catalog.ForImage(image)
	return s
}

func mayLoadModule(arg string) bool {
	arg = strings.ToLower(arg)
	// The kubelet expands $(NAME), which can become any argument.
	return strings.HasPrefix(arg, "--"+confgrammar.LoadModule) || strings.HasPrefix(arg, "--include") || strings.HasPrefix(arg, "$(")
}
