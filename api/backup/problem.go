package backup

import (
	"errors"
	"fmt"
)

// Problem is an error with the reason under which a status shows it.
type Problem struct {
	Reason  Reason
	Message string
}

func (p *Problem) Error() string { return p.Message }

// Reason is the reason of a condition.
type Reason string

// The reasons.
const (
	ReasonStoreUnreachable   Reason = "StoreUnreachable"
	ReasonStoreRefused       Reason = "StoreRefused"
	ReasonBucketMissing      Reason = "BucketMissing"
	ReasonSecretMissing      Reason = "SecretMissing"
	ReasonFileMissing        Reason = "FileMissing"
	ReasonFileDamaged        Reason = "FileDamaged"
	ReasonBackupNotFound     Reason = "BackupNotFound"
	ReasonSourceAmbiguous    Reason = "SourceAmbiguous"
	ReasonTimeNotRecoverable Reason = "TimeNotRecoverable"
	ReasonDataWouldNotFit    Reason = "DataWouldNotFit"
	ReasonTooManyDatabases   Reason = "TooManyDatabases"
	ReasonDataRefused        Reason = "DataRefused"
	ReasonUnfinishedRecovery Reason = "UnfinishedRecovery"
	ReasonSourceUnreachable  Reason = "SourceUnreachable"
	ReasonSourceRefused      Reason = "SourceRefused"
	ReasonSourceUnsupported  Reason = "SourceUnsupported"
	ReasonSourceWritten      Reason = "SourceWritten"
	ReasonCopyKeepsFailing   Reason = "CopyKeepsFailing"
	ReasonTargetIsSource     Reason = "TargetIsSource"
	ReasonTargetNotEmpty     Reason = "TargetNotEmpty"
	ReasonSidesDiffer        Reason = "SidesDiffer"
	ReasonWaitingForServers  Reason = "WaitingForServers"
	ReasonWaitingForPod      Reason = "WaitingForPod"
	// ReasonInterrupted is that of every other error, such as a server that restarts.
	ReasonInterrupted Reason = "Interrupted"
)

// Waits reports a reason that every start goes through, and that is no fault.
func (r Reason) Waits() bool { return r == ReasonWaitingForServers || r == ReasonWaitingForPod }

// Passing reports a reason that goes away with no person's help.
func (r Reason) Passing() bool {
	return r.Waits() || r == ReasonStoreUnreachable || r == ReasonSourceUnreachable || r == ReasonInterrupted
}

// Errorf makes a Problem.
func (r Reason) Errorf(format string, args ...any) error {
	return &Problem{r, fmt.Sprintf(format, args...)}
}

// Is reports whether an error has this reason.
func (r Reason) Is(err error) bool { return err != nil && ProblemOf(err).Reason == r }

// ProblemOf gives an error's whole text the reason that it wraps. It is nil for nil.
func ProblemOf(err error) *Problem {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Problem](err); ok {
		return &Problem{known.Reason, err.Error()}
	}
	return &Problem{ReasonInterrupted, err.Error()}
}
