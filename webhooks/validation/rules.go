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
	rulePodsRestart      = "PodsRestart"
)

// Rule describes a rule.
type Rule struct {
	// Name is what Fault.Rule holds.
	Name string
	// Warning is true for a rule that never refuses a write.
	Warning bool
}

// Rules lists every rule of both kinds, by name.
func Rules() []Rule {
	all := slices.Concat([]Rule{{Name: ruleUnreadableSpec}, {Name: ruleLegacyFieldsLost, Warning: true}},
		spellingRules.list(), ownershipRules.list(), labelRules.list(), limitRules.list(),
		serverRules.list(), clusterRules.list(), nodeRules.list(), workloadRules.list())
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
	},
	change: []changeRule[topologyLabels]{
		{"TopologyLabelChanged", changedLabels},
	},
}

// limitRules go first, and what they refuse meets no other rule on the spec.
var limitRules = ruleSet[workload]{
	object: []rule[workload]{
		{"LimitExceeded", limitsExceeded},
	},
}

// serverRules hold for the fields that both kinds have.
var serverRules = ruleSet[v1alpha2.ServerSpec]{
	object: []rule[v1alpha2.ServerSpec]{
		{RuleGracePeriod, gracePeriodTooShort},
		{"InvalidTimeout", unparsableTimeouts},
		{"InvalidConfigType", configTypes},
		{"PersistenceOnDeployment", persistenceOnDeployment},
		{"InvalidVolumeSize", invalidVolumeSize},
	},
	change: []changeRule[v1alpha2.ServerSpec]{
		{"WorkloadTypeChanged", workloadTypeChanged},
		{"PersistenceToggled", persistenceToggled},
	},
}

var clusterRules = ruleSet[v1alpha2.ValkeyCluster]{
	object: slices.Concat([]rule[v1alpha2.ValkeyCluster]{
		{"ShardsMissing", shardsMissing},
		{"CertificateMissing", clusterCertificateMissing},
		{"InvalidRollout", maxParallelShards},
		{"SpreadConflict", collected(spreadConflicts)},
		{"PinningConflict", collected(pinningConflicts)},
		{"ReservedUserName", reservedUserNames},
	}, directivesOfCluster(directiveRules), userRules),
	change: []changeRule[v1alpha2.ValkeyCluster]{
		{"TLSToggled", clusterTLSToggled},
	},
	warnings: slices.Concat([]rule[v1alpha2.ValkeyCluster]{
		{"NoRedundancy", noRedundancy},
		{"OpenDefaultUser", openDefaultUser},
	}, directivesOfCluster(directiveWarnings), userWarnings),
	changeWarnings: []changeRule[v1alpha2.ValkeyCluster]{
		{"RedundancyRemoved", redundancyRemoved},
		{"OpenDefaultUser", defaultUserOpened},
	},
}

var nodeRules = ruleSet[v1alpha2.ValkeyNode]{
	object: slices.Concat([]rule[v1alpha2.ValkeyNode]{
		{"CertificateMissing", nodeCertificateMissing},
	}, directivesOfNode(directiveRules)),
	change: []changeRule[v1alpha2.ValkeyNode]{
		{"TLSToggled", nodeTLSToggled},
	},
	warnings: directivesOfNode(directiveWarnings),
}

// workloadRules hold for both kinds, and see the rendered pod and the stored status.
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
		{"ServerOverridden", collected(serverOverridden)},
		{"MaxMemoryAboveLimit", maxMemoryAboveLimit},
	},
	change: []changeRule[workload]{
		{"StorageClassChanged", storageClassChanged},
		{"VolumeShrunk", volumeShrunk},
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
