package validation

import (
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

// RuleLegacyFields names the rule against fields that have moved.
const RuleLegacyFields = "LegacyFields"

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
	warnings: []rule[conversion.Object]{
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

// serverRules hold for the fields that both kinds have.
var serverRules = ruleSet[v1alpha2.ServerSpec]{
	object: []rule[v1alpha2.ServerSpec]{
		{"GracePeriodTooShort", gracePeriodTooShort},
		{"InvalidTimeout", unparsableTimeouts},
		{"InvalidConfigType", configTypes},
		{"PersistenceOnDeployment", persistenceOnDeployment},
	},
	change: []changeRule[v1alpha2.ServerSpec]{
		{"WorkloadTypeChanged", workloadTypeChanged},
		{"PersistenceToggled", persistenceToggled},
		{"StorageClassChanged", storageClassChanged},
		{"VolumeShrunk", volumeShrunk},
	},
}

var clusterRules = ruleSet[v1alpha2.ValkeyCluster]{
	object: []rule[v1alpha2.ValkeyCluster]{
		{"ShardsMissing", shardsMissing},
		{"CertificateMissing", clusterCertificateMissing},
		{"InvalidRollout", maxParallelShards},
		{"ReservedUserName", reservedUserNames},
	},
	change: []changeRule[v1alpha2.ValkeyCluster]{
		{"TLSToggled", clusterTLSToggled},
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
