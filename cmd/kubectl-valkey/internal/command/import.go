package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/controllers/render"
)

type importFlags struct {
	waitFlags
	from, credentialsSecret, passwordKey, caSecret, primaryName string
	tls, cutOver                                                bool
	configs                                                     []string
}

func importCommand(cluster *connection) *cobra.Command {
	var flags importFlags
	command := &cobra.Command{
		Use:   "import [KIND/]NAME",
		Short: "Copy a live Redis or Valkey into an empty object, and cut over",
		Long: `With --from, create a ValkeyImport for NAME, and show its progress until it is in sync. Without, show that of the one that exists.
With --cut-over, go on to stop the source's writes and open NAME.
With --from-config, read no cluster: print a Valkey called NAME with the old server's settings and users and, with --from, its ValkeyImport.

Exit codes: 0 in sync, cut over or printed; 1 failed or not done in time; 2 bad usage or no access.`,
		Example: `  kubectl valkey import shop --from-config redis.conf --from-config users.acl > shop.yaml
  kubectl valkey import shop --from old-redis:6379 --credentials-secret old-redis --password-key redis-password
  kubectl valkey import shop --cut-over`,
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			for _, name := range []string{"credentials-secret", "password-key", "tls", "ca-secret", "primary-name"} {
				if flags.from == "" && command.Flags().Changed(name) {
					return fmt.Errorf("--%s describes a new import's source; add --from HOST:PORT", name)
				}
			}
			if flags.passwordKey != "" && flags.credentialsSecret == "" {
				return errors.New("--password-key names a key of a Secret; add --credentials-secret")
			}
			if flags.configs != nil {
				return flags.printManifests(command, args)
			}
			return flags.run(command, cluster, args)
		},
	}
	set := command.Flags()
	set.StringVar(&flags.from, "from", "", "HOST:PORT of a server, a Sentinel or a cluster's server, as a pod in the namespace reaches it")
	set.StringVar(&flags.credentialsSecret, "credentials-secret", "", "the Secret with the source's password, and its username if that is not default")
	set.StringVar(&flags.passwordKey, "password-key", "", "that Secret's key for the password; by default password")
	set.BoolVar(&flags.tls, "tls", false, "connect to the source with TLS")
	set.StringVar(&flags.caSecret, "ca-secret", "", "the Secret with the ca.crt of the source's certificates; implies --tls")
	set.StringVar(&flags.primaryName, "primary-name", "", "the name under which a Sentinel watches the source, if it watches several")
	set.BoolVar(&flags.cutOver, "cut-over", false, "stop the source's writes once the target has caught up, and open the target")
	set.StringArrayVar(&flags.configs, "from-config", nil, "a redis.conf, a file that it includes or an ACL file; - is standard input")
	command.MarkFlagsMutuallyExclusive("from-config", "cut-over")
	flags.bind(command, true, time.Hour)
	return command
}

func (f *importFlags) manifest(target v1alpha2.Target) (map[string]any, error) {
	spec := v1alpha2.ValkeyImportSpec{Target: target, Source: v1alpha2.ImportSource{Address: f.from}, CutOver: &f.cutOver}
	if f.credentialsSecret != "" {
		spec.Source.CredentialsSecret = &v1alpha2.SourceCredentials{Name: f.credentialsSecret, PasswordKey: f.passwordKey}
	}
	if f.caSecret != "" {
		spec.Source.TLS = &v1alpha2.SourceTLS{CASecret: &corev1.LocalObjectReference{Name: f.caSecret}}
	} else if f.tls {
		spec.Source.TLS = &v1alpha2.SourceTLS{}
	}
	if f.primaryName != "" {
		spec.Source.Sentinel = &v1alpha2.SourceSentinel{PrimaryName: f.primaryName}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	return map[string]any{
		"apiVersion": v1alpha2.GroupVersion.String(), "kind": v1alpha2.KindValkeyImport, "metadata": map[string]any{"name": target.Name}, "spec": fields,
	}, err
}

func (f *importFlags) run(command *cobra.Command, cluster *connection, args []string) error {
	s, set, err := cluster.findActive(command, args)
	if err != nil {
		return err
	}
	if f.from != "" {
		manifest, err := f.manifest(v1alpha2.Target{Kind: set.KindName(), Name: set.GetName()})
		if err != nil {
			return err
		}
		manifest["metadata"].(map[string]any)["namespace"] = s.namespace
		if _, err := s.Create(command.Context(), manifest); err != nil {
			return err
		}
		remark(command, "valkeyimport/%s created", set.GetName())
	}
	imports, err := s.Imports(command.Context(), set)
	if err != nil {
		return err
	}
	if len(imports) == 0 {
		return refuse(command, "%s has no ValkeyImport; add --from HOST:PORT to create one", live.Name(set))
	}
	// The one that has the target, or else the newest.
	i := &imports[len(imports)-1]
	if at := slices.IndexFunc(imports, func(i v1alpha2.ValkeyImport) bool { return render.PhaseOf(&i) >= render.ImportCopying }); at >= 0 && f.from == "" {
		i = &imports[at]
	}
	if f.cutOver && f.from == "" {
		if err := cutOver(command.Context(), s, i); err != nil {
			return err
		}
	}
	if !f.wait {
		return say(command, "valkeyimport/%s: %s", i.Name, progressOf(i.Status))
	}
	return f.awaitImport(command, s, set, i)
}

// cutOver changes the spec also where an earlier cut-over has failed, since only that asks for another.
func cutOver(ctx context.Context, s *session, i *v1alpha2.ValkeyImport) error {
	if meta.IsStatusConditionTrue(i.Status.Conditions, v1alpha2.ConditionCutOverFailed) {
		if err := s.SetCutOver(ctx, i, false); err != nil {
			return err
		}
	}
	return s.SetCutOver(ctx, i, true)
}

func progressOf(status v1alpha2.ValkeyImportStatus) string {
	if status.Keys == 0 || status.State.CutOver() {
		return fmt.Sprintf("%s: %s", cmp.Or(status.Reason, string(status.State)), status.Message)
	}
	lag := ""
	if status.LagSeconds != nil {
		lag = fmt.Sprintf(", %d s behind", *status.LagSeconds)
	}
	return fmt.Sprintf("%s: %s (%d keys, %d MiB read%s)", status.Reason, status.Message, status.Keys, status.Bytes>>20, lag)
}

func (f *importFlags) awaitImport(command *cobra.Command, s *session, set v1alpha2.NodeSet, i *v1alpha2.ValkeyImport) error {
	holds := func(kind string) bool { return meta.IsStatusConditionTrue(i.Status.Conditions, kind) }
	// A scanned source that is still written to never comes in sync.
	copied := func() bool {
		return i.Status.Reason == v1alpha2.ReasonStopWritesFirst && i.Status.State == v1alpha2.ImportCopied
	}
	var deleted bool
	if _, err := f.await(command, s, request{set: set}, time.Second/4, func(ctx context.Context, _ v1alpha2.NodeSet) (bool, string, error) {
		imports, err := s.Imports(ctx, set)
		at := slices.IndexFunc(imports, func(now v1alpha2.ValkeyImport) bool { return now.UID == i.UID })
		if deleted = err == nil && at < 0; at < 0 {
			return deleted, "", err
		}
		i = &imports[at]
		return i.Status.ObservedGeneration == i.Generation && (holds(v1alpha2.ConditionReady) || holds(v1alpha2.ConditionStalled) || copied()), progressOf(i.Status), nil
	}); err != nil {
		return err
	}
	switch {
	case deleted:
		return refuse(command, "valkeyimport/%s was deleted", i.Name)
	case holds(v1alpha2.ConditionStalled):
		return refuse(command, "valkeyimport/%s: %s", i.Name, progressOf(i.Status))
	case !holds(v1alpha2.ConditionComplete):
		defer remark(command, "to cut over: kubectl valkey import %s -n %s --cut-over", live.Name(set), s.namespace)
	}
	return say(command, "valkeyimport/%s: %s", i.Name, progressOf(i.Status))
}
