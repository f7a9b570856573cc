package importer

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-backup/internal/load"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
)

// applyScript is a script, since in a cluster a transaction holds one slot, and it goes on after a command that fails.
//
//go:embed apply.lua
var applyScript string

const (
	// A script can pass on 8,000 words, and copies each.
	mostWords, mostBytes = 7000, 16 << 20
	// storeEvery keeps the position of a shard that gets no writes within the source's backlog.
	storeEvery = 100 * time.Millisecond
)

// lane takes one stream's commands to one of the target's shards.
type lane struct {
	*load.Primary
	field    string
	stored   position
	storedAt time.Time
	// queue has the commands of the next script, after which database is selected.
	queue    [][]string
	database int
}

// send passes over a lane that had the command before the stream was resumed.
func (f *follower) send(lanes []*lane, command []string) error {
	size := 0
	for _, word := range command {
		size += len(word)
	}
	for _, l := range lanes {
		switch {
		case f.at.Offset <= l.stored.Offset:
		case len(command) > mostWords || size > mostBytes || command[0] == "FUNCTION":
			if err := l.sendAlone(command, f.at.Database); err != nil {
				return err
			}
		default:
			if l.database != f.at.Database {
				l.queue, l.database = append(l.queue, []string{"SELECT", strconv.Itoa(f.at.Database)}), f.at.Database
			}
			l.queue = append(l.queue, command)
		}
	}
	return nil
}

// flush has the shards work at the same time.
func (f *follower) flush() error {
	due := slices.DeleteFunc(slices.Clone(f.lanes), func(l *lane) bool {
		return len(l.queue) == 0 && (f.at.Offset <= l.stored.Offset || time.Since(l.storedAt) < storeEvery)
	})
	for _, l := range due {
		if err := l.start(f.at); err != nil {
			return err
		}
	}
	for _, l := range due {
		if err := l.finish(f.at); err != nil {
			return err
		}
	}
	return nil
}

// sendAlone is for a command that no script can run. Until the next flush the position is unknown, so a crash costs a new copy and never a repeated write.
func (l *lane) sendAlone(command []string, database int) error {
	err := l.start(position{})
	if err == nil {
		err = l.finish(position{})
	}
	if err == nil {
		err = l.Use(database)
	}
	if err != nil {
		return err
	}
	if _, err := l.Do(command...); err != nil && !deletedBefore(command, err) {
		return refusalOf(command, err)
	}
	l.storedAt = time.Time{}
	return l.Use(0)
}

// deletedBefore reports the deletion of a library that another of the source's shards has sent already.
func deletedBefore(command []string, err error) bool {
	return command[0] == "FUNCTION" && strings.EqualFold(command[1], "DELETE") && resp.CodeOf(err) == "ERR"
}

func (l *lane) start(next position) error {
	words := []string{"EVAL", applyScript, "1", recordKey(l.Primary), l.field, encode(l.stored), encode(next), encode(position{})}
	for _, command := range l.queue {
		words = append(append(words, strconv.Itoa(len(command))), command...)
	}
	resp.Send(l.Writer, words...)
	return l.Writer.Flush()
}

func (l *lane) finish(next position) error {
	failure, err := resp.Read(l.Reader, nil)
	if err != nil {
		return load.Refusal("the import's script", err)
	}
	if len(failure) == 2 {
		number, _ := strconv.Atoi(failure[0]) // the script counted it
		return refusalOf(l.queue[number], resp.Error(failure[1]))
	}
	clear(l.queue)
	l.queue, l.database, l.stored, l.storedAt = l.queue[:0], 0, next, time.Now()
	return nil
}

func refusalOf(command []string, err error) error {
	switch code := resp.CodeOf(err); {
	case command[0] == "SELECT":
		database, _ := strconv.Atoi(command[1]) // it was written from one
		return load.LacksDatabase(database)
	case command[0] == "FUNCTION":
		return load.Refusal("a function library", err)
	// The same data gives the same answer, so the target has come to differ.
	case code == "WRONGTYPE" || code == "NOGROUP" || code == "BUSYGROUP" || code == "BUSYKEY":
		return fmt.Errorf("%w, since the target answers %s on the key %.200q with %s", errCopyAgain, command[0], first(keysIn(command)), code)
	}
	return load.Refusal(fmt.Sprintf("%.50s on the key %.200q", command[0], first(keysIn(command))), err)
}
