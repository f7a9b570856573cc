package importer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/rdb"
	"valkey.io/valkey-operator/controllers/topology"
)

// errCopyAgain is for what the stream cannot bring to the target, and a new copy can.
var errCopyAgain = errors.New("the copy begins again")

// route hands a command of the stream to the lanes that it concerns, and moves past it.
func (f *follower) route(command []string, size int64) error {
	name := strings.ToUpper(command[0])
	f.at.Offset += size
	switch name {
	// A transaction may span the target's shards, and the cut-over falls between two. The cache of scripts is no data.
	case "PING", "REPLCONF", "MULTI", "EXEC", "PUBLISH", "SPUBLISH", "SCRIPT":
		return nil
	case "SELECT":
		f.at.Database, _ = strconv.Atoi(command[len(command)-1]) // the source took it
		return nil
	case "FLUSHALL", "FLUSHDB":
		if !f.alone {
			return fmt.Errorf("%w, since one of the source's shards ran %s", errCopyAgain, name)
		}
		return f.send(f.lanes, command)
	case "FUNCTION":
		return f.routeFunction(command)
	case "SWAPDB", "CLUSTER", "TRIMSLOTS", "SFLUSH":
		return fmt.Errorf("%w, since the source ran %s", errCopyAgain, name)
	case "EVAL", "EVALSHA":
		return backup.ReasonDataRefused.Errorf("the source replicates scripts and not their effects; set lua-replicate-commands to yes there")
	}
	parts, err := f.translate(name, command)
	for _, part := range parts {
		keys := keysIn(part)
		if len(keys) == 0 {
			return backup.ReasonDataRefused.Errorf("the source sent %.50q, which names no key", name)
		}
		slot := topology.SlotOf([]byte(keys[0]))
		if !f.shard.Slots.Has(slot) {
			return fmt.Errorf("%w, since the source has moved the slot %d", errCopyAgain, slot)
		}
		for _, other := range keys[1:] {
			if f.im.finder.Settings.Cluster && topology.SlotOf([]byte(other)) != slot {
				return backup.ReasonDataRefused.Errorf("the source ran %s on the keys %.200q and %.200q, which are in different slots, so a cluster refuses it; give them one hash tag, or import into a Valkey", name, keys[0], other)
			}
		}
		f.recent.add(f.at.Database, keys[0])
		i := slices.Index(f.target.Primaries, f.target.BySlot[slot])
		if err := f.send(f.lanes[i:i+1], part); err != nil {
			return err
		}
	}
	return err
}

// routeFunction allows for each of the source's shards sending the same change.
func (f *follower) routeFunction(command []string) error {
	switch verb := strings.ToUpper(command[min(1, len(command)-1)]); verb {
	case "LOAD":
		command = []string{"FUNCTION", "LOAD", "REPLACE", command[len(command)-1]}
	case "DELETE", "FLUSH":
	default:
		return fmt.Errorf("%w, since the source ran FUNCTION %s", errCopyAgain, verb)
	}
	return f.send(f.lanes, command)
}

// translate gives commands that Valkey 9 takes, with one key each where the effect is the same. The source replicates
// only a command whose condition held, so that is left out.
func (f *follower) translate(name string, command []string) (parts [][]string, err error) {
	args := command[1:]
	switch name {
	case "DEL", "UNLINK":
		for _, key := range args {
			parts = append(parts, []string{name, key})
		}
	case "MSET", "MSETNX":
		for pair := range slices.Chunk(args, 2) {
			parts = append(parts, append([]string{"SET"}, pair...))
		}
	case "MSETEX":
		count, _ := strconv.Atoi(first(args))
		end := min(1+2*max(count, 0), len(args))
		for pair := range slices.Chunk(args[min(1, end):end], 2) {
			parts = append(parts, slices.Concat([]string{"SET"}, pair, withoutCondition(args[end:])))
		}
	case "SET":
		at := min(3, len(command))
		parts = [][]string{append(command[:at:at], withoutCondition(command[at:])...)}
	case "RESTORE", "RESTORE-ASKING":
		if command[0] = "RESTORE"; len(args) >= 3 {
			args[2], err = rdb.Convert(args[0], args[2])
		}
		if err == nil {
			parts = [][]string{command}
		}
	default:
		parts = [][]string{command}
	}
	return parts, err
}

// withoutCondition reads the options of SET.
func withoutCondition(options []string) (kept []string) {
	for i := 0; i < len(options); i++ {
		switch strings.ToUpper(options[i]) {
		case "NX", "XX", "GET":
		case "IFEQ", "IFNE", "IFDEQ", "IFDNE":
			i++
		default:
			kept = append(kept, options[i])
		}
	}
	return kept
}

// keysIn knows the writes whose keys are not just their first argument. Of the others, the target refuses any that it does not know.
func keysIn(command []string) []string {
	args := command[1:]
	upTo := func(end int) []string { return args[:max(0, min(end, len(args)))] }
	if len(args) < 2 {
		return args
	}
	switch strings.ToUpper(command[0]) {
	case "RENAME", "RENAMENX", "COPY", "SMOVE", "LMOVE", "RPOPLPUSH", "ZRANGESTORE", "GEOSEARCHSTORE":
		return upTo(2)
	case "SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE", "PFMERGE", "PFCOUNT":
		return args
	case "BITOP":
		return args[1:]
	case "XGROUP", "PFDEBUG":
		return args[1:2]
	case "ZINTERSTORE", "ZUNIONSTORE", "ZDIFFSTORE":
		count, _ := strconv.Atoi(args[1])
		return append(args[:1:1], upTo(2 + max(count, 0))[2:]...)
	case "SORT", "GEORADIUS", "GEORADIUSBYMEMBER":
		for i := len(args) - 2; i > 0; i-- {
			if strings.EqualFold(args[i], "STORE") || strings.EqualFold(args[i], "STOREDIST") {
				return []string{args[0], args[i+1]}
			}
		}
	}
	return upTo(1)
}
