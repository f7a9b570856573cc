// Package load writes keys into an object's servers, each to the primary of its slot.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// Target is a connection to each primary. None is ever dialled again, so a failover fails the attempt.
type Target struct {
	Primaries []*Primary
	BySlot    [topology.SlotCount]*Primary
	// StreamDatabase is the one that the stream has selected after the snapshot that was loaded last.
	StreamDatabase int
}

// Primary is one shard's.
type Primary struct {
	*resp.Conn
	survey.Server
	replicas int
	evicted  string
	batch
}

// clientName tells the connections that load from all others.
const clientName = "load"

// Dial connects to the primaries that a survey found.
func Dial(ctx context.Context, finder *survey.Finder, found survey.Survey) (*Target, error) {
	owners, err := found.Primaries()
	if err != nil {
		return nil, err
	}
	t := &Target{}
	for _, owner := range owners {
		p := &Primary{Server: owner, replicas: len(found.Replicas(owner.Stream.ID))}
		if p.Conn, err = resp.Dial(ctx, finder.Endpoint(owner.IP)); err != nil {
			return nil, err
		}
		if p.evicted, err = p.evictions(); err != nil {
			return nil, err
		}
		t.Primaries = append(t.Primaries, p)
		for slot := range owner.Slots.Backward() {
			t.BySlot[slot] = p
		}
	}
	// One large value must not count as a client that takes too much memory.
	return t, cmp.Or(t.Everywhere("CLIENT", "SETNAME", clientName), t.Everywhere("CLIENT", "NO-EVICT", "on"))
}

// CloseOthers makes sure that no write of an earlier attempt, or of an earlier pod, lands from now on.
func (t *Target) CloseOthers() error { return t.Everywhere("CLIENT", "KILL", "NAME", clientName) }

// Save is for servers with volumes, where a crash would bring back a snapshot from the middle of the load.
func (t *Target) Save() {
	for _, p := range t.Primaries {
		if !p.AppendOnly {
			_, _ = p.Do("BGSAVE", "SCHEDULE") // a refusal means that one is being written
		}
	}
}

var errFull = backup.ReasonDataWouldNotFit.Errorf("the data does not fit in maxmemory")

// Everywhere sends a command to each primary.
func (t *Target) Everywhere(words ...string) error {
	for _, p := range t.Primaries {
		if _, err := p.Do(words...); err != nil {
			return err
		}
	}
	return nil
}

func (p *Primary) evictions() (string, error) {
	stats, err := p.DoAlone("INFO", "stats")
	return servers.ParseInfo(strings.Join(stats, ""))["evicted_keys"], err
}

// Settle waits for every reply, and fails if a server has made room for one key by evicting another.
func (t *Target) Settle() error {
	for _, p := range t.Primaries {
		if evicted, err := p.evictions(); err != nil || evicted != p.evicted {
			return cmp.Or(err, errFull)
		}
	}
	return nil
}

// Replicate waits until the data is on the replicas.
func (t *Target) Replicate() error {
	for _, p := range t.Primaries {
		if err := p.await(p.replicas, "WAIT", strconv.Itoa(p.replicas)); err != nil {
			return err
		}
	}
	return nil
}

// Secure waits until it is there and, with an append-only file, on disk.
func (t *Target) Secure() error {
	err := t.Replicate()
	for _, p := range t.Primaries {
		if err == nil && p.AppendOnly {
			err = p.await(1, "WAITAOF", "1", "0")
		}
	}
	return err
}

// await repeats a command that waits for copies, for as long as a full sync may take.
func (p *Primary) await(copies int, words ...string) error {
	for range 60 {
		reply, err := p.Do(append(words, "10000")...)
		if err != nil {
			return err
		}
		if count, _ := strconv.Atoi(reply[0]); count >= copies {
			return nil
		}
	}
	return fmt.Errorf("%s: the data did not reach every copy in ten minutes", words[0])
}

// Refusal gives a reason to an error reply. Those of a server that is changing its role or its slots pass.
func Refusal(what string, err error) error {
	reply, replied := errors.AsType[resp.Error](err)
	switch code := reply.Code(); {
	case replied && code == "OOM":
		return errFull
	case replied && (code == "ERR" || code == "BUSYKEY"):
		return backup.ReasonDataRefused.Errorf("a server refuses %s: %v; the servers' image and modules must support all that the source uses", what, reply)
	}
	return err
}
