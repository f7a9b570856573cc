package pod

import (
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// optionalName checks a reference that may be empty. Whether the object exists is never asked: GitOps applies in any order.
func optionalName(faults *fault.List, path, kind, name string) {
	if name != "" {
		podspec.Into(faults).ObjectName(path, kind, name)
	}
}

// RefusedReferences finds the names that the API server refuses in a pod or a claim.
func RefusedReferences(w *workload.Workload, faults *fault.List) {
	placement, path := placementOf(w)
	optionalName(faults, "spec.serviceAccountName", "ServiceAccount", w.Spec.ServiceAccountName)
	optionalName(faults, path+".priorityClassName", "PriorityClass", placement.PriorityClassName)
	if w.Spec.Persistence != nil {
		optionalName(faults, "spec.persistence.storageClassName", "StorageClass", ptr.Deref(w.Spec.Persistence.StorageClassName, ""))
	}
}

// ImpossibleReferences finds the names that the API server takes, though no object can ever have them.
func ImpossibleReferences(w *workload.Workload, faults *fault.List) {
	for i, secret := range w.Spec.ImagePullSecrets {
		optionalName(faults, fault.Item("spec.imagePullSecrets", i)+".name", "Secret", secret.Name)
	}
	if w.Set != nil {
		certificateReferences(w.Set, faults)
		return
	}
	spec := w.Node.Spec
	optionalName(faults, "spec.serverConfigMapName", "ConfigMap", spec.ServerConfigMapName)
	optionalName(faults, "spec.usersACLSecretName", "Secret", spec.UsersACLSecretName)
	optionalName(faults, "spec.systemPasswordsSecretName", "Secret", spec.SystemPasswordsSecretName)
	if spec.TLS != nil {
		optionalName(faults, "spec.tls.certificates.server.secretName", "Secret", spec.TLS.Certificates.Server.SecretName)
		optionalName(faults, "spec.tls.certificates.trustBundle.secretName", "Secret", render.TrustBundleOf(w.Node))
	}
	if spec.Peers != nil {
		podspec.Into(faults).ShortName("spec.peers.serviceName", "Service", spec.Peers.ServiceName)
	}
}

func certificateReferences(set *workload.Set, faults *fault.List) {
	const path = "spec.networking.tls.certificates.server"
	tls := set.TLS()
	if tls == nil {
		return
	}
	optionalName(faults, path+".secretName", "Secret", tls.Certificates.Server.SecretName)
	issuer := tls.Certificates.Server.IssuerRef
	if issuer == nil {
		return
	}
	podspec.Into(faults).ObjectName(path+".issuerRef.name", "issuer", issuer.Name)
	optionalName(faults, path+".issuerRef.group", "API group", issuer.Group)
	builtIn := issuer.Group == "" || issuer.Group == "cert-manager.io"
	if builtIn && issuer.Kind != "" && issuer.Kind != "Issuer" && issuer.Kind != "ClusterIssuer" {
		faults.Add(path+".issuerRef.kind", issuer.Kind, "must be Issuer or ClusterIssuer; for an external issuer, set its group too")
	}
}
