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
	t := &target{}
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
func (t *target) holdsLiveData(owner backup.Owner) (bool, error) {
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
				data, ours, foreign = data || !marked, ours || code == markerCode(owner), foreign || (marked && code != markerCode(owner))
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
func (t *target) begin(owner backup.Owner) error {
	if err := t.everywhere("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	for _, p := range t.primaries {
		for _, command := range [][]string{{"MULTI"}, {"FUNCTION", "FLUSH"}, {"FUNCTION", "LOAD", markerCode(owner)}, {"EXEC"}} {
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

// finish removes the marker once the data is on the replicas and on disk. A replica that lags gets the two in the same order.
func (t *target) finish() error {
	for _, p := range t.primaries {
		_, err := p.Do("WAIT", strconv.Itoa(p.replicas), "30000")
		if err == nil && p.AppendOnly {
			_, err = p.Do("WAITAOF", "1", "0", "30000")
		}
		if err != nil {
			return err
		}
	}
	for _, p := range t.primaries {
		if _, err := p.Do("FUNCTION", "DELETE", marker); err != nil {
			return err
		}
		if _, err := p.Do("WAIT", strconv.Itoa(p.replicas), "30000"); err != nil {
			return err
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
