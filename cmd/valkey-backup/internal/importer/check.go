package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
	"valkey.io/valkey-operator/controllers/servers"
)

// typeScanLimit bounds the search of each primary for a module's type. The copy finds any that it misses.
const typeScanLimit = 5 * time.Second

// checkTarget gives the error of the source's survey only where the target is fit, since a target that is not ends the import.
func checkTarget(t *target, shards source.Shards, surveyed error) error {
	for _, server := range shards.Servers() {
		if slices.ContainsFunc(t.found.Servers, func(own survey.Server) bool { return own.Stream.ID == server.ID() }) {
			return backup.ReasonTargetIsSource.Errorf("%s is one of the target's servers, or has the same replication stream; give source.address the old server's", server.Address)
		}
	}
	return cmp.Or(t.checkEmpty(), surveyed)
}

// replicationRefusal is empty for a source that can be followed.
func (im *Importer) replicationRefusal(ctx context.Context, shards source.Shards) (refusal string, err error) {
	err = im.source.Ask(ctx, shards[0].Primary.Address, func(conn *resp.Conn) error {
		_, err := conn.Do("REPLCONF", "capa", "eof")
		// Neither way begins a sync: Redis 6 queues PSYNC, and a later server that allows it finds fault with the offset.
		if major, _ := shards[0].Primary.Version(); err == nil && major < 7 {
			err = source.Allowed(conn, []string{"PSYNC", "?", "-1"})
		} else if err == nil {
			_, err = conn.Do("PSYNC", "?", "none")
		}
		switch reply, _ := errors.AsType[resp.Error](err); {
		case reply == notAnOffset:
		case reply.Code() == "ERR" || reply.Code() == "NOPERM":
			refusal = err.Error()
		default:
			return err
		}
		return nil
	})
	return refusal, err
}

const notAnOffset resp.Error = "ERR value is not an integer or out of range"

// checkSource finds what would stop a copy or a cut-over. It changes nothing on either side.
func (im *Importer) checkSource(ctx context.Context, t *target, shards source.Shards, live bool) error {
	var needed, room int64
	for _, shard := range shards {
		primary := shard.Primary
		if major, minor := primary.Version(); major < 6 || (major == 6 && minor < 2) {
			return backup.ReasonSourceUnsupported.Errorf("%s has the version %s; upgrade it to Redis 6.2 or later", primary.Address, primary.Info["redis_version"])
		}
		for database := range primary.Databases() {
			if err := t.Primaries[0].Use(database); err != nil {
				return err
			}
		}
		if _, err := im.sample(ctx, primary, 1, nil); err != nil {
			return err
		}
		if err := im.checkTypes(ctx, t, primary); err != nil {
			return err
		}
		needed += primary.Int("used_memory_dataset")
	}
	for _, p := range t.Primaries {
		memory, err := p.Info("memory")
		if err != nil {
			return err
		}
		if room += memory.Int("maxmemory"); memory.Int("maxmemory") == 0 {
			needed = 0
		}
	}
	if needed > room {
		return backup.ReasonDataWouldNotFit.Errorf("the source's data takes %d MiB, and the target's maxmemory comes to %d MiB; raise its memory limit, or add shards", needed>>20, room>>20)
	}
	if !live {
		return nil
	}
	_, err := im.source.PlanStops(ctx, shards)
	return err
}

// checkTypes looks for a key that only a module can hold, unless the target has modules of its own or the source has none.
func (im *Importer) checkTypes(ctx context.Context, t *target, primary source.Server) error {
	modules, err := t.Primaries[0].Info("modules")
	if err != nil || hasDataModule(modules) || !hasDataModule(primary.Info) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, typeScanLimit)
	defer cancel()
	err = im.eachPage(ctx, primary, func(conn *resp.Conn, _ int, keys []string) error {
		types, err := conn.DoAll(forEach(keys, "TYPE")...)
		for i, reply := range types {
			if _, known := probes[first(reply)]; err == nil && !known && first(reply) != "none" {
				return backup.ReasonSourceUnsupported.Errorf("the key %.200q has the type %s, which the target lacks; delete such keys, or load their module in the target", keys[i], first(reply))
			}
		}
		return err
	})
	if backup.ReasonSourceUnreachable.Is(err) && ctx.Err() != nil {
		return nil
	}
	return err
}

// hasDataModule reads the last line of the modules section. Valkey 9.1 runs Lua as a module.
func hasDataModule(info servers.Info) bool {
	return info["module"] != "" && !strings.HasPrefix(info["module"], "name=lua,")
}

func forEach(keys []string, command string) (commands [][]string) {
	for _, key := range keys {
		commands = append(commands, []string{command, key})
	}
	return commands
}

func first(reply []string) string {
	if len(reply) == 0 {
		return ""
	}
	return reply[0]
}

// eachPage scans every database of a server. visit may use the connection.
func (im *Importer) eachPage(ctx context.Context, server source.Server, visit func(conn *resp.Conn, database int, keys []string) error) error {
	conn, err := im.source.Dial(ctx, server.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	for database := range server.Databases() {
		_, err := conn.Do("SELECT", strconv.Itoa(database))
		for cursor := "0"; err == nil; {
			var page []string
			if page, err = conn.Do("SCAN", cursor, "COUNT", "500"); err == nil && len(page) > 1 {
				err = visit(conn, database, page[1:])
			}
			if cursor = first(page); cursor == "0" {
				break
			}
		}
		if err != nil {
			return source.Explain(server.Address, err)
		}
	}
	return nil
}
