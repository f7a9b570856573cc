package backups

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

const sourcePath = "spec.source"

// InvalidImport finds a source that could not be dialled, and resources that no pod can have. It dials nothing.
func InvalidImport(object *conversion.Object, faults *fault.List) {
	fields, _ := (*object)["spec"].(map[string]any)
	if f := workload.UnboundedQuantity(fields["resources"], "spec.resources", "resources"); f != nil {
		faults.Append(*f)
		return
	}
	var spec v1alpha2.ValkeyImportSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		faults.Add("spec", nil, "cannot be read: %v", err)
		return
	}
	source, names := spec.Source, podspec.Into(faults)
	if !validAddress(source.Address) {
		// It may be a URL with a password, and so is not shown.
		faults.Append(fault.Fault{Path: sourcePath + ".address", Identity: source.Address,
			Detail: "must be HOST:PORT, such as old-redis:6379, and no URL; put a login in credentialsSecret, and write tls: {} for TLS"})
	}
	checkCredentials := func(path string, given *v1alpha2.SourceCredentials) {
		if given == nil {
			return
		}
		if names.ObjectName(path+".name", "Secret", given.Name); given.PasswordKey != "" && len(validation.IsConfigMapKey(given.PasswordKey)) > 0 {
			faults.Append(fault.Fault{Path: path + ".passwordKey", Identity: given.PasswordKey, Detail: "must be a key of the Secret, such as redis-password, and not the password"})
		}
	}
	checkCredentials(sourcePath+".credentialsSecret", source.CredentialsSecret)
	checkCredentials(sourcePath+".sentinel.credentialsSecret", ptr.Deref(source.Sentinel, v1alpha2.SourceSentinel{}).CredentialsSecret)
	tls := ptr.Deref(source.TLS, v1alpha2.SourceTLS{})
	if tls.CASecret != nil {
		names.ObjectName(sourcePath+".tls.caSecret.name", "Secret", tls.CASecret.Name)
	}
	if tls.CertificateSecret != nil {
		names.ObjectName(sourcePath+".tls.certificateSecret.name", "Secret", tls.CertificateSecret.Name)
	}
	if tls.ServerName != "" && !validHost(tls.ServerName) {
		faults.Add(sourcePath+".tls.serverName", tls.ServerName, "must be one host name that the certificates cover, with no port or wildcard")
	}
	names.Resources("spec.resources", spec.Resources)
}

func validAddress(address string) bool {
	u, err := url.Parse("//" + address)
	if err != nil || u.Host != address {
		return false
	}
	return validPort(u.Port()) && validHost(u.Hostname()) && (strings.HasPrefix(address, "[") || strings.Count(address, ":") == 1)
}

func validPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port != 0
}

func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || len(validation.IsDNS1123Subdomain(strings.TrimSuffix(strings.ToLower(host), "."))) == 0
}

// CutOverUndone keeps a spec from seeming to take back what it cannot.
func CutOverUndone(before, after *conversion.Object, faults *fault.List) {
	state, _ := before.Get("status.state").(string)
	if v1alpha2.ImportState(state).CutOver() && before.Get("spec.cutOver") == true && after.Get("spec.cutOver") != true {
		faults.Add("spec.cutOver", false, "cannot be taken back, since the target has been opened; status.undo says how the source takes writes again")
	}
}
