package decide

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// LongFreeze is so near to PromoteAfter that hearing from one replica proves nothing: another may lead by now.
	LongFreeze = agent.FenceAfter + 2*time.Second
	// SwitchOverWait is how long a stopping primary goes on serving, for the operator to move its role.
	SwitchOverWait = 5 * time.Second
)

// Fence stops a Valkey's primary from taking writes once the operator and every replica have been silent for agent.FenceAfter.
// The operator promotes another server some time after that, and cannot reach this one to tell it.
type Fence struct {
	// contact is with the operator or any replica, as of checked. Both are zero unless the fence is armed.
	contact topology.Contact
	checked time.Time
}

// Armed reports whether the server must fence itself when it is cut off. It comes before the other methods.
func (f *Fence) Armed(now time.Time, server *topology.ReplicatedServer) bool {
	if !server.Primary || !server.Config.Fence {
		*f = Fence{}
		return false
	}
	if f.checked.IsZero() {
		f.contact.Touch(now)
		f.checked = now
	}
	return true
}

// Thawed reports a server that has not been checked for so long that the operator may have moved on.
func (f *Fence) Thawed(now time.Time) bool { return now.Sub(f.checked) > agent.FenceAfter }

// Expired reports a server that has not been checked for so long that writes must stop whatever it hears.
func (f *Fence) Expired(now time.Time) bool { return now.Sub(f.checked) > LongFreeze }

// Due reports whether writes must stop now. operator returns how long the operator has been silent.
func (f *Fence) Due(now time.Time, followers []topology.Follower, operator func() time.Duration) bool { //sim:fence
	if f.Expired(now) {
		return true
	}
	silence := replicaSilence(followers)
	// What a thawed server reads from the operator was sent before the freeze, and proves nothing.
	if silence > time.Second && !f.Thawed(now) {
		silence = min(silence, operator())
	}
	if silence != topology.Never {
		f.contact.Heard(now, silence)
	}
	if f.contact.Lost(now) >= agent.FenceAfter {
		return true
	}
	f.checked = now
	return false
}

// AwaitsSwitchOver reports a stopping primary whose role the operator can still move, or whose held clients have yet to learn where it went.
func AwaitsSwitchOver(server *topology.ReplicatedServer, followers []topology.Follower) bool { //sim:await-switchover
	return server.RelayTo == agent.RelayHold || (server.Primary && replicaSilence(followers) <= agent.StaleLink)
}

// replicaSilence counts only members, since nothing else can take the primary's place or tell the operator that it lives.
func replicaSilence(followers []topology.Follower) time.Duration {
	silence := topology.Never
	for _, follower := range followers {
		if follower.Member { //sim:outside-follower
			silence = min(silence, follower.Silence)
		}
	}
	return silence
}
