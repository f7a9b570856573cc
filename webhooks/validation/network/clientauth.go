package network

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// InvalidClientAuth finds settings for client certificates that contradict each other, or that the server lacks.
func InvalidClientAuth(w *workload.Workload, faults *fault.List) {
	tls := w.Sample.Spec.TLS
	if tls == nil || tls.ClientAuth == nil {
		return
	}
	auth, path := tls.ClientAuth, "spec.tls.clientAuth"
	if w.Set != nil {
		path = "spec.networking.tls.clientAuth"
		invalidCAs(w.Set.TLS().ClientAuth, path+".ca", faults)
	}
	const directive = "tls-auth-clients-user"
	implied := render.ClientAuthDirectives(auth)
	known, _ := w.Release.Directive(directive)
	switch user := implied[directive]; {
	case user == "" || auth.CertificateUser == v1alpha2.CertificateUserDisabled:
	case auth.Mode == v1alpha2.ClientAuthDisabled:
		faults.Add(path+".certificateUser", auth.CertificateUser, "mode Disabled asks for no certificate; set mode to Optional or Required, or remove this")
	case w.VersionKnown && !slices.Contains(known.Values, user):
		faults.Add(path+".certificateUser", auth.CertificateUser, "Valkey %s lacks this; use CN, or an image such as %s", w.Release, v1alpha2.DefaultImage)
	}
	for _, name := range slices.Sorted(maps.Keys(w.Spec.Config)) {
		text, _ := w.Spec.Config[name].Text()
		if value, set := implied[strings.ToLower(name)]; set && !strings.EqualFold(value, text) {
			faults.Add(fault.Item("spec.config", name), text, "%s sets this directive to %s; remove the directive", path, value)
		}
	}
}

func invalidCAs(auth *v1alpha2.ClientAuth, path string, faults *fault.List) {
	if len(auth.CA) > 0 && auth.Mode == v1alpha2.ClientAuthDisabled {
		faults.Add(path, nil, "mode Disabled asks for no certificate; set mode to Optional or Required, or remove this")
	}
	for i, source := range auth.CA {
		switch name := source.SecretName + source.ConfigMapName; {
		case (source.SecretName == "") == (source.ConfigMapName == ""):
			faults.Add(fault.Item(path, i), source, "set exactly one of secretName and configMapName")
		case len(validation.IsDNS1123Subdomain(name)) > 0:
			faults.Add(fault.Item(path, i), source, "no Secret or ConfigMap can have this name; use lower-case letters, digits, '-' and '.'")
		case source.Key != "" && len(validation.IsConfigMapKey(source.Key)) > 0:
			faults.Add(fault.Item(path, i)+".key", source.Key, "a key is at most 253 letters, digits, '-', '_' and '.'; choose another")
		}
	}
}
