package servers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/controllers/topology"
)

// directiveIOThreads is the number of threads that read and write sockets, the main one included.
const directiveIOThreads = "io-threads"

// pauseStep is by how much a pause is renewed. It is never lifted, since CLIENT UNPAUSE would also end one that the agent relies on.
const pauseStep = 400 * time.Millisecond

// MigrateSlots starts an atomic migration from the server to the given node.
func (c *Conn) MigrateSlots(ctx context.Context, slots topology.Slots, targetID string) error {
	words := appendRanges([]string{"CLUSTER", "MIGRATESLOTS", "SLOTSRANGE"}, slots)
	return c.run(ctx, append(words, "NODE", targetID)...)
}

// MigrateSlotsPaused is MigrateSlots, but holds the server's writes until the job ends, or for the longest time given.
// It returns once the job has started.
func (c *Conn) MigrateSlotsPaused(ctx context.Context, slots topology.Slots, targetID string, longest time.Duration) error {
	if err := c.PauseWrites(ctx, pauseStep); err != nil {
		return err
	}
	if err := c.MigrateSlots(ctx, slots, targetID); err != nil {
		return err
	}
	go c.renewPause(context.WithoutCancel(ctx), time.Now().Add(longest-pauseStep))
	return nil
}

// renewPause gives up at any error, which only ends the pause early.
func (c *Conn) renewPause(ctx context.Context, until time.Time) {
	for ; time.Now().Before(until); time.Sleep(pauseStep / 8) {
		jobs, err := c.Migrations(ctx)
		if err != nil || len(jobs) == 0 || jobs[0].State != topology.MigrationRunning || c.PauseWrites(ctx, pauseStep) != nil {
			return
		}
	}
}

// CancelSlotMigrations ends the server's exports. The target may have been granted the slots just now,
// so writes are held until the server would have heard of that.
func (c *Conn) CancelSlotMigrations(ctx context.Context) error {
	if err := c.PauseWrites(ctx, pauseStep); err != nil {
		return err
	}
	return c.run(ctx, "CLUSTER", "CANCELSLOTMIGRATIONS")
}

// Migrations reads the server's jobs, newest first. Their ages are by the caller's clock.
func (c *Conn) Migrations(ctx context.Context) ([]topology.Migration, error) {
	jobs, err := c.do(ctx, "CLUSTER", "GETSLOTMIGRATIONS").ToArray()
	if err != nil {
		return nil, fmt.Errorf("CLUSTER GETSLOTMIGRATIONS: %w", err)
	}
	return parseMigrations(jobs, time.Now())
}

var (
	finalStates = map[string]topology.MigrationState{
		"success":   topology.MigrationSucceeded,
		"failed":    topology.MigrationFailed,
		"cancelled": topology.MigrationCancelled,
	}
	exportPhases = map[string]topology.ExportPhase{
		"waiting-to-snapshot": topology.ExportWaitingToSnapshot,
		"snapshotting":        topology.ExportSnapshotting,
		"failover-paused":     topology.ExportFailingOver,
		"failover-granted":    topology.ExportFailingOver,
	}
)

func parseMigrations(jobs []valkeygo.ValkeyMessage, now time.Time) ([]topology.Migration, error) {
	migrations := make([]topology.Migration, 0, len(jobs))
	for _, job := range jobs {
		fields, err := job.AsMap()
		if err != nil {
			return nil, fmt.Errorf("reading a slot migration: %w", err)
		}
		text := func(name string) string {
			field := fields[name]
			value, _ := field.ToString() // absent on a target's replicas
			return value
		}
		slots, err := topology.ParseSlots(text("slot_ranges"))
		if err != nil {
			return nil, fmt.Errorf("reading a slot migration: %w", err)
		}
		updated := fields["last_update_time"]
		seconds, _ := updated.AsInt64()
		migrations = append(migrations, topology.Migration{
			Name:    text("name"),
			Export:  strings.EqualFold(text("operation"), "export"),
			Slots:   slots,
			State:   finalStates[text("state")],
			Phase:   exportPhases[text("state")],
			Message: text("message"),
			Age:     now.Sub(time.Unix(seconds, 0)),
		})
	}
	return migrations, nil
}

// unmigratableModules reads INFO's lines such as module:name=json,ver=1,options=[handle-io-errors].
func unmigratableModules(infoText string) (names []string) {
	for line := range strings.Lines(infoText) {
		if rest, ok := strings.CutPrefix(line, "module:name="); ok && !strings.Contains(rest, "handle-atomic-slot-migration") {
			name, _, _ := strings.Cut(rest, ",")
			names = append(names, strings.Clone(name))
		}
	}
	slices.Sort(names)
	return names
}

func (i Info) backlogRoom() int64 {
	return i.Int("repl_backlog_active") * max(0, i.Int("repl_backlog_size")-i.Int("repl_backlog_histlen"))
}
