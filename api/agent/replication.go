package agent

import (
	"fmt"
	"strings"
	"time"
)

// The timers of a Valkey's failover. A pod keeps its agent across upgrades, so PromoteAfter can never shrink.
const (
	// FenceAfter is how long a primary goes on while it hears from neither the operator nor any replica.
	FenceAfter = 5 * time.Second
	// PromoteAfter is longer by the error of the agent and the operator. Each may be a second out because servers count in whole seconds,
	// and another because its probes are a second apart.
	PromoteAfter = FenceAfter + 4*time.Second
	// StaleLink is the silence after which a replica no longer counts as in sync. Primaries ping every second.
	StaleLink = 3 * time.Second
)

// ProxyLag is how long after a Service has moved some machine's proxy may still use the old address.
const ProxyLag = 5 * time.Second

// RelayHold is the address with which the operator has new connections wait, since there is no successor to pass them to yet.
const RelayHold = "0.0.0.0"

// A server that follows port 0 follows nobody. It refuses writes, and refuses to be copied.
const (
	NobodyHost = "127.0.0.1"
	NobodyPort = "0"
)

// PrimaryConfig is what the operator tells a primary's agent. A new process has none.
type PrimaryConfig struct {
	// Term numbers the promotion.
	Term int64
	// Fence has the agent stop writes after FenceAfter, since a replica could take the primary's place.
	Fence bool
	// Alone lets the server restart as the primary, since there is no other copy.
	Alone bool
}

// DataStatus is what an agent says about its server's data.
type DataStatus struct {
	// Term is the promotion that the data comes from; 0 if there is no data.
	Term int64
	// Offset is where the data ends, if the server cannot tell: an append-only file has none.
	Offset int64
	// Live means that the server has led or synced since it started.
	Live bool
	// Final means that the server was the primary of Term, and still has every write that it acknowledged.
	Final bool
	// Alone means that the server would restart as the primary.
	Alone bool
	// Emptied means that it did so, with nothing to load.
	Emptied  bool
	Stopping bool
	// PowerCut means that the machine went down under the server, so its append-only file may lack what was not synced.
	PowerCut bool
	// Relays means that the agent heeds DirectiveRelayIPv4 and DirectiveRelayIPv6, which an earlier one does not.
	Relays bool
}

// Electable reports a server that is fit to lead.
func (s DataStatus) Electable() bool { return s.Live && !s.Stopping }

// Both travel in directives that take only a host name's characters: numbers, then a letter for each flag.

type flag struct {
	letter string
	value  *bool
}

func (c *PrimaryConfig) flags() []flag { return []flag{{"f", &c.Fence}, {"a", &c.Alone}} }

func (s *DataStatus) flags() []flag {
	return []flag{{"l", &s.Live}, {"f", &s.Final}, {"a", &s.Alone}, {"e", &s.Emptied}, {"s", &s.Stopping}, {"p", &s.PowerCut}, {"r", &s.Relays}}
}

func (c PrimaryConfig) String() string { return fmt.Sprintf("%d.-%s", c.Term, spell(c.flags())) }

func (s DataStatus) String() string {
	return fmt.Sprintf("%d.%d.-%s", s.Term, s.Offset, spell(s.flags()))
}

// ParsePrimaryConfig is the inverse of String. Any other text is the zero value.
func ParsePrimaryConfig(text string) (config PrimaryConfig) {
	var letters string
	if _, err := fmt.Sscanf(text, "%d.%s", &config.Term, &letters); err != nil || letters[0] != '-' {
		return PrimaryConfig{}
	}
	read(letters, config.flags())
	return config
}

// ParseDataStatus is the inverse of String. It passes over the flags of a later agent.
func ParseDataStatus(text string) (status DataStatus, ok bool) {
	var letters string
	if _, err := fmt.Sscanf(text, "%d.%d.%s", &status.Term, &status.Offset, &letters); err != nil {
		return DataStatus{}, false
	}
	read(letters, status.flags())
	return status, true
}

func spell(flags []flag) (letters string) {
	for _, f := range flags {
		if *f.value {
			letters += f.letter
		}
	}
	return letters
}

func read(letters string, flags []flag) {
	for _, f := range flags {
		*f.value = strings.Contains(letters, f.letter)
	}
}
