package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// ImportPhase is what a ValkeyImport asks of its target.
type ImportPhase int

// The phases.
const (
	NoImport ImportPhase = iota
	// ImportChecking and ImportOpening ask only for the importer's user.
	ImportChecking
	// ImportCopying also refuses applications' writes, and sets import-mode.
	ImportCopying
	ImportOpening
)

// PhaseOf takes nil for no import. One that has failed keeps a target closed that has some of its data.
func PhaseOf(i *v1alpha2.ValkeyImport) ImportPhase {
	switch {
	case i == nil || i.Status.State == v1alpha2.ImportComplete:
		return NoImport
	case i.Status.State == v1alpha2.ImportOpening:
		return ImportOpening
	case i.Status.StartTime != nil:
		return ImportCopying
	case i.Status.State == v1alpha2.ImportFailed || i.DeletionTimestamp != nil:
		return NoImport
	}
	return ImportChecking
}

// WithImporter adds the importer's user. Taking the others' rights, unlike turning them off, also holds for connections that they have.
func (a ACL) WithImporter(phase ImportPhase, passwords map[string][]byte) ACL {
	if phase == NoImport {
		return a
	}
	complete := slices.Clone(a)
	for i, user := range complete {
		if phase == ImportCopying {
			complete[i].Rules = append(slices.Clone(user.Rules), "clearselectors", "-@write")
		}
	}
	// The stream may hold any write, a module's too.
	return append(complete, ACLUser{Name: backup.ImporterUser, Rules: []string{
		"on", hashRule([]byte(backupPassword(passwords, backup.ImporterUser))), "resetchannels", "~*", "+@all", "-@admin", "+bgsave", "+client|no-evict", "+client|kill",
	}})
}

// ImporterPod is for one of a set's ValkeyImports. It has nothing that another pod in the namespace could not have. image is the operator's.
func ImporterPod(set v1alpha2.NodeSet, i *v1alpha2.ValkeyImport, passwords map[string][]byte, image string) (*BackupPod, error) {
	source := i.Spec.Source
	credentials := func(given *v1alpha2.SourceCredentials) backup.Credentials {
		if given == nil {
			return backup.Credentials{}
		}
		return backup.Credentials{Secret: given.Name, PasswordKey: cmp.Or(given.PasswordKey, backup.KeyPassword)}
	}
	sentinel := ptr.Deref(source.Sentinel, v1alpha2.SourceSentinel{})
	settings := backupSettings(set, backup.ImporterUser, passwords, v1alpha2.S3Storage{})
	settings.Import = backup.Import{
		UID: string(i.UID), Address: source.Address, PrimaryName: sentinel.PrimaryName, Volumes: set.SharedSpec().Persistence != nil,
		Credentials: credentials(source.CredentialsSecret), SentinelCredentials: credentials(sentinel.CredentialsSecret),
	}
	if tls := source.TLS; tls != nil {
		settings.Import.TLS = &backup.SourceTLS{ServerName: tls.ServerName, CASecret: nameOf(tls.CASecret), CertificateSecret: nameOf(tls.CertificateSecret)}
	}
	return backupPod(set, RoleImporter, settings, v1alpha2.S3Storage{}, corev1.PodSpec{Containers: []corev1.Container{{
		Image: image, Command: []string{"/" + backup.Program, "import"}, Resources: *cmp.Or(i.Spec.Resources.DeepCopy(), new(smallRequests())),
	}}})
}

func nameOf(secret *corev1.LocalObjectReference) string {
	return ptr.Deref(secret, corev1.LocalObjectReference{}).Name
}
