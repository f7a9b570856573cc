package render

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zones of its own

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// unscheduledBackups bounds how much of an archive a recovery must replay, and lets retention remove the rest.
const unscheduledBackups = 24 * time.Hour

// ParseSchedule reads spec.backup.schedule. Its times are in the zone of the time that it is given, unless it names one.
func ParseSchedule(text string) (cron.Schedule, error) {
	// The parser panics on a zone with no space after it.
	if strings.Contains(text, "@every") || (strings.Contains(text, "TZ=") && !strings.Contains(text, " ")) {
		return nil, errors.New("it needs five fields")
	}
	return cron.ParseStandard(text)
}

var retentionForm = regexp.MustCompile(`^([1-9][0-9]{0,3})([hdw])$`)

// ParseRetention is 0 for anything but a valid spec.backup.retention, and then nothing is deleted.
func ParseRetention(text string) time.Duration {
	parts := retentionForm.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	count, _ := strconv.Atoi(parts[1])
	return time.Duration(count) * map[string]time.Duration{"h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour}[parts[2]]
}

// BackupDue is when a set should next be backed up, given when it last was; zero if only on request.
func BackupDue(set v1alpha2.NodeSet, last time.Time) time.Time {
	spec := ptr.Deref(set.SharedSpec().Backup, v1alpha2.Backup{})
	switch schedule, err := ParseSchedule(spec.Schedule); {
	case err != nil && !ptr.Deref(spec.Continuous, false):
		return time.Time{}
	case last.IsZero():
		return set.GetCreationTimestamp().Time
	case err != nil:
		return last.Add(unscheduledBackups)
	default:
		return schedule.Next(last.UTC())
	}
}

// Recovering reports a set whose spec asks for a recovery, and whose status does not say that it is complete.
func Recovering(set v1alpha2.NodeSet) bool {
	return set.SharedSpec().Bootstrap != nil && !meta.IsStatusConditionTrue(set.Summary().Conditions, v1alpha2.ConditionRecovered)
}

// BackupOwner is how the store knows a set.
func BackupOwner(set v1alpha2.NodeSet) backup.Owner {
	return backup.Owner{Kind: set.KindName(), Namespace: set.GetNamespace(), Name: set.GetName(), UID: string(set.GetUID())}
}

// WithBackupUsers adds the users of the archiver and the recovery where they are wanted. During a recovery it turns all others off.
func (a ACL) WithBackupUsers(set v1alpha2.NodeSet, passwords map[string][]byte) ACL {
	complete := slices.Clone(a)
	add := func(name, rights string) {
		rules := []string{"on", hashRule([]byte(backupPassword(passwords, name))), "resetchannels", "-@all", "+ping", "+info", "+cluster|nodes"}
		complete = append(complete, ACLUser{Name: name, Rules: append(rules, strings.Fields(rights)...)})
	}
	if Recovering(set) {
		for i, user := range complete {
			complete[i].Rules = append([]string{"off"}, slices.DeleteFunc(slices.Clone(user.Rules), isOn)...)
		}
		add(backup.RecoveryUser, "~* +set +restore +select +flushall +function +multi +exec +wait +waitaof +bgsave +client|no-evict +client|setname +client|kill")
	}
	if set.SharedSpec().Backup != nil {
		add(backup.ArchiverUser, "+psync +replconf")
	}
	return complete
}

// backupPassword needs no Secret of its own to last, and gives its pod none of the operator's rights.
func backupPassword(passwords map[string][]byte, user string) string {
	return backup.Derive(string(passwords[agent.OperatorUser]), user)
}

func backupSettings(set v1alpha2.NodeSet, user string, passwords map[string][]byte, s3 v1alpha2.S3Storage) backup.Settings {
	encryption := ptr.Deref(s3.Encryption, v1alpha2.ServerSideEncryption{})
	var serverName string
	if ClientsUseTLS(set) {
		serverName = memberTLS(set).ServerName
	}
	return backup.Settings{
		Owner: BackupOwner(set), Cluster: ModeOfSet(set) == agent.ModeCluster, Service: ObjectName(set.GetName()) + "." + set.GetNamespace() + ".svc",
		User: user, Password: backupPassword(passwords, user), TLSServerName: serverName,
		Store: backup.Store{
			Endpoint: s3.Endpoint, Region: s3.Region, Bucket: s3.Bucket, Prefix: s3.Prefix,
			CredentialsSecret: nameOf(s3.CredentialsSecret), PodIdentity: s3.PodIdentity != nil,
			CASecret: nameOf(s3.CASecret),
			Encrypt:  s3.Encryption != nil, KMS: encryption.Type == v1alpha2.EncryptionKMS, KMSKeyID: encryption.KMSKeyID,
		},
	}
}

// moduleArgs are the arguments with which another server loads the modules of a pod's.
func moduleArgs(pod *Pod) (args []string) {
	if module := strings.Fields(pod.Directives.Boot["loadmodule"]); len(module) > 0 {
		args = append([]string{"--loadmodule"}, module...)
	}
	inModule := false
	for _, argument := range pod.Template.Spec.Containers[0].Args {
		if strings.HasPrefix(argument, "--") {
			inModule = strings.HasPrefix(strings.ToLower(argument), "--loadmodule")
		}
		if inModule {
			args = append(args, argument)
		}
	}
	return args
}
