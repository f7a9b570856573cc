package topology

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
)

// Never is the silence of a replica that has not been connected since it was last pointed anywhere.
const Never = time.Duration(1<<63 - 1)

// NearEnough is a lag, in bytes, that a replica makes up in well under a second.
const NearEnough = 8 << 20

// Replication is what a server of a Valkey has in place of a cluster's view.
type Replication struct {
	Data   agent.DataStatus
	Config agent.PrimaryConfig
	// ID is the replication ID. Servers that share one have the same history, up to the lower of their offsets.
	ID string
	// PrimaryIP is the address that a replica follows; empty if it follows nobody.
	PrimaryIP string
	// PrimarySilence is how long a replica has heard nothing from its primary.
	PrimarySilence time.Duration
}
