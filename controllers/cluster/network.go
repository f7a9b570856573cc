package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/owned"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// ensureServices keeps the clients' Service, and one for the agents of each shard that has or wants members.
func (p *pass) ensureServices(ctx context.Context) error {
	shards := map[int]bool{}
	for shard := range int(p.cluster.Spec.Shards) {
		shards[shard] = true
	}
	for _, m := range p.members {
		shards[m.Shard] = true
	}
	failures := []error{p.noteStall(p.Ensure(ctx, p.cluster, render.ClusterService(p.cluster)))}
	for _, shard := range slices.Sorted(maps.Keys(shards)) {
		failures = append(failures, p.noteStall(p.Ensure(ctx, p.cluster, render.PeerService(p.cluster, shard))))
	}

	var services corev1.ServiceList
	failures = append(failures, p.Client.List(ctx, &services, client.InNamespace(p.cluster.Namespace),
		client.MatchingLabels{v1alpha2.LabelCluster: p.cluster.Name, render.LabelComponent: render.ComponentCluster}))
	for _, service := range services.Items {
		if shard, ok := topology.ParseIndex(service.Labels[v1alpha2.LabelShardIndex]); ok && !shards[shard] {
			failures = append(failures, p.Remove(ctx, p.cluster, &service))
		}
	}
	return errors.Join(failures...)
}

func (p *pass) ensureBudget(ctx context.Context) error {
	desired := render.Budget(p.cluster)
	// A stray's pod has the cluster's label and may never be ready, which would block every drain.
	var strays []string
	for _, s := range p.strays {
		if len(validation.IsValidLabelValue(s.node.Name)) == 0 {
			strays = append(strays, s.node.Name)
		}
	}
	if len(strays) > 0 {
		desired.Spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: render.LabelInstance, Operator: metav1.LabelSelectorOpNotIn, Values: strays}}
	}
	if budget := p.cluster.Spec.PodDisruptionBudget; budget == nil || budget.Mode != v1alpha2.BudgetDisabled {
		return p.Ensure(ctx, p.cluster, desired)
	}
	live, err := p.Get(ctx, desired)
	if err != nil {
		return err
	}
	return p.Remove(ctx, p.cluster, live)
}

// ensureCertificate keeps the Certificate of a cluster that names an issuer. cert-manager may
// not be installed, so the kind is not watched: it is read on a change and once per resync.
func (p *pass) ensureCertificate(ctx context.Context) error {
	if render.TLSSecretName(p.cluster) == "" {
		return nil
	}
	desired := render.Certificate(p.cluster, p.nodeNames())
	for _, m := range p.members {
		// After a change of clusterDomain, a pod is verified by the old name until it has rolled.
		if desired != nil && m.pod != nil {
			if name := m.pod.Annotations[render.AnnotationTLSServerName]; name != "" && !slices.Contains(desired.Spec.DNSNames, name) {
				desired.Spec.DNSNames = append(desired.Spec.DNSNames, name)
			}
		}
	}
	if revision := render.Hash(desired); p.notes.certificate != revision || time.Since(p.notes.certificateChecked) > owned.Resync/2 {
		if err := p.writeCertificate(ctx, desired); err != nil {
			return err
		}
		p.notes.certificate, p.notes.certificateChecked = revision, time.Now()
	}
	if desired == nil {
		return nil
	}
	return p.ownIssuedSecret(ctx, desired)
}

// nodeNames are the names of the members that exist and of those that the spec asks for.
func (p *pass) nodeNames() []string {
	var names []string
	for _, m := range p.members {
		names = append(names, m.node.Name)
	}
	for shard := range int(p.cluster.Spec.Shards) {
		for index := range p.replicas() + 1 {
			names = append(names, topology.Position{Shard: shard, Index: index}.NodeName(p.cluster.Name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (p *pass) writeCertificate(ctx context.Context, desired *certmanagerv1.Certificate) error {
	live := &certmanagerv1.Certificate{}
	err := p.API.Get(ctx, types.NamespacedName{Namespace: p.cluster.Namespace, Name: render.ObjectName(p.cluster.Name)}, live)
	switch {
	case desired == nil && (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)):
		return nil
	case meta.IsNoMatchError(err):
		return &render.StalledError{Field: "spec.networking.tls.certificates.server.issuerRef", Problem: "needs cert-manager; install it, or give only a secretName"}
	case apierrors.IsNotFound(err):
		return p.Create(ctx, p.cluster, desired)
	case err != nil:
		return err
	case desired == nil:
		return p.Remove(ctx, p.cluster, live)
	}
	_, err = p.Write(ctx, p.cluster, live, desired)
	return err
}

// ownIssuedSecret makes the Secret go with the cluster, which cert-manager does not see to, unless a person named it.
func (p *pass) ownIssuedSecret(ctx context.Context, certificate *certmanagerv1.Certificate) error {
	if p.cluster.Spec.Networking.TLS.Certificates.Server.SecretName != "" {
		return nil
	}
	live, err := p.secrets.Get(ctx, certificate.Spec.SecretName)
	if live == nil || live.Annotations[certmanagerv1.CertificateNameKey] != certificate.Name ||
		slices.ContainsFunc(live.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.cluster.UID }) {
		return err
	}
	next := live.DeepCopy()
	if err := controllerutil.SetOwnerReference(p.cluster, next, p.Client.Scheme()); err != nil {
		return err
	}
	defer p.secrets.Changed(live.Name)
	return p.Client.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}
