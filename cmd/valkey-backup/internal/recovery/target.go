package recovery

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/load"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

// marker is a function library that every shard has from before the first recovered key until after the last. It tells part of
// a recovery from live data, whatever becomes of the object's status: it is stored and replicated with the keys, and FLUSHALL leaves it.
const marker = "valkey_operator_recovery"

// markerCode names the object, which has admitted no client since it wrote the marker. Of another object nobody knows that.
func markerCode(owner backup.Owner) string {
	return fmt.Sprintf("#!lua name=%s\nserver.register_function('%[1]s', function() return '%s' end)", marker, owner.UID)
}

// target is the servers to recover into.
type target struct {
	*load.Target
	// marker is the code of this object's.
	marker string
}

func dialTarget(ctx context.Context, finder *survey.Finder) (*target, error) {
	t, err := load.Dial(ctx, finder, finder.Survey(ctx, surveyLimit))
	if err != nil {
		return nil, err
	}
	return &target{t, markerCode(finder.Settings.Owner)}, t.CloseOthers()
}

// holdsLiveData fails where it cannot tell.
func (t *target) holdsLiveData() (bool, error) {
	var data, ours, foreign bool
	for _, p := range t.Primaries {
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
	if err := t.Everywhere("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	for _, p := range t.Primaries {
		for _, command := range [][]string{{"MULTI"}, {"FUNCTION", "FLUSH"}, {"FUNCTION", "LOAD", t.marker}, {"EXEC"}} {
			if _, err := p.Do(command...); err != nil {
				return err
			}
		}
	}
	return nil
}

// abandon leaves the servers empty, so that an object with a corrected spec can use their volumes.
func (t *target) abandon() error {
	if err := t.Everywhere("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	return t.Everywhere("FUNCTION", "FLUSH")
}

// finish removes the markers. The first command shows that no primary has restarted or failed over since the load.
func (t *target) finish(volumes bool) error {
	if err := t.Everywhere("FUNCTION", "LOAD", "REPLACE", t.marker); err != nil {
		return err
	}
	if err := cmp.Or(t.Everywhere("FUNCTION", "DELETE", marker), t.Secure()); err != nil {
		return err
	}
	if volumes {
		t.Save()
	}
	return nil
}
