package validation

import (
	"cmp"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/backups"
	"valkey.io/valkey-operator/webhooks/validation/config"
	"valkey.io/valkey-operator/webhooks/validation/legacy"
	"valkey.io/valkey-operator/webhooks/validation/limits"
	"valkey.io/valkey-operator/webhooks/validation/metadata"
	"valkey.io/valkey-operator/webhooks/validation/network"
	"valkey.io/valkey-operator/webhooks/validation/pod"
	"valkey.io/valkey-operator/webhooks/validation/shape"
	"valkey.io/valkey-operator/webhooks/validation/storage"
	"valkey.io/valkey-operator/webhooks/validation/unknown"
	"valkey.io/valkey-operator/webhooks/validation/users"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// The rules that callers treat in a way of their own.
const (
	RuleLegacyFields     = "LegacyFields"
	RuleLegacyFieldsLost = "LegacyFieldsLost"
	RuleUnreadableSpec   = "UnreadableSpec"
	RuleGracePeriod      = "GracePeriodTooShort"
	RuleUnknownField     = "UnknownField"
	RuleOpenDefaultUser  = "OpenDefaultUser"
)

const (
	ruleLimitExceeded   = "LimitExceeded"
	rulePodsRestart     = "PodsRestart"
	rulePodsResize      = "PodsResize"
	ruleVolumesReplaced = "VolumesReplaced"
	ruleClientsCutOff   = "ClientsCutOff"
	ruleOpenService     = "OpenService"
)

// Rule describes a rule.
type Rule struct {
	// Name is what Fault.Rule holds.
	Name string
	// Warning is true for a rule that never refuses a write.
	Warning bool
}

// Rules lists every rule of every kind, by name.
func Rules() []Rule {
	all := slices.Concat([]Rule{{Name: RuleUnreadableSpec}, {Name: RuleLegacyFieldsLost, Warning: true}},
		sentRules.list(), fieldRules.list(), ownershipRules.list(), labelRules.list(), limitRules.list(),
		namespaceRules.list(), requestRules.list(), exposureRules.list(), stopRules.list(), serverRules.list(), directiveRules.list(),
		setRules.list(), userRules.list(), valkeyRules.list(), nodeRules.list(), targetRules.list(), importRules.list(), workloadRules.list())
	slices.SortFunc(all, func(a, b Rule) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(all)
}

// The names below reach users as the reasons of conditions and events. Never rename one.

// sentRules see the object as it was sent, in the request's version. They also hold for a write that leaves the spec alone.
var sentRules = ruleSet[conversion.Object]{
	refuse(ruleLimitExceeded, limits.RequestsTooLong),
	refuse(RuleLegacyFields, legacy.MovedFields),
	refuse("ConflictingSpellings", legacy.ConflictingSpellings),
	refuse("InvalidDisruptionBudget", legacy.BudgetForm),
	refuseChange("MarkerExtended", legacy.MarkerExtended),
	remind("DeprecatedSpelling", legacy.DeprecatedSpellings),
}

// fieldRules see the spec as it was sent. The nodes of a set are exempt, since a later upstream may have written to them.
var fieldRules = ruleSet[conversion.Object]{
	refuse(RuleUnknownField, unknown.Fields),
}

// ownershipRules see the object as it was sent, with its managedFields.
var ownershipRules = ruleSet[conversion.Object]{
	refuse("HiddenLegacyField", legacy.HiddenFields),
}

// labelRules hold for every ValkeyNode, whoever writes it.
var labelRules = ruleSet[metadata.TopologyLabels]{
	refuse("TopologyLabelsIncomplete", metadata.MissingLabels),
	refuse("TopologyLabelMalformed", metadata.MalformedLabels),
	refuse("TopologyLabelsMixed", metadata.MixedLabels),
	refuseChange("TopologyLabelChanged", metadata.ChangedLabels),
}

// namespaceRules see what the caller has found out about other objects.
var namespaceRules = ruleSet[Write]{
	refuse("NameTaken", nameTaken),
}

// requestRules see a request only in the write that makes it.
var requestRules = ruleSet[metadata.FailoverRequest]{
	refuse("InvalidFailoverRequest", metadata.InvalidFailoverRequest),
}

// exposureRules also hold for a write that leaves the spec alone, since an annotation can open the default user.
var exposureRules = ruleSet[workload.Set]{
	refuse(ruleOpenService, network.OpenServices),
	refuseChange(ruleOpenService, network.OpenedWhileExposed),
}

// limitRules go first. The other rules on the spec could time out on what they refuse, and are then left out.
var limitRules = ruleSet[workload.Workload]{
	refuse(ruleLimitExceeded, limits.Exceeded),
}

// stopRules make sure that a stopping server has the time that it needs.
var stopRules = ruleSet[config.Setup]{
	refuse(RuleGracePeriod, config.GracePeriodTooShort),
	refuse("InvalidTimeout", config.UnparsableTimeouts),
}

// serverRules hold for the fields that every kind has.
var serverRules = ruleSet[v1alpha2.ServerSpec]{
	refuse("InvalidConfigType", config.InvalidTypes),
	refuse("PersistenceOnDeployment", storage.PersistenceOnDeployment),
	refuse("InvalidVolumeSize", storage.InvalidVolumeSize),
	refuseChange("WorkloadTypeChanged", storage.WorkloadTypeChanged),
}

// directiveRules judge spec.config and the server's args. Each entry draws at most one of them.
var directiveRules = ruleSet[config.Setup]{
	refuse("ForbiddenDirective", config.ForbiddenDirectives),
	refuse("OwnedDirective", config.OwnedDirectives),
	refuse("UnknownDirective", config.UnknownDirectives),
	refuse("InvalidDirectiveValue", config.InvalidDirectiveValues),
	refuse("ConflictingDirectives", config.ConflictingDirectives),
	refuse("UnusableDirective", config.UnusableDirectives),
	refuse("InvalidServerArgument", config.InvalidServerArguments),
	refuse("MaxMemoryAboveLimit", config.MaxMemoryAboveLimit),
	warn("UnverifiedDirective", config.UnverifiedDirectives),
	warn("IneffectiveDirective", config.IneffectiveDirectives),
}

// setRules hold for a ValkeyCluster and a Valkey.
var setRules = ruleSet[workload.Set]{
	refuse("ShardsMissing", shape.ShardsMissing),
	refuse("CertificateMissing", network.SetCertificateMissing),
	refuse("InvalidExtraName", network.InvalidExtraNames),
	refuse("InvalidExternal", network.InvalidExternal),
	refuse("InvalidNetworkPolicy", network.InvalidNetworkPolicy),
	refuse("InvalidRollout", shape.InvalidRollout),
	refuse("SpreadConflict", pod.SpreadConflicts),
	refuse("PinningConflict", pod.PinningConflicts),
	refuse("ReservedUserName", users.ReservedNames),
	refuse("InvalidStorage", backups.InvalidStorage),
	refuse("InvalidBackup", backups.InvalidBackup),
	refuse("InvalidRecovery", backups.InvalidRecovery),
	refuseChange("ExternalChanged", network.ExternalChanged),
	warn("NoRedundancy", shape.NoRedundancy),
	warn(RuleOpenDefaultUser, users.OpenDefault),
	warn("ClientsShutOut", network.ClientsShutOut),
	warn("BackupsOnlyOnRequest", backups.OnlyOnRequest),
	warn("IneffectiveSpread", pod.IneffectiveSpread),
	warn("PlaintextAllowed", network.PlaintextAllowed),
	warnChange(ruleClientsCutOff, network.ClientsCutOff),
	warnChange("RedundancyRemoved", shape.RedundancyRemoved),
}

// userRules judge spec.users. A node has none: its users come from a Secret.
var userRules = ruleSet[workload.Set]{
	refuse("InvalidUserName", users.InvalidNames),
	refuse("InvalidUserPattern", users.InvalidPatterns),
	refuse("InvalidUserCommand", users.InvalidCommands),
	refuse("InvalidPermissions", users.InvalidPermissions),
	refuse("ConflictingPasswordFlags", users.ConflictingPasswordFlags),
	refuse("InvalidPasswordSecret", users.InvalidPasswordSecrets),
	refuse("InvalidConnectionSecret", users.InvalidConnectionSecrets),
	warn("WritesNotGiven", users.WritesNotGiven),
	warn("AllowedAndDenied", users.AllowedAndDenied),
	warn("UserWithoutRights", users.WithoutRights),
	warn("PrefixInPattern", users.PrefixedPatterns),
	warn("UnverifiedUserRule", users.UnverifiedRules),
	warn("PasswordInSpec", users.PasswordsInSpec),
	warn("UnusedPasswordSecret", users.UnusedPasswordSecrets),
}

// valkeyRules hold for a Valkey alone.
var valkeyRules = ruleSet[v1alpha2.Valkey]{
	refuse("ClusterOnlySetting", network.ClusterOnlySettings),
	refuse("InvalidServiceAnnotation", network.InvalidServiceAnnotations),
}

var nodeRules = ruleSet[v1alpha2.ValkeyNode]{
	refuse("CertificateMissing", network.NodeCertificateMissing),
	refuse("InvalidExternal", network.InvalidExternalAddress),
	refuseChange("TLSToggled", network.NodeTLSToggled),
	refuseChange("PersistenceToggled", storage.PersistenceToggled),
}

// targetRules hold for a ValkeyBackup and a ValkeyImport, and importRules for the latter, beside fieldRules and no others.
var targetRules = ruleSet[conversion.Object]{
	refuse("InvalidTarget", backups.InvalidTarget),
	refuseChange("TargetChanged", backups.TargetChanged),
}

var importRules = ruleSet[conversion.Object]{
	refuse("InvalidImport", backups.InvalidImport),
	refuseChange("CutOverUndone", backups.CutOverUndone),
}

// workloadRules hold for every kind, and see the rendered pod and the stored status.
var workloadRules = ruleSet[workload.Workload]{
	// The API server would refuse an object that the operator renders.
	refuse("NameTooLong", metadata.NameTooLong),
	refuse("InvalidName", metadata.NameUnfit),
	refuse("InvalidPodMetadata", pod.InvalidMetadata),
	refuse("InvalidPlacement", pod.InvalidPlacement),
	refuse("InvalidContainer", pod.InvalidContainers),
	refuse("InvalidPodSecurityContext", pod.InvalidSecurity),
	refuse("InvalidReference", pod.RefusedReferences),
	// It would take them, and they would not run as written.
	refuse("OwnedPodMetadata", pod.OwnedMetadata),
	refuse("UnmatchablePlacement", pod.UnmatchablePlacement),
	refuse("ImpossibleReference", pod.ImpossibleReferences),
	refuse("InvalidHostname", metadata.InvalidHostnames),
	refuse("InvalidClientAuth", network.InvalidClientAuth),
	refuse("InvalidImage", pod.MalformedImages),
	refuse("ImageTooOld", pod.ImageTooOld),
	refuse("ContainerCannotStart", pod.UnstartableContainers),
	refuse("ProcessCannotStart", pod.UnstartableProcesses),
	refuse("ServerOverridden", pod.ServerOverridden),
	refuseChange("StorageClassChanged", storage.ClassChanged),
	refuseChange("VolumeShrunk", storage.VolumeShrunk),
	refuseChange("TLSToggled", network.SetTLSToggled),
	refuseChange("VolumeBelowData", storage.VolumeBelowData),
	refuseChange("MemoryBelowData", config.MemoryBelowData),
	refuseChange("BootstrapChanged", backups.BootstrapChanged),
	refuseChange("PinningChanged", pod.PinningChanged),
	warn("SpreadWithoutSelector", pod.SpreadWithoutSelector),
	warn("ExporterOff", pod.ExporterOff),
	warnChange("ImageDowngraded", pod.ImageDowngraded),
	warnChange("DatabasesRemoved", config.DatabasesRemoved),
	warnChange(rulePodsRestart, pod.Restarts),
	warnChange(rulePodsResize, pod.Resizes),
	warnChange(ruleVolumesReplaced, storage.VolumesReplaced),
}
