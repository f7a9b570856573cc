package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// ensureCertificate keeps the Certificate of a set that names an issuer. cert-manager may
// not be installed, so the kind is not watched: it is read on a change and once per resync.
func (p *Pass) ensureCertificate(ctx context.Context) error {
	// While TLS is being turned off the Certificate goes, and the pods go on with its Secret.
	if render.TLSSecretName(p.Set) == "" && !slices.ContainsFunc(p.Members, func(m *Member) bool { return m.Node.Spec.TLS != nil }) {
		return nil
	}
	desired := render.Certificate(p.Set, p.NodeNames(), p.externalHosts()...)
	for _, m := range p.Members {
		// After a change of clusterDomain, a pod is verified by the old name until it has rolled.
		if desired != nil && m.Pod != nil {
			if name := m.Pod.Annotations[render.AnnotationTLSServerName]; name != "" && !slices.Contains(desired.Spec.DNSNames, name) {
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
	secret, err := p.secrets.Get(ctx, desired.Spec.SecretName)
	if secret == nil && err == nil {
		issuer := desired.Spec.IssuerRef
		p.Fault(v1alpha2.ReasonSecretMissing, fmt.Sprintf("Certificate %s waits for the %s %s to issue Secret %s; if this lasts, check that this issuer exists and is ready",
			desired.Name, cmp.Or(issuer.Kind, certmanagerv1.IssuerKind), issuer.Name, desired.Spec.SecretName))
	}
	return cmp.Or(err, p.ownIssuedSecret(ctx, desired))
}

// NodeNames are the names of the members that exist and of those that the spec asks for.
func (p *Pass) NodeNames() []string {
	var names []string
	for _, m := range p.Members {
		names = append(names, m.Node.Name)
	}
	for shard := range int(p.spec.Shards) {
		for index := range p.replicas() + 1 {
			names = append(names, render.Naming(p.Set).NodeName(topology.Position{Shard: shard, Index: index}))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (p *Pass) writeCertificate(ctx context.Context, desired *certmanagerv1.Certificate) error {
	live := &certmanagerv1.Certificate{}
	err := p.API.Get(ctx, types.NamespacedName{Namespace: p.Set.GetNamespace(), Name: render.ObjectName(p.Set.GetName())}, live)
	switch {
	case desired == nil && (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)):
		return nil
	case meta.IsNoMatchError(err):
		return &render.StalledError{Field: "spec.networking.tls.certificates.server.issuerRef", Problem: "needs cert-manager; install it, or give only a secretName"}
	case apierrors.IsNotFound(err):
		return p.Write(ctx, p.Set, nil, desired)
	case err != nil:
		return err
	case desired == nil:
		return p.Remove(ctx, p.Set, live)
	}
	return p.Write(ctx, p.Set, live, desired)
}

// ownIssuedSecret makes the Secret go with the set, which cert-manager does not see to, unless a person named it.
func (p *Pass) ownIssuedSecret(ctx context.Context, certificate *certmanagerv1.Certificate) error {
	if p.spec.Networking.TLS.Certificates.Server.SecretName != "" {
		return nil
	}
	live, err := p.secrets.Get(ctx, certificate.Spec.SecretName)
	if live == nil || live.Annotations[certmanagerv1.CertificateNameKey] != certificate.Name ||
		slices.ContainsFunc(live.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.Set.GetUID() }) {
		return err
	}
	next := live.DeepCopy()
	if err := controllerutil.SetOwnerReference(p.Set, next, p.Client.Scheme()); err != nil {
		return err
	}
	defer p.secrets.Changed(live.Name)
	return p.Client.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}
