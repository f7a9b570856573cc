package validation

import (
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

// optionalName checks a reference that may be empty. Whether the object exists is never asked: GitOps applies in any order.
func optionalName(p *podspec.Problems, path, kind, name string) {
	if name != "" {
		p.ObjectName(path, kind, name)
	}
}

// refusedReferences finds the names that the API server refuses in a pod or a claim.
func refusedReferences(w *workload, p *podspec.Problems) {
	placement, path := w.placement()
	optionalName(p, "spec.serviceAccountName", "ServiceAccount", w.spec.ServiceAccountName)
	optionalName(p, path+".priorityClassName", "PriorityClass", placement.PriorityClassName)
	if w.spec.Persistence != nil {
		optionalName(p, "spec.persistence.storageClassName", "StorageClass", ptr.Deref(w.spec.Persistence.StorageClassName, ""))
	}
}

// impossibleReferences finds the names that the API server takes, though no object can ever have them.
func impossibleReferences(w *workload, p *podspec.Problems) {
	for i, secret := range w.spec.ImagePullSecrets {
		optionalName(p, podspec.Item("spec.imagePullSecrets", i)+".name", "Secret", secret.Name)
	}
	if w.set != nil {
		certificateReferences(w.set, p)
		return
	}
	spec := w.node.Spec
	optionalName(p, "spec.serverConfigMapName", "ConfigMap", spec.ServerConfigMapName)
	optionalName(p, "spec.usersACLSecretName", "Secret", spec.UsersACLSecretName)
	optionalName(p, "spec.systemPasswordsSecretName", "Secret", spec.SystemPasswordsSecretName)
	if spec.TLS != nil {
		optionalName(p, "spec.tls.certificates.server.secretName", "Secret", spec.TLS.Certificates.Server.SecretName)
	}
	if spec.Peers != nil {
		p.ShortName("spec.peers.serviceName", "Service", spec.Peers.ServiceName)
	}
}

func certificateReferences(set *nodeSet, p *podspec.Problems) {
	const path = "spec.networking.tls.certificates.server"
	tls := tlsOf(set)
	if tls == nil {
		return
	}
	optionalName(p, path+".secretName", "Secret", tls.Certificates.Server.SecretName)
	issuer := tls.Certificates.Server.IssuerRef
	if issuer == nil {
		return
	}
	p.ObjectName(path+".issuerRef.name", "issuer", issuer.Name)
	optionalName(p, path+".issuerRef.group", "API group", issuer.Group)
	builtIn := issuer.Group == "" || issuer.Group == "cert-manager.io"
	if builtIn && issuer.Kind != "" && issuer.Kind != "Issuer" && issuer.Kind != "ClusterIssuer" {
		p.Add(path+".issuerRef.kind", issuer.Kind, "must be Issuer or ClusterIssuer; for an external issuer, set its group too")
	}
}
