package nodeset

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/takeover"
)

// inheritedPod is one of the pods that upstream's operator made; nil if none is left.
func (p *Pass) inheritedPod() *corev1.Pod {
	for _, m := range p.Members {
		if takeover.Is(m.Pod) {
			return m.Pod
		}
	}
	return nil
}

// inheritedSecret names the set's Secret that such a pod uses and that has a key; empty if there is none.
func (p *Pass) inheritedSecret(ctx context.Context, pod *corev1.Pod, key string) (string, error) {
	for _, name := range takeover.SecretsOf(pod) {
		secret, err := p.secrets.Get(ctx, name)
		if err != nil {
			return "", err
		}
		if secret != nil && len(secret.Data[key]) > 0 && owned.CheckOwner(p.Set, secret) == nil {
			return name, nil
		}
	}
	return "", nil
}

// systemPasswordsSource is the operator's own Secret or, until that exists, the one from which upstream's servers have theirs.
func (p *Pass) systemPasswordsSource(ctx context.Context, own string) (string, error) {
	secret, err := p.secrets.Get(ctx, own)
	pod := p.inheritedPod()
	if secret != nil || err != nil || pod == nil {
		return own, err
	}
	name, err := p.inheritedSecret(ctx, pod, agent.OperatorUser)
	return cmp.Or(name, own), err
}
