package topology

import (
	"fmt"
	"strings"
	"time"
)

// The timers of a failover by the operator. A pod keeps its agent across upgrades, so PromoteAfter can never shrink.
const (
	// FenceAfter is how long a primary goes on with word from neither the operator nor any replica.
	FenceAfter = 5 * time.Second
	// PromoteAfter leaves room beyond that: each side counts in whole seconds, between pulses a second apart.
	PromoteAfter = FenceAfter + 4*time.Second
	// StaleLink is the silence after which a replica no longer counts as in sync. Primaries ping every second.
	StaleLink = 3 * time.Second
	// Never is the silence of a replica that has not been connected since it was last pointed anywhere.
	Never = time.Duration(1<<63 - 1)
)

// NearEnough is a lag, in bytes, that a replica makes up in well under a second.
const NearEnough = 8 << 20

// Replication is what a server of a Valkey has in place of a cluster's view.
type Replication struct {
	Word    Word
	Charter Charter
	// ID is the replication ID. Servers that share one have the same history, up to the lower of their offsets.
	ID string
	// PrimaryIP is the address that a replica follows; empty if it follows nobody.
	PrimaryIP string
	// PrimarySilence is how long a replica has had no word from its primary.
	PrimarySilence time.Duration
}

// Charter is what the operator tells a primary's agent. A new process has none.
type Charter struct {
	// Term numbers the promotion.
	Term int64
	// Fence has the agent stop writes after FenceAfter, since a replica could take the primary's place.
	Fence bool
	// Alone lets the server restart as the primary, since there is no other copy.
	Alone bool
}

// Word is what an agent says about its server's data.
type Word struct {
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
}

// Both travel in directives that take only a host name's characters: numbers, then a letter for each flag.

type flag struct {
	letter string
	value  *bool
}

func (c *Charter) flags() []flag { return []flag{{"f", &c.Fence}, {"a", &c.Alone}} }

func (w *Word) flags() []flag {
	return []flag{{"l", &w.Live}, {"f", &w.Final}, {"a", &w.Alone}, {"e", &w.Emptied}, {"s", &w.Stopping}, {"p", &w.PowerCut}}
}

func (c Charter) String() string { return fmt.Sprintf("%d.-%s", c.Term, spell(c.flags())) }

func (w Word) String() string { return fmt.Sprintf("%d.%d.-%s", w.Term, w.Offset, spell(w.flags())) }

// ParseCharter is the inverse of String. Any other text is no charter.
func ParseCharter(text string) (charter Charter) {
	var letters string
	if _, err := fmt.Sscanf(text, "%d.%s", &charter.Term, &letters); err != nil || letters[0] != '-' {
		return Charter{}
	}
	read(letters, charter.flags())
	return charter
}

// ParseWord is the inverse of String. It passes over the flags of a later agent.
func ParseWord(text string) (word Word, ok bool) {
	var letters string
	if _, err := fmt.Sscanf(text, "%d.%d.%s", &word.Term, &word.Offset, &letters); err != nil {
		return Word{}, false
	}
	read(letters, word.flags())
	return word, true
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
