package backup

import "time"

// The folders of the importer's pod that hold the Secrets which a ValkeyImport names.
const (
	SourceCredentialsDir   = "/source-credentials"
	SentinelCredentialsDir = "/sentinel-credentials"
	SourceCADir            = "/source-ca"
	SourceCertificateDir   = "/source-certificate"
)

// The keys of a Secret with a source's credentials. The user name is optional.
const (
	KeyUsername = "username"
	KeyPassword = "password"
)

// A cut-over gives the source's servers this value of this directive, so that they refuse every write.
const (
	MinReplicas     = "min-replicas-to-write"
	TooManyReplicas = "1000000"
)

// Import says where the data of a ValkeyImport comes from.
type Import struct {
	UID, Address string
	// PrimaryName picks one of the groups that a Sentinel watches.
	PrimaryName                      string
	Credentials, SentinelCredentials Credentials
	// TLS is nil without TLS.
	TLS *SourceTLS
	// Volumes means that the target's files outlive its pods.
	Volumes bool
}

// Credentials are zero where no login is needed.
type Credentials struct{ Secret, PasswordKey string }

// SourceTLS has no CASecret where the public authorities are trusted.
type SourceTLS struct{ ServerName, CASecret, CertificateSecret string }

// Step is what the operator lets an importer do.
type Step string

// The steps.
const (
	// StepCheck looks at both sides, and writes nothing.
	StepCheck Step = "Check"
	// StepCopy copies and follows. From here on the target takes no application's write.
	StepCopy Step = "Copy"
	// StepCutOver does so too, and cuts over once it has caught up.
	StepCutOver Step = "CutOver"
	// StepRelease takes the import's own keys out of the target, after a cut-over or a deletion.
	StepRelease Step = "Release"
	// StepStop does nothing.
	StepStop Step = "Stop"
)

// ImportProgress is how far an import has come.
type ImportProgress struct {
	// Checked means that nothing was found in the way of a copy.
	Checked bool
	// Copied means that the target has all of the source as of some moment, and InSync that this is a moment ago.
	Copied, InSync bool
	// ReplicationRefusal is why the source cannot be followed, and is scanned; empty if it can.
	ReplicationRefusal string
	// ModuleData means that a module of the source stores something outside any key, which is left out.
	ModuleData bool
	// Keys is the target's, and Bytes what has been read from the source since the copy began.
	Keys, Bytes int64
	LagBytes    int64
	Lag         time.Duration
	// Compared means that a cut-over found both sides equal. Undo says how the source takes writes again.
	Compared bool
	Undo     string
	// Unstopped are the replicas that did not answer, and would take writes if they were promoted.
	Unstopped []string
	// CutOverProblem is why the cut-over failed that CutOverGeneration asked for.
	CutOverProblem    *Problem
	CutOverGeneration int64
	Released          bool
}
