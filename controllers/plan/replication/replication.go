// Package replication plans a Valkey: terms, elections, fencing and where clients go, around the lifecycle of package plan.
package replication

// Next plans one pass. Repair comes before change.
func Next(desired Desired, observed Observed, memory Memory) Plan {
	c := survey(desired, observed, memory)
	c.giveUpRequest()
	c.CreateMembers()
	c.deposeRivals()
	c.electPrimary()
	c.configurePrimary()
	c.relayClients()
	c.attachToPrimary()
	c.leaveStoppingPrimary()
	c.leaveFailingPrimary()
	c.answerRequest()
	c.RemoveLeavingMembers()
	c.AnswerEvictions()
	c.GiveUpLostVolumes()
	c.Roll()
	c.ResizeInPlace()
	c.directClients()
	c.CheckHealth()
	c.memory.TemporaryReplica = c.shard.TemporaryReplica
	return Plan{Plan: c.Finish(c.formed, c.primary != nil), Memory: c.memory, ReadyReplicas: c.readyReplicas, Readers: c.readers}
}
