package valkeynode

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
)

// loadCertificate checks what a new pod would mount, and settles the name that the server announces.
func (p *pass) loadCertificate(ctx context.Context) error {
	tls := p.node.Spec.TLS
	if tls == nil {
		return nil
	}
	certificate, err := p.secrets.Certificate(ctx, tls.Certificates.Server.SecretName, render.TLSServerName(p.node))
	if err == nil {
		p.announceCoveredName(certificate)
	} else if p.pod != nil {
		// A running server goes on with the certificate that it has, and so with its name.
		endpoint, _ := p.secrets.Endpoint(ctx, p.node, p.pod)
		p.announceCoveredName(endpoint.TLS)
	}
	if name := render.TrustBundleOf(p.node); name != "" && err == nil {
		var bundle map[string][]byte
		bundle, err = p.secrets.Require(ctx, name, agent.CAFile)
		p.filesRevision = append(p.filesRevision, bundle[agent.CAFile])
	}
	return err
}

// announceCoveredName announces the pod's name in place of its Service's, where the certificate covers only that.
func (p *pass) announceCoveredName(certificate servers.TLS) {
	const directive = "cluster-announce-hostname"
	name, podName := p.rendered.Directives.Live[directive], render.PodHostname(p.node)
	switch {
	case name == "" || certificate.Covers(name):
	case podName == "" || !certificate.Covers(podName):
		p.uncovered = fmt.Sprintf("the certificate does not cover %s, which the server announces, so clients that check names cannot connect; add that name", name)
	case p.pod != nil && p.pod.Spec.Subdomain != render.Subdomain(p.node):
		p.lacksSubdomain = true
		p.uncovered = fmt.Sprintf("the certificate does not cover %s, and only a new pod can have the name %s; change the annotation %s to roll the pods",
			name, podName, v1alpha2.AnnotationRestart)
	default:
		p.rendered.Directives.Live[directive] = podName
	}
}

// confirmCertificate checks by a handshake that the agent has loaded a renewal.
func (p *pass) confirmCertificate(ctx context.Context, s *server, state *liveState) {
	if p.node.Spec.TLS == nil {
		meta.RemoveStatusCondition(&p.status.Conditions, v1alpha2.ConditionCertificateLoaded)
		return
	}
	if s.endpoint.TLS.ServerName == "" {
		p.setCondition(v1alpha2.ConditionCertificateLoaded, false, "NotMounted", "the next pod gets the certificate")
		return
	}
	if revision := render.Hash(s.endpoint.TLS.Cert); state.certificate != revision {
		if served, _ := servers.ServesCertificate(ctx, s.endpoint); !served {
			p.setCondition(v1alpha2.ConditionCertificateLoaded, false, "Renewing", "the server still shows its earlier certificate")
			p.retryWithin(2 * time.Second)
			return
		}
		state.certificate = revision
	}
	if p.uncovered != "" {
		p.setCondition(v1alpha2.ConditionCertificateLoaded, false, v1alpha2.ReasonNameNotCovered, p.uncovered)
		return
	}
	p.setCondition(v1alpha2.ConditionCertificateLoaded, true, "Confirmed", "")
}

// noteCertificate counts the certificate among the mounted files, also while a new CA keeps us from the server.
func (p *pass) noteCertificate(ctx context.Context) error {
	if p.node.Spec.TLS == nil {
		return nil
	}
	secret, err := p.secrets.Get(ctx, p.node.Spec.TLS.Certificates.Server.SecretName)
	if secret != nil {
		p.filesRevision = append(p.filesRevision, secret.Data[agent.CertFile], secret.Data[agent.CAFile])
	}
	return err
}
