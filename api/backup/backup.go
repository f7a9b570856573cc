// Package backup is the contract between the operator and the pods that archive, recover and import data.
// The operator replaces those pods when it is upgraded, so nothing here is stored. It uses the standard library only.
package backup

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"time"
)

// Port is where such a pod takes a Request and answers with a Report.
const Port = 6380

// The program, and the folders and files of its pod.
const (
	Program      = "valkey-backup"
	SettingsDir  = "/settings"
	SettingsFile = "settings.json"
	// CredentialsDir and StoreCADir hold the Secrets that the spec names.
	CredentialsDir = "/store-credentials"
	StoreCADir     = "/store-ca"
	// ScratchDir is the recovery's only writable folder.
	ScratchDir = "/scratch"
)

// The keys of the Secret with the store's credentials. The token is optional.
const (
	KeyAccessKeyID  = "AWS_ACCESS_KEY_ID"
	KeySecretKey    = "AWS_SECRET_ACCESS_KEY"
	KeySessionToken = "AWS_SESSION_TOKEN"
)

// The users as which the pods log in. Each exists only while its pod is wanted.
const (
	ArchiverUser = "_archiver"
	RecoveryUser = "_recovery"
	ImporterUser = "_importer"
)

// Derive makes a secret for one purpose, from which the given one cannot be told.
func Derive(secret, purpose string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil))
}

// Settings are fixed for the life of a pod.
type Settings struct {
	Owner   Owner
	Cluster bool
	// Service is a DNS name that lists the servers, for when the operator is away.
	Service        string
	User, Password string
	// TLSServerName is empty without TLS.
	TLSServerName string
	Store         Store

	Continuous bool
	// BackupEvery is how often the archiver takes a backup unasked, and Retention how long it keeps one. Zero is never, and for ever.
	BackupEvery, Retention time.Duration

	Recovery Recovery
	Import   Import
}

// Token admits a Request. Unlike the password, it may cross the network without TLS.
func (s Settings) Token() string { return Derive(s.Password, "requests") }

// Owner is a ValkeyCluster or a Valkey.
type Owner struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// Folder is the owner's under the prefix. The UID keeps any two objects apart, even where one replaces the other.
func (o Owner) Folder() string { return path.Join(o.Name, o.UID) }

// Store is a bucket, and how to reach it.
type Store struct {
	Endpoint, Region, Bucket, Prefix string
	// CASecret is empty where the public authorities are trusted.
	CredentialsSecret, CASecret string
	// PodIdentity takes the place of the CredentialsSecret.
	PodIdentity bool
	// Encrypt asks for server-side encryption, with KMS under the KMSKeyID if there is one.
	Encrypt, KMS bool
	KMSKeyID     string
}

// Recovery says what to recover. With neither a Backup nor a TargetTime, that is the latest moment.
type Recovery struct {
	Source, Backup string
	TargetTime     time.Time
	// ServerArgs load the servers' modules.
	ServerArgs []string
	// Volumes means that the servers' files outlive their pods.
	Volumes bool
}

// Request is what the operator knows and wants now. Each replaces the last.
type Request struct {
	IPs []string
	// Backups are those still to take, oldest first.
	Backups []Wanted
	// Settled means that every shard has its primary and its replicas, so that a load may begin.
	Settled bool
	// Generation is the spec's. A load that has failed tries again at once when it changes.
	Generation int64
	Step       Step
}

// Wanted is a ValkeyBackup.
type Wanted struct{ Name, UID string }

// Report is what a pod has done.
type Report struct {
	// Started is false until the archiver has read the store, or the importer both sides, and so knows the rest.
	Started bool
	// Problem is why the last attempt failed; nil if it did not.
	Problem *Problem
	// Backups are those of the Request, by UID.
	Backups map[string]Progress
	// OldestBackup and NewestBackup are when those in the store began; zero if it has none.
	OldestBackup, NewestBackup time.Time
	Windows                    []Window

	Recovery Progress
	Import   ImportProgress
	// Summary says what the recovery or the import is doing or has done.
	Summary string
	// FoundData means that it ended because the servers hold data, and loaded nothing.
	FoundData bool
}

// Progress is that of a backup or a recovery.
type Progress struct {
	// ID is the backup's folder.
	ID string
	// End is zero until it is complete.
	Start, End time.Time
	Percent    int
	Bytes      int64
	Problem    *Problem
	// Failed means that it is not tried again.
	Failed bool
}

// Window is a run of seconds, both ends included, of which each can be recovered.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}
