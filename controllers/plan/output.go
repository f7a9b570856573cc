package plan

import (
	"reflect"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// Plan is the part of a pass's outcome that both kinds have. Nobody edits it afterwards.
type Plan struct {
	// Actions may fail or never run. One member's are taken in order, up to the first failure; those of different members are independent.
	Actions []Action
	// Findings say why the set is not settled. A healthy set has none.
	Findings []Finding
	// Losses are the shards found in this pass to have lost data.
	Losses []Loss
	// Evictions answer the members that are Evicting.
	Evictions []Eviction
	// Answer is the outcome of Desired.Request; nil while there is none yet.
	Answer *Answer
	// Formed is true once the set has served, and Served while answering primaries hold all its data.
	Formed, Served bool
	// MayRecover means that a set which is Recovering waits for nothing else, so its primaries hold whatever it has.
	MayRecover bool
	// Urgent means that a timer is running, and that no event will mark its end.
	Urgent bool
}

// Disruptive reports a plan that could do harm if it rested on a stale read of Kubernetes.
func (p *Plan) Disruptive() bool {
	return slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Step.Disruptive() }) ||
		slices.ContainsFunc(p.Evictions, func(e Eviction) bool { return e.Refusal == "" })
}

// Answer ends a Request.
type Answer struct {
	// Refusal is empty if the member is now the primary.
	Refusal string
}

// Eviction says whether a member's pod may go now.
type Eviction struct {
	Member string
	// Refusal is what it waits for; empty if it may.
	Refusal string
}

// Action is a step for one ValkeyNode.
type Action struct {
	Member string
	Step   Step
}

// Verb names the step's type.
func (a Action) Verb() string { return reflect.TypeOf(a.Step).Name() }

// Step is one of the types below, or one of a kind's own. Each embeds Safe or Disruption.
type Step interface{ Disruptive() bool }

// Safe marks a step that does no harm if it rests on a stale read of Kubernetes.
type Safe struct{}

// Disruption marks a step that may.
type Disruption struct{}

// Disruptive implements Step.
func (Safe) Disruptive() bool { return false }

// Disruptive implements Step.
func (Disruption) Disruptive() bool { return true }

// The steps of the lifecycle.
type (
	// Create makes a member.
	Create struct {
		Safe
		Position  topology.Position
		Temporary bool
		// DiscardData means that nothing on its volume, if it has an old one, is needed.
		DiscardData bool
	}
	// Restart allows a member's pod to be replaced by one of the present revision.
	Restart struct{ Disruption }
	// Resize lowers maxmemory where the limit is to fall, and then has Kubernetes resize the member's pod in place.
	Resize struct{ Disruption }
	// FinishResize records that a resized pod has the present revision, which lets its maxmemory rise.
	FinishResize struct{ Disruption }
	// Replace removes a member that awaits another volume. A later pass creates it again.
	Replace struct{ Disruption }
	// DeleteClaim gives up a member's lost volume, so that its pod can start on another machine.
	DeleteClaim struct{ Disruption }
	// Remount deletes a member's pod, so that its volume grows.
	Remount struct{ Disruption }
	// Delete removes a member.
	Delete struct{ Disruption }
	// DeleteStray removes one of Observed.OwnStrays.
	DeleteStray struct{ Disruption }
	// Save has a member's server write a snapshot.
	Save struct{ Safe }
)

// Finding is one reason why the set is not settled.
type Finding struct {
	Reason  string
	Message string
	// Fault tells something wrong from a change that is under way.
	Fault bool
}

// Loss is a shard that lost data. A Valkey's has no slots.
type Loss struct {
	Shard int
	Slots topology.Slots
}

// Reasons of a change that is under way.
const (
	ReasonCreatingNodes  = "CreatingNodes"
	ReasonWaitingForPods = "WaitingForPods"
	ReasonJoining        = "Joining"
	ReasonSyncing        = "Syncing"
	ReasonConverging     = "Converging"
	ReasonRolling        = "Rolling"
	ReasonResizing       = "Resizing"
	ReasonSwitchingOver  = "SwitchingOver"
	ReasonEvicting       = "Evicting"
	ReasonRecovering     = "Recovering"
	ReasonRemovingNodes  = "RemovingNodes"
)

// Reasons of a fault. A pod's Problem brings its own.
const (
	ReasonServerUnknown      = "ServerUnknown"
	ReasonPrimaryDown        = "PrimaryDown"
	ReasonPrimaryUnreachable = "PrimaryUnreachable"
	ReasonDiskError          = "DiskError"
	ReasonDataNotStored      = "DataNotStored"
	ReasonDataWouldNotFit    = "DataWouldNotFit"
	ReasonNoMemoryToFork     = "NoMemoryToFork"
	ReasonRollStopped        = "RollStopped"
	ReasonTooManyClients     = "TooManyClients"
)
