package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
)

// A primary answers every write with NOREPLICAS while it has fewer replicas than this setting asks for, unless the second is 0.
// Unlike a pause that gives an error, and unlike REPLICAOF it works in a cluster and makes no Sentinel fail over.
const minReplicas, maxLag, tooMany = backup.MinReplicas, "min-replicas-max-lag", backup.TooManyReplicas

// Stop is how one server is made to refuse writes, and what it had before.
type Stop struct {
	Address     string `json:"address"`
	MinReplicas string `json:"minReplicas"`
	MaxLag      string `json:"maxLag"`
	// Scripts are the rights to run one, on a Redis 6, whose scripts write in spite of the setting.
	Scripts []Right `json:"scripts,omitempty"`
}

// Right is a user's to one command.
type Right struct {
	User    string `json:"user"`
	Command string `json:"command"`
}

// Version is the major and the minor version of Redis that the server is or stands for.
func (s Server) Version() (major, minor int) {
	_, _ = fmt.Sscanf(s.Info["redis_version"], "%d.%d", &major, &minor) // otherwise it is too old
	return major, minor
}

// PlanStops changes nothing, and fails where the user lacks a right that the stops need.
func (s *Source) PlanStops(ctx context.Context, shards Shards) (stops []Stop, err error) {
	for _, server := range shards.Servers() {
		stop := Stop{Address: server.Address}
		if err := s.Ask(ctx, server.Address, func(conn *resp.Conn) error {
			replies, err := conn.DoAll([]string{"CONFIG", "GET", minReplicas}, []string{"CONFIG", "GET", maxLag})
			if err != nil || len(replies[0]) != 2 || len(replies[1]) != 2 {
				return cmp.Or[error](err, resp.Error("ERR CONFIG GET gives no "+minReplicas))
			}
			if stop.MinReplicas, stop.MaxLag = replies[0][1], replies[1][1]; stop.MinReplicas == tooMany {
				stop.MinReplicas = "0" // an earlier cut-over left it
			}
			if major, _ := server.Version(); major < 7 {
				users, err := conn.Do("ACL", "LIST")
				if stop.Scripts = scriptRights(users); err != nil {
					return err
				}
			}
			return Allowed(conn, stop.commands(true)...)
		}); err != nil {
			return nil, err
		}
		stops = append(stops, stop)
	}
	return stops, nil
}

// Allowed runs no command: a server checks the name and the rights of each as it queues it.
func Allowed(conn *resp.Conn, commands ...[]string) error {
	if _, err := conn.Do("MULTI"); err != nil {
		return err
	}
	_, err := conn.DoAll(append(commands, []string{"DISCARD"})...)
	return err
}

// scriptRights reads ACL LIST, in which the last rule that covers a command counts.
func scriptRights(users []string) (rights []Right) {
	for _, line := range users {
		words := strings.Fields(line)
		for _, command := range []string{"eval", "evalsha"} {
			for _, rule := range slices.Backward(words[min(2, len(words)):]) {
				if (rule[0] == '+' || rule[0] == '-') && slices.Contains([]string{"@all", "@slow", "@scripting", command}, rule[1:]) {
					if rule[0] == '+' {
						rights = append(rights, Right{words[1], command})
					}
					break
				}
			}
		}
	}
	return rights
}

// commands stop the writes, or undo that.
func (s Stop) commands(stopping bool) (commands [][]string) {
	sign, count, lag := "+", s.MinReplicas, s.MaxLag
	if stopping {
		sign, count, lag = "-", tooMany, "10"
	}
	for _, right := range s.Scripts {
		commands = append(commands, []string{"ACL", "SETUSER", right.User, sign + right.Command})
	}
	if s.MaxLag == "0" {
		commands = append(commands, []string{"CONFIG", "SET", maxLag, lag})
	}
	return append(commands, []string{"CONFIG", "SET", minReplicas, count})
}

// StopWrites includes the replicas, so that a failover does not undo it.
func (s *Source) StopWrites(ctx context.Context, stops []Stop) error {
	var all errgroup.Group
	for _, stop := range stops {
		all.Go(func() error { return s.send(ctx, stop, true) })
	}
	return all.Wait()
}

// ResumeWrites undoes the stops, and returns those that it could not.
func (s *Source) ResumeWrites(ctx context.Context, stops []Stop) (left []Stop) {
	var all sync.WaitGroup
	undone := make([]bool, len(stops))
	for i, stop := range stops {
		all.Go(func() {
			// The first try may meet a connection that has since been closed.
			for try := 0; try < 2 && !undone[i]; try++ {
				undone[i] = s.send(ctx, stop, false) == nil
			}
		})
	}
	all.Wait()
	for i, stop := range stops {
		if !undone[i] {
			left = append(left, stop)
		}
	}
	return left
}

func (s *Source) send(ctx context.Context, stop Stop, stopping bool) error {
	return s.Ask(ctx, stop.Address, func(conn *resp.Conn) error {
		_, err := conn.DoAll(stop.commands(stopping)...)
		return err
	})
}

// Undo tells a person what ResumeWrites does.
func Undo(stops []Stop) string {
	var steps []string
	addresses := map[string][]string{}
	for _, stop := range stops {
		var lines []string
		for _, command := range stop.commands(false) {
			lines = append(lines, strconv.Quote(strings.Join(command, " ")))
		}
		step := strings.Join(lines, ", ")
		if addresses[step] = append(addresses[step], stop.Address); len(addresses[step]) == 1 {
			steps = append(steps, step)
		}
	}
	for i, step := range steps {
		steps[i] = "run " + step + " on " + strings.Join(addresses[step], ", ")
	}
	return strings.Join(steps, "; ")
}
