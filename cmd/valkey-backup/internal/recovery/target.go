package recovery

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
	"valkey.io/valkey-operator/controllers/topology"
)

// marker is a function library that every shard has from before the first recovered key until after the last. It tells part of
// a recovery from live data, whatever becomes of the object's status: it is stored and replicated with the keys, and FLUSHALL leaves it.
const marker = "valkey_operator_recovery"

// markerCode names the object, which has admitted no client since it wrote the marker. Of another object nobody knows that.
func markerCode(owner backup.Owner) string {
	return fmt.Sprintf("#!lua name=%s\nserver.register_function('%[1]s', function() return '%s' end)", marker, owner.UID)
}

// target is a connection to each primary. None is ever dialled again, so a failover fails the attempt.
type target struct {
	primaries []*primary
	bySlot    [topology.SlotCount]*primary
	// marker is the code of this object's.
	marker string
}

type primary struct {
	*resp.Conn
	survey.Server
	replicas int
	evicted  string
	batch
}

func dialTarget(ctx context.Context, finder *survey.Finder) (*target, error) {
	found := finder.Survey(ctx, surveyLimit)
	owners, err := found.Primaries()
	if err != nil {
		return nil, err
	}
	t := &target{marker: markerCode(finder.Settings.Owner)}
	for _, owner := range owners {
		p := &primary{Server: owner, replicas: len(found.Replicas(owner.Stream.ID))}
		if p.Conn, err = resp.Dial(ctx, finder.Endpoint(owner.IP)); err != nil {
			return nil, err
		}
		t.primaries = append(t.primaries, p)
		for slot := range owner.Slots.Backward() {
			t.bySlot[slot] = p
		}
	}
	// No write of an earlier attempt, or of an earlier pod, may land from now on. And one large value must not count as a client that takes too much memory.
	const name = "recovery"
	return t, errors.Join(t.everywhere("CLIENT", "KILL", "NAME", name), t.everywhere("CLIENT", "SETNAME", name), t.everywhere("CLIENT", "NO-EVICT", "on"))
}

func (t *target) everywhere(words ...string) error {
	for _, p := range t.primaries {
		if _, err := p.Do(words...); err != nil {
			return err
		}
	}
	return nil
}

// holdsLiveData fails where it cannot tell.
func (t *target) holdsLiveData() (bool, error) {
	var data, ours, foreign bool
	for _, p := range t.primaries {
		libraries, err := p.Do("FUNCTION", "LIST", "WITHCODE")
		if err != nil {
			return false, err
		}
		data = data || p.Keys > 0
		for i := 1; i < len(libraries); i++ {
			if code := libraries[i]; libraries[i-1] == "library_code" {
				marked := strings.HasPrefix(code, "#!lua name="+marker+"\n")
				data, ours, foreign = data || !marked, ours || code == t.marker, foreign || (marked && code != t.marker)
			}
		}
	}
	if data && foreign {
		return false, backup.ReasonUnfinishedRecovery.Errorf("the volumes hold a recovery that an earlier object of this name did not finish, and whatever was written since; " +
			"to recover again, delete this object and its claims, and apply it again")
	}
	return data && !ours, nil
}

// begin empties the shards of an earlier attempt. Each has the marker for as long as it has a key.
func (t *target) begin() error {
	if err := t.everywhere("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	for _, p := range t.primaries {
		for _, command := range [][]string{{"MULTI"}, {"FUNCTION", "FLUSH"}, {"FUNCTION", "LOAD", t.marker}, {"EXEC"}} {
			if _, err := p.Do(command...); err != nil {
				return err
			}
		}
		var err error
		if p.evicted, err = p.evictions(); err != nil {
			return err
		}
	}
	return nil
}

// abandon leaves the servers empty, so that an object with a corrected spec can use their volumes.
func (t *target) abandon() error {
	if err := t.everywhere("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	return t.everywhere("FUNCTION", "FLUSH")
}

func (p *primary) evictions() (string, error) {
	stats, err := p.doAlone("INFO", "stats")
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(stats[0], "\nevicted_keys:")
	count, _, _ := strings.Cut(rest, "\r")
	return count, nil
}

var errFull = backup.ReasonDataWouldNotFit.Errorf("the data does not fit in maxmemory")

// settle waits for every reply, and fails if a server has made room for one key by evicting another.
func (t *target) settle() error {
	for _, p := range t.primaries {
		if evicted, err := p.evictions(); err != nil || evicted != p.evicted {
			return cmp.Or(err, errFull)
		}
	}
	return nil
}

// secure waits until the data is on the replicas and, with an append-only file, on disk.
func (t *target) secure() error {
	for _, p := range t.primaries {
		err := p.await(p.replicas, "WAIT", strconv.Itoa(p.replicas))
		if err == nil && p.AppendOnly {
			err = p.await(1, "WAITAOF", "1", "0")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// await repeats a command that waits for copies, for as long as a full sync may take.
func (p *primary) await(copies int, words ...string) error {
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

// finish removes the markers. The first command shows that no primary has restarted or failed over since the load.
func (t *target) finish(volumes bool) error {
	if err := t.everywhere("FUNCTION", "LOAD", "REPLACE", t.marker); err != nil {
		return err
	}
	if err := cmp.Or(t.everywhere("FUNCTION", "DELETE", marker), t.secure()); err != nil {
		return err
	}
	for _, p := range t.primaries {
		// Or else a crash would bring back a snapshot from the middle of the load. A refusal means that one is being written.
		if volumes && !p.AppendOnly {
			_, _ = p.Do("BGSAVE", "SCHEDULE")
		}
	}
	return nil
}

// refusal gives a reason to an error reply. Those of a server that is changing its role or its slots pass.
func refusal(what string, err error) error {
	reply, replied := errors.AsType[resp.Error](err)
	switch code := reply.Code(); {
	case replied && code == "OOM":
		return errFull
	case replied && (code == "ERR" || code == "BUSYKEY"):
		return backup.ReasonDataRefused.Errorf("a server refuses %s: %v; use the source's image and modules", what, reply)
	}
	return err
}
