package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/controllers/render"
)

type restoreFlags struct {
	waitFlags
	backup, time string
	shards       int32
	dryRun       bool
}

func restoreCommand(cluster *connection) *cobra.Command {
	var flags restoreFlags
	command := &cobra.Command{
		Use:   "restore [KIND/]SOURCE [KIND/]NEW",
		Short: "Recover a backup, or a second of the archive, into a new object",
		Long: `Create NEW with the spec of SOURCE and a bootstrap.recovery, and show its progress. SOURCE is not touched.
NEW does not get what only one object can have: outside addresses, and the names of connection Secrets.
With neither --backup nor --time, the latest moment is recovered.

Exit codes: 0 Ready or, with --wait=false, created; 1 failed or not done in time; 2 bad usage or no access.`,
		Example: `  kubectl valkey restore shop shop-2 --time 2026-03-01T09:30:00Z
  kubectl valkey restore shop valkey/check --backup before-migration --dry-run`,
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give the source and a name for the new object, as in: kubectl valkey restore shop shop-2")
			}
			target, err := live.ParseReference(args[1:])
			if err != nil {
				return err
			}
			s, source, err := cluster.findRecoverable(command, args[:1])
			if err != nil {
				return err
			}
			manifest, err := flags.manifest(source, s.namespace, &target)
			if err != nil {
				return refuse(command, "%v", err)
			}
			if flags.dryRun {
				text, _ := yaml.Marshal(manifest) // it holds what JSON can
				_, err = command.OutOrStdout().Write(text)
				return err
			}
			if _, err := s.Create(command.Context(), manifest); err != nil {
				return err
			}
			return flags.awaitRecovery(command, s, target)
		},
	}
	command.Flags().StringVar(&flags.backup, "backup", "", "the name of the backup to recover")
	command.Flags().StringVar(&flags.time, "time", "", "the second to recover, such as 2026-03-01T09:30:00Z")
	command.Flags().Int32Var(&flags.shards, "shards", 0, "the new cluster's shards; by default the source's")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the manifest, and create nothing")
	command.MarkFlagsMutuallyExclusive("backup", "time")
	flags.bind(command, true, time.Hour)
	return command
}

// recovery prefers what a ValkeyBackup recorded, which holds although the spec has changed or gone.
func (f *restoreFlags) recovery(source recoverable) (v1alpha2.Recovery, error) {
	for _, backup := range slices.Backward(source.Backups) {
		switch from := backup.Status.Recovery; {
		case backup.Name == f.backup && from == nil:
			return v1alpha2.Recovery{}, fmt.Errorf("valkeybackup/%s is %s; kubectl valkey backups lists the others", backup.Name, backup.Status.State)
		case backup.Name == f.backup:
			return *from, nil
		}
	}
	if source.set != nil && source.set.SharedSpec().Backup != nil {
		return v1alpha2.Recovery{Storage: source.set.SharedSpec().Backup.Storage, Source: render.BackupOwner(source.set).Folder(), Backup: f.backup, TargetTime: f.time}, nil
	}
	for _, backup := range slices.Backward(source.Backups) {
		if from := backup.Status.Recovery; from != nil {
			return v1alpha2.Recovery{Storage: from.Storage, Source: from.Source, Backup: f.backup, TargetTime: f.time}, nil
		}
	}
	return v1alpha2.Recovery{}, errors.New("neither a spec.backup nor a complete ValkeyBackup says where the backups are; apply a manifest with spec.bootstrap.recovery")
}

// manifest fills in the target's kind.
func (f *restoreFlags) manifest(source recoverable, namespace string, target *live.Reference) (map[string]any, error) {
	recovery, err := f.recovery(source)
	if err != nil {
		return nil, err
	}
	spec := v1alpha2.ValkeyClusterSpec{Shards: 3, Replicas: new(int32(1))}
	switch {
	case source.set != nil:
		spec, target.Kind = specFor(source.set), cmp.Or(target.Kind, source.set.KindName())
	case !f.dryRun:
		return nil, errors.New("the source is gone, and its spec with it; add --dry-run, and give the printed manifest its resources, persistence and users")
	default:
		target.Kind = cmp.Or(target.Kind, source.Backups[len(source.Backups)-1].Spec.Target.Kind)
	}
	spec.Shards, spec.Bootstrap = cmp.Or(f.shards, spec.Shards), &v1alpha2.Bootstrap{Recovery: recovery}
	if target.Kind == v1alpha2.KindValkey {
		if f.shards != 0 {
			return nil, fmt.Errorf("a Valkey has no shards; write valkeycluster/%s, or leave out --shards", target.Name)
		}
		spec.Rollout = nil
		maps.DeleteFunc(spec.Config, func(name string, _ v1alpha2.ConfigValue) bool {
			return strings.HasPrefix(strings.ToLower(name), "cluster-")
		})
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if target.Kind == v1alpha2.KindValkey {
		delete(fields, "shards")
	}
	return map[string]any{
		"apiVersion": v1alpha2.GroupVersion.String(), "kind": target.Kind, "metadata": map[string]any{"namespace": namespace, "name": target.Name}, "spec": fields,
	}, err
}

// specFor is a source's spec, fit for a second object beside it.
func specFor(source v1alpha2.NodeSet) v1alpha2.ValkeyClusterSpec {
	spec := *new(source.SharedSpec()).DeepCopy()
	spec.Paused, spec.DeletionProtection = nil, nil
	for i := range spec.Users {
		user := &spec.Users[i]
		secret := ptr.Deref(user.PasswordSecret, v1alpha2.PasswordSecret{})
		// The default name of a Secret that a person made follows the object's.
		if user.ConnectionSecret = nil; render.NeedsPassword(*user) && !ptr.Deref(secret.Generate, false) && !render.SetsOwnPassword(*user) {
			secret.Name, _ = render.PasswordSource(source, *user)
			user.PasswordSecret = &secret
		}
	}
	if spec.Networking == nil {
		return spec
	}
	spec.Networking.External = nil
	if tls := spec.Networking.TLS; tls != nil && tls.Certificates.Server.IssuerRef != nil {
		tls.Certificates.Server.SecretName = ""
	} else if tls != nil {
		tls.ServerName = render.TLSServerName(render.MemberNode(source, render.Member{})) // the name on the certificate that they now share
	}
	return spec
}

func (f *restoreFlags) awaitRecovery(command *cobra.Command, s *session, target live.Reference) error {
	set, err := s.Find(command.Context(), s.namespace, target)
	if err != nil {
		return err
	}
	if err := say(command, "%s created", live.Name(set)); err != nil || !f.wait {
		return err
	}
	set, err = f.await(command, s, request{set: set}, time.Second/2, func(_ context.Context, set v1alpha2.NodeSet) (bool, string, error) {
		state := set.Summary().State
		return state == v1alpha2.StateReady || state == v1alpha2.StateFailed, activity(set), nil
	})
	if err != nil {
		return err
	}
	summary := set.Summary()
	if recovered := meta.FindStatusCondition(summary.Conditions, v1alpha2.ConditionRecovered); recovered != nil && summary.State == v1alpha2.StateReady {
		return say(command, "%s is Ready: %s", live.Name(set), recovered.Message)
	}
	return refuse(command, "%s: %s; it keeps trying until you delete it", live.Name(set), activity(set))
}
