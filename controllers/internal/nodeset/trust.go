package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/render"
)

// ensureTrustBundle merges the authorities of clientAuth.ca with the server's own. Each also has a key of
// its own in the bundle, so that one which cannot be read stays as it was, and cuts off no client.
func (p *Pass) ensureTrustBundle(ctx context.Context) error {
	sources, bundle := render.ClientCAs(p.Set), render.TrustBundle(p.Set, map[string][]byte{})
	if render.TLSSecretName(p.Set) == "" {
		return nil
	}
	if len(sources) == 0 && !slices.ContainsFunc(p.Members, func(m *Member) bool { return m.Pod != nil && mountsSecret(m.Pod, bundle.Name) }) {
		return nil
	}
	last, err := p.secrets.Get(ctx, bundle.Name)
	if err != nil {
		return err
	}
	for i, source := range slices.Concat([]v1alpha2.CASource{{SecretName: render.TLSSecretName(p.Set)}}, sources) {
		source.Key = cmp.Or(source.Key, agent.CAFile)
		content, err := p.readCA(ctx, source)
		if err != nil {
			return err
		}
		key := "source-" + render.Hash(source)
		roots, problem := secrets.Roots(content)
		if problem != nil && last != nil {
			roots = last.Data[key]
		}
		if i == 0 && len(roots) == 0 {
			return nil // The nodes report a missing certificate, and a pod must not start without its authority.
		} else if i > 0 && problem != nil {
			p.Fault(v1alpha2.ReasonSecretMissing, fmt.Sprintf("spec.networking.tls.clientAuth.ca[%d]: the key %s of %s%s %v", i-1, source.Key, source.SecretName, source.ConfigMapName, problem))
		}
		bundle.Data[key], bundle.Data[agent.CAFile] = roots, append(bundle.Data[agent.CAFile], roots...)
	}
	return p.secrets.Write(ctx, p.Writer, p.Set, bundle)
}

func mountsSecret(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil && v.Secret.SecretName == name })
}

// readCA returns nothing for what does not exist. Users' ConfigMaps are not watched, so each is read once per resync.
func (p *Pass) readCA(ctx context.Context, source v1alpha2.CASource) ([]byte, error) {
	if source.SecretName != "" {
		secret, err := p.secrets.Get(ctx, source.SecretName)
		return cmp.Or(secret, &corev1.Secret{}).Data[source.Key], err
	}
	if time.Since(p.notes.configMapsRead) > owned.Resync/2 {
		p.notes.configMaps, p.notes.configMapsRead = map[string]*corev1.ConfigMap{}, time.Now()
	}
	config := p.notes.configMaps[source.ConfigMapName]
	if config == nil {
		config = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.Set.GetNamespace(), Name: source.ConfigMapName}}
		if err := p.API.Get(ctx, client.ObjectKeyFromObject(config), config); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		p.notes.configMaps[source.ConfigMapName] = config
	}
	return append([]byte(config.Data[source.Key]), config.BinaryData[source.Key]...), nil
}
