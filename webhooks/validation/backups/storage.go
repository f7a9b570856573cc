// Package backups holds the rules on spec.backup, on spec.bootstrap, on a ValkeyBackup and on a ValkeyImport.
package backups

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// maxPrefix leaves room for a name, a UID and a backup's files in the 1,024 bytes of a key.
const maxPrefix = 512

var (
	bucketForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,61}[A-Za-z0-9]$`)
	regionForm = regexp.MustCompile(`^[A-Za-z0-9_-]{0,64}$`)
)

// InvalidStorage finds what no store would take.
func InvalidStorage(set *workload.Set, faults *fault.List) {
	if spec := set.Spec.Backup; spec != nil {
		checkS3(backupPath+".storage.s3", spec.Storage.S3, set, faults)
	}
	if spec := set.Spec.Bootstrap; spec != nil {
		checkS3(recoveryPath+".storage.s3", spec.Recovery.Storage.S3, set, faults)
	}
}

func checkS3(at string, s3 v1alpha2.S3Storage, set *workload.Set, faults *fault.List) {
	if !bucketForm.MatchString(s3.Bucket) || strings.Contains(s3.Bucket, "..") {
		faults.Add(at+".bucket", s3.Bucket, "must be a bucket's bare name, of 3 to 63 letters, digits, dots and hyphens; put a folder in prefix, and the store's URL in endpoint")
	}
	if prefix := strings.Trim(s3.Prefix, "/"); prefix != "" &&
		(path.Clean("/"+prefix) != "/"+prefix || len(prefix) > maxPrefix || fault.OneLine(prefix) != prefix || strings.TrimSpace(prefix) != prefix) {
		faults.Add(at+".prefix", s3.Prefix, "must be a folder such as team/production, of at most %d bytes, with no empty part, dots for a part, outer space or control character", maxPrefix)
	}
	if !regionForm.MatchString(s3.Region) {
		faults.Add(at+".region", s3.Region, "must be a region's name, such as eu-west-1")
	}
	if s3.Endpoint != "" && !validEndpoint(s3.Endpoint) {
		// It may hold a password, and so is not shown.
		faults.Append(fault.Fault{Path: at + ".endpoint", Identity: s3.Endpoint,
			Detail: "must be https://HOST or http://HOST, with a port if need be, and no login, path or query; put the bucket in bucket"})
	}
	if (s3.CredentialsSecret == nil) == (s3.PodIdentity == nil) {
		faults.Add(at, nil, "needs one of credentialsSecret and podIdentity, and not both; no credentials are looked for unasked")
	}
	names := podspec.Into(faults)
	if s3.CredentialsSecret != nil {
		names.ObjectName(at+".credentialsSecret.name", "Secret", s3.CredentialsSecret.Name)
	}
	if s3.CASecret != nil {
		names.ObjectName(at+".caSecret.name", "Secret", s3.CASecret.Name)
		if strings.HasPrefix(strings.ToLower(s3.Endpoint), "http://") {
			faults.Add(at+".caSecret", nil, "has no effect on an endpoint with http://; use https://, or remove it")
		}
	}
	if identity := s3.PodIdentity; identity != nil {
		name, servers := identity.ServiceAccountName, set.Spec.ServiceAccountName
		names.ObjectName(at+".podIdentity.serviceAccountName", "ServiceAccount", name)
		if name == servers || (name == "default" && servers == "") {
			faults.Add(at+".podIdentity.serviceAccountName", name, "is that of the servers, whose pods would get the store's credentials too; use a service account of its own")
		}
	}
	if e := s3.Encryption; e != nil && e.Type != v1alpha2.EncryptionKMS && e.KMSKeyID != "" {
		faults.Add(at+".encryption.kmsKeyID", e.KMSKeyID, "needs the type KMS; set that, or remove the key")
	}
}

func validEndpoint(text string) bool {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || !strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host) {
		return false
	}
	return (u.Port() == "" || validPort(u.Port())) && validHost(u.Hostname())
}
