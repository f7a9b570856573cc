package validation

import (
	"cmp"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

// RuleLegacyFields names the rule against fields that have moved.
const RuleLegacyFields = "LegacyFields"

// RuleGracePeriod names the rule against a grace period that is too short.
const RuleGracePeriod = "GracePeriodTooShort"

const (
	ruleUnreadableSpec   = "UnreadableSpec"
	ruleLegacyFieldsLost = "LegacyFieldsLost"
	ruleLimitExceeded    = "LimitExceeded"
	rulePodsRestart      = "PodsRestart"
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
	all := slices.Concat([]Rule{{Name: ruleUnreadableSpec}, {Name: ruleLegacyFieldsLost, Warning: true}},
		spellingRules.list(), ownershipRules.list(), labelRules.list(), limitRules.list(), annotationRules.list(),
		neighbourRules.list(), requestRules.list(), stopRules.list(), serverRules.list(), directiveRules.list(),
		setRules.list(), userRules.list(), instanceRules.list(), nodeRules.list(), workloadRules.list())
	slices.SortFunc(all, func(a, b Rule) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(all)
}

// The names below reach users as the reasons of conditions and events. Never rename one.

// spellingRules see the object as it was sent, in the request's version.
var spellingRules = ruleSet[conversion.Object]{
	object: []rule[conversion.Object]{
		{RuleLegacyFields, legacyFields},
		{"ConflictingSpellings", conflictingSpellings},
		{"InvalidDisruptionBudget", budgetForm},
	},
	change: []changeRule[conversion.Object]{
		{"MarkerExtended", markerExtended},
	},
	reminders: []rule[conversion.Object]{
		{"DeprecatedSpelling", deprecatedSpellings},
	},
}

// ownershipRules see the object as it was sent, with its managedFields.
var ownershipRules = ruleSet[conversion.Object]{
	object: []rule[conversion.Object]{
		{"HiddenLegacyField", hiddenLegacyFields},
	},
}

// labelRules hold for every ValkeyNode, whoever writes it.
var labelRules = ruleSet[topologyLabels]{
	object: []rule[topologyLabels]{
		{"TopologyLabelsIncomplete", missingLabels},
		{"TopologyLabelMalformed", malformedLabels},
		{"TopologyLabelsMixed", mixedLabels},
	},
	change: []changeRule[topologyLabels]{
		{"TopologyLabelChanged", changedLabels},
	},
}

// neighbourRules see what the caller has found out about other objects.
var neighbourRules = ruleSet[Write]{
	object: []rule[Write]{
		{"NameTaken", nameTaken},
	},
}

// requestRules see a request only in the write that makes it.
var requestRules = ruleSet[failoverRequest]{
	object: []rule[failoverRequest]{
		{"InvalidFailoverRequest", invalidFailoverRequest},
	},
}

// limitRules go first, and what they refuse meets no other rule on the spec.
var limitRules = ruleSet[workload]{
	object: []rule[workload]{
		{ruleLimitExceeded, limitsExceeded},
	},
}

// annotationRules also hold for a write that leaves the spec alone.
var annotationRules = ruleSet[conversion.Object]{
	object: []rule[conversion.Object]{
		{ruleLimitExceeded, requestsTooLong},
	},
}

// stopRules make sure that a stopping server has the time that it needs.
var stopRules = ruleSet[serverSetup]{
	object: []rule[serverSetup]{
		{RuleGracePeriod, gracePeriodTooShort},
		{"InvalidTimeout", unparsableTimeouts},
	},
}

// serverRules hold for the fields that every kind has.
var serverRules = ruleSet[v1alpha2.ServerSpec]{
	object: []rule[v1alpha2.ServerSpec]{
		{"InvalidConfigType", configTypes},
		{"PersistenceOnDeployment", persistenceOnDeployment},
		{"InvalidVolumeSize", invalidVolumeSize},
	},
	change: []changeRule[v1alpha2.ServerSpec]{
		{"WorkloadTypeChanged", workloadTypeChanged},
		{"PersistenceToggled", persistenceToggled},
	},
}

// directiveRules judge spec.config and the server's args. Each entry draws at most one of them.
var directiveRules = ruleSet[serverSetup]{
	object: []rule[serverSetup]{
		{"ForbiddenDirective", forbiddenDirectives},
		{"OwnedDirective", ownedDirectives},
		{"UnknownDirective", unknownDirectives},
		{"InvalidDirectiveValue", invalidDirectiveValues},
		{"ConflictingDirectives", conflictingDirectives},
		{"UnusableDirective", unusableDirectives},
		{"InvalidServerArgument", invalidServerArguments},
		{"MaxMemoryAboveLimit", maxMemoryAboveLimit},
	},
	warnings: []rule[serverSetup]{
		{"UnverifiedDirective", unverifiedDirectives},
		{"IneffectiveDirective", ineffectiveDirectives},
	},
}

// setRules hold for a ValkeyCluster and a Valkey.
var setRules = ruleSet[nodeSet]{
	object: []rule[nodeSet]{
		{"ShardsMissing", shardsMissing},
		{"CertificateMissing", setCertificateMissing},
		{"InvalidRollout", maxParallelShards},
		{"SpreadConflict", collected(spreadConflicts)},
		{"PinningConflict", collected(pinningConflicts)},
		{"ReservedUserName", reservedUserNames},
	},
	change: []changeRule[nodeSet]{
		{"TLSToggled", setTLSToggled},
	},
	warnings: []rule[nodeSet]{
		{"NoRedundancy", noRedundancy},
		{RuleOpenDefaultUser, openDefaultUser},
		{"IneffectiveSpread", collected(ineffectiveSpread)},
	},
	changeWarnings: []changeRule[nodeSet]{
		{"RedundancyRemoved", redundancyRemoved},
	},
}

// userRules judge spec.users. A node has none: its users come from a Secret.
var userRules = ruleSet[nodeSet]{
	object: []rule[nodeSet]{
		{"InvalidUserName", invalidUserNames},
		{"InvalidUserPattern", invalidUserPatterns},
		{"InvalidUserCommand", invalidUserCommands},
		{"InvalidPermissions", invalidPermissions},
		{"ConflictingPasswordFlags", conflictingPasswordFlags},
		{"InvalidPasswordSecret", invalidPasswordSecrets},
	},
	warnings: []rule[nodeSet]{
		{"UnverifiedUserRule", unverifiedUserRules},
		{"PasswordInSpec", passwordsInSpec},
		{"UnusedPasswordSecret", unusedPasswordSecrets},
	},
}

// instanceRules hold for a Valkey alone.
var instanceRules = ruleSet[v1alpha2.Valkey]{
	object: []rule[v1alpha2.Valkey]{
		{"ClusterOnlySetting", clusterOnlySettings},
		{"InvalidServiceAnnotation", collected(invalidServiceAnnotations)},
	},
	warnings: []rule[v1alpha2.Valkey]{
		{"OpenService", openServices},
	},
}

var nodeRules = ruleSet[v1alpha2.ValkeyNode]{
	object: []rule[v1alpha2.ValkeyNode]{
		{"CertificateMissing", nodeCertificateMissing},
	},
	change: []changeRule[v1alpha2.ValkeyNode]{
		{"TLSToggled", nodeTLSToggled},
	},
}

// workloadRules hold for every kind, and see the rendered pod and the stored status.
var workloadRules = ruleSet[workload]{
	object: []rule[workload]{
		// The API server would refuse an object that the operator renders.
		{"NameTooLong", nameTooLong},
		{"InvalidName", nameUnfit},
		{"InvalidPodMetadata", collected(invalidPodMetadata)},
		{"InvalidPlacement", collected(invalidPlacement)},
		{"InvalidContainer", collected(invalidContainers)},
		{"InvalidPodSecurityContext", collected(invalidPodSecurity)},
		{"InvalidReference", collected(refusedReferences)},
		// It would take them, and they would not run as written.
		{"OwnedPodMetadata", collected(ownedPodMetadata)},
		{"UnmatchablePlacement", collected(unmatchablePlacement)},
		{"ImpossibleReference", collected(impossibleReferences)},
		{"InvalidHostname", collected(invalidHostnames)},
		{"InvalidImage", collected(malformedImages)},
		{"ImageTooOld", imageTooOld},
		{"ContainerCannotStart", collected(unstartableContainers)},
		{"ProcessCannotStart", collected(unstartableProcesses)},
		{"ServerOverridden", collected(serverOverridden)},
	},
	change: []changeRule[workload]{
		{"StorageClassChanged", storageClassChanged},
		{"VolumeShrunk", volumeShrunk},
		{"MemoryBelowData", memoryBelowData},
		{"PinningChanged", pinningChanged},
	},
	warnings: []rule[workload]{
		{"SpreadWithoutSelector", collected(spreadWithoutSelector)},
		{"ExporterOff", collected(exporterOff)},
	},
	changeWarnings: []changeRule[workload]{
		{"ImageDowngraded", imageDowngraded},
		{"DatabasesRemoved", databasesRemoved},
		{rulePodsRestart, podsRestart},
	},
}
