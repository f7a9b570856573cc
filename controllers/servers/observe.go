package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// ErrLoading means that the server runs and cannot yet say what it holds.
var ErrLoading = errors.New("the server is loading its data")

// addressDirectives make up the address that a server gives to clients. The first two hold its ExternalIP.
var addressDirectives = []string{
	"cluster-announce-client-ipv4", "cluster-announce-client-ipv6", "cluster-announce-client-port", "cluster-announce-client-tls-port", "cluster-announce-hostname",
}

// Observe reads a cluster-mode server's whole state in one round trip.
func (c *Conn) Observe(ctx context.Context) (*topology.ClusterServer, error) {
	return c.observe(ctx, nil)
}

// ObserveSince is Observe, but keeps last's role and reads no view if the server shows no sign of a change in it.
// That saves a cost that grows with the cluster. The signs miss a peer's new role or address, and a slot that is moved by hand.
func (c *Conn) ObserveSince(ctx context.Context, last *topology.ClusterServer) (*topology.ClusterServer, error) {
	if server, err := c.observe(ctx, last); err != nil || server.ViewStamp == last.ViewStamp {
		return server, err
	}
	return c.Observe(ctx)
}

// observe takes the role from last, unless that is nil.
func (c *Conn) observe(ctx context.Context, last *topology.ClusterServer) (*topology.ClusterServer, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	// Jobs come before slots, so a job that ends in between is seen running, never missed.
	// The view comes last, so that its stamp is never the newer of the two.
	commands := []valkeygo.Completed{
		c.command("CLUSTER", "GETSLOTMIGRATIONS"),
		c.command("CLUSTER", "INFO"),
		c.command("INFO", "server", "replication", "persistence", "memory", "clients", "keyspace", "modules"),
		c.command(slices.Concat([]string{"CONFIG", "GET", agent.DirectiveNoFailover, agent.DirectiveNodeName, directiveIOThreads}, healthDirectives, addressDirectives)...),
	}
	if last == nil {
		commands = append(commands, c.command("CLUSTER", "NODES"))
	}
	replies := c.client.DoMulti(ctx, commands...)
	jobs, jobsErr := replies[0].ToArray()
	stateText, stateErr := textOf(replies[1])
	infoText, infoErr := textOf(replies[2])
	config, configErr := replies[3].AsStrMap()
	info, state := ParseInfo(infoText), ParseInfo(stateText)
	if info.Loading() {
		return nil, ErrLoading
	}
	// The servers that upstream's operator started may deny us these two. A failover ends an unseen job safely.
	if err := cmp.Or(infoErr, stateErr, unlessDenied(configErr), unlessDenied(jobsErr)); err != nil {
		return nil, fmt.Errorf("reading the server's state: %w", err)
	}
	server := &topology.ClusterServer{
		Server: info.server(config), ViewStamp: viewStamp(info, state, config), ClusterOK: state["cluster_state"] == "ok",
		CurrentEpoch: uint64(state.Int("cluster_current_epoch")), ExternalIP: c.externalIP(config),
		UsedMemory: info.Int("used_memory"), DatasetMemory: info.Int("used_memory_dataset"),
		UnmigratableModules: unmigratableModules(infoText), IOThreads: int(Info(config).Int(directiveIOThreads)), BacklogRoom: info.backlogRoom(),
	}
	var err error
	if last != nil {
		server.SetRole(last.Role())
	} else if server.View, err = viewOf(replies[4]); err != nil {
		return nil, err
	} else {
		server.SetRole(server.View.Myself())
	}
	if server.Migrations, err = parseMigrations(jobs, time.UnixMicro(info.Int("server_time_usec"))); err != nil {
		return nil, err
	}
	// A replica that only waits for a busy primary is still a whole copy. An agent takes a moment to notice that its server was deposed.
	server.Electable = (config[agent.DirectiveNoFailover] == "no" || server.Health.PrimaryBusy) && !info.Unsynced()
	if server.Name == "" {
		// No agent speaks for it, so it is judged as an agent would judge it.
		server.Electable = !server.Slots.Empty() || info.hasSynced()
	}
	return server, nil
}

// externalIP is the one of this connection's IP family, since the server shows a caller no other.
func (c *Conn) externalIP(config map[string]string) string {
	if remote, ok := (*c.socket.Load()).RemoteAddr().(*net.TCPAddr); ok && remote.IP.To4() == nil {
		return config[addressDirectives[1]]
	}
	return config[addressDirectives[0]]
}

// server is what a server of any mode says in INFO and in its directives.
func (i Info) server(config map[string]string) topology.Server {
	return topology.Server{
		Name: config[agent.DirectiveNodeName], RunID: i["run_id"], Primary: i.Primary(), LinkUp: i.LinkUp(), Offset: i.Offset(),
		Stream: topology.Stream{ID: i["master_replid"], FormerID: i["master_replid2"]}, PromotedAt: max(0, i.Int("second_repl_offset")),
		Keys: i.Keys(), AppendOnly: i.AppendOnly(), MaxMemory: i.Int("maxmemory"), Health: i.health(config),
	}
}

// viewStamp sums up what INFO, CLUSTER INFO and the directives tell of a server's view.
func viewStamp(info, state Info, config map[string]string) string {
	signs := []string{info["run_id"], info["role"], info["master_host"], info["master_replid"]}
	for _, name := range []string{"state", "slots_assigned", "slots_ok", "nodes_pfail", "nodes_fail", "known_nodes", "size", "current_epoch", "my_epoch"} {
		signs = append(signs, state["cluster_"+name])
	}
	for _, name := range addressDirectives {
		signs = append(signs, config[name])
	}
	return strings.Join(signs, " ")
}

func unlessDenied(err error) error {
	if denied(err) {
		return nil
	}
	return err
}

// denied reports a command that the user has no right to.
func denied(err error) bool { return errorCode(err) == "NOPERM" }

// hasSynced reports a replica that has been linked to a primary since it started.
func (i Info) hasSynced() bool {
	return !i.Primary() && (i.LinkUp() || i.Int("master_link_down_since_seconds") >= 0)
}

// View reads CLUSTER NODES.
func (c *Conn) View(ctx context.Context) (topology.View, error) {
	return viewOf(c.do(ctx, "CLUSTER", "NODES"))
}

func viewOf(reply valkeygo.ValkeyResult) (topology.View, error) {
	text, err := textOf(reply)
	if err != nil {
		return nil, fmt.Errorf("CLUSTER NODES: %w", err)
	}
	return topology.ParseView(text)
}

// ID reads the server's cluster node ID.
func (c *Conn) ID(ctx context.Context) (string, error) {
	id, err := c.do(ctx, "CLUSTER", "MYID").ToString()
	if denied(err) {
		view, err := c.View(ctx)
		return view.Myself().ID, err
	}
	if err != nil {
		return "", fmt.Errorf("CLUSTER MYID: %w", err)
	}
	return id, nil
}

// Fingerprint is a short text that changes when the server's place in its cluster does.
// Unlike Observe, its cost does not grow with the cluster.
func (c *Conn) Fingerprint(ctx context.Context) (string, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	var text strings.Builder
	replies := c.client.DoMulti(ctx, c.command("CLUSTER", "INFO"), c.command("INFO", "replication", "persistence"),
		c.command("CONFIG", "GET", agent.DirectiveNodeName, agent.DirectiveReport))
	for _, reply := range replies[:2] {
		part, err := textOf(reply)
		// A plain server refuses CLUSTER INFO.
		if err != nil && !Refused(err) {
			return "", fmt.Errorf("reading the server's state: %w", err)
		}
		text.WriteString(part)
	}
	info := ParseInfo(text.String())
	notes, _ := replies[2].AsStrMap()
	report := agent.ParseReport(notes[agent.DirectiveReport])
	return strings.Join([]string{
		info["cluster_state"], info["cluster_slots_ok"], info["cluster_known_nodes"], info["cluster_current_epoch"],
		info["role"], info["master_link_status"], info["connected_slaves"], info["master_replid"],
		notes[agent.DirectiveNodeName], strconv.FormatBool(info["cluster_state"] == "" && info.primarySilence() > agent.StaleLink),
		info["aof_last_write_status"], info["rdb_last_bgsave_status"], strconv.FormatBool(report.VolumeFilling()),
	}, " "), nil
}
