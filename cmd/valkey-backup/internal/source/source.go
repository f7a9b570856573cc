package source

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// The modes that INFO gives, beside standalone.
const modeCluster, modeSentinel = "cluster", "sentinel"

func modeOf(info servers.Info) string { return cmp.Or(info["server_mode"], info["redis_mode"]) }

// Source keeps a connection to each server that it has asked. It is safe for concurrent use.
type Source struct {
	settings backup.Import
	root     string

	mu   sync.Mutex
	idle map[string]*resp.Conn
	// others are the Sentinels or the cluster's servers, for when the spec's address does not answer.
	others []string
}

// New makes no request. root holds the pod's mounts.
func New(settings backup.Import, root string) *Source {
	return &Source{settings: settings, root: root, idle: map[string]*resp.Conn{}}
}

// Server is one that has answered, unless its Info is nil.
type Server struct {
	Address string
	servers.Info
}

// ID is that of its replication stream.
func (s Server) ID() string { return s.Info["master_replid"] }

// Shard is a primary and its replicas. Outside a cluster it has every slot.
type Shard struct {
	Slots    topology.Slots
	Primary  Server
	Replicas []Server
}

// Shards are in the order of their slots.
type Shards []Shard

// Servers are all that answered, each primary before its replicas.
func (s Shards) Servers() (all []Server) {
	for _, shard := range s {
		all = append(append(all, shard.Primary), shard.Replicas...)
	}
	return slices.DeleteFunc(all, func(server Server) bool { return server.Info == nil })
}

// Silent are the addresses of the replicas that did not answer.
func (s Shards) Silent() (addresses []string) {
	for _, shard := range s {
		for _, replica := range shard.Replicas {
			if replica.Info == nil {
				addresses = append(addresses, replica.Address)
			}
		}
	}
	return addresses
}

// Ask lends use a connection, for as long as a healthy server may take to answer.
func (s *Source) Ask(ctx context.Context, address string, use func(*resp.Conn) error) (err error) {
	s.mu.Lock()
	conn := s.idle[address]
	delete(s.idle, address)
	s.mu.Unlock()
	if conn == nil {
		if conn, err = s.Dial(context.WithoutCancel(ctx), address); err != nil {
			return err
		}
	}
	timer := time.AfterFunc(answerLimit, conn.Close)
	err = use(conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer.Stop() && err == nil && s.idle[address] == nil {
		s.idle[address] = conn
	} else {
		conn.Close()
	}
	return Explain(address, err)
}

// Survey is Locate and then Observe.
func (s *Source) Survey(ctx context.Context) (Shards, error) {
	shards, err := s.Locate(ctx)
	if err != nil {
		return nil, err
	}
	return shards, s.Observe(ctx, shards)
}

// Locate gives the addresses of the servers, and no Info.
func (s *Source) Locate(ctx context.Context) (shards Shards, first error) {
	s.mu.Lock()
	seeds := append([]string{s.settings.Address}, s.others...)
	s.mu.Unlock()
	for _, seed := range seeds {
		var others []string
		err := s.Ask(ctx, seed, func(conn *resp.Conn) (err error) {
			shards, others, err = s.locateFrom(ctx, conn, seed)
			return err
		})
		if err == nil {
			s.mu.Lock()
			s.others = others
			s.mu.Unlock()
			return shards, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (s *Source) locateFrom(ctx context.Context, conn *resp.Conn, seed string) (shards Shards, others []string, err error) {
	info, err := conn.Info()
	primary := seed
	switch {
	case err != nil:
		return nil, nil, err
	case modeOf(info) == modeCluster:
		return locateCluster(conn, seed)
	case modeOf(info) == modeSentinel:
		if primary, others, err = s.askSentinel(conn, info); err != nil {
			return nil, nil, err
		}
	case !info.Primary():
		primary = net.JoinHostPort(info["master_host"], info["master_port"])
	}
	if primary != seed {
		err = s.Ask(ctx, primary, func(conn *resp.Conn) (err error) {
			info, err = conn.Info("replication")
			return err
		})
	}
	shard := Shard{Slots: topology.AllSlots(), Primary: Server{Address: primary}}
	for _, address := range info.ReplicaAddresses() {
		shard.Replicas = append(shard.Replicas, Server{Address: address})
	}
	return Shards{shard}, others, err
}

func (s *Source) askSentinel(conn *resp.Conn, info servers.Info) (primary string, sentinels []string, err error) {
	var names []string
	for field, value := range info {
		if rest, named := strings.CutPrefix(value, "name="); named && strings.HasPrefix(field, "master") {
			name, _, _ := strings.Cut(rest, ",status=")
			names = append(names, name)
		}
	}
	name := s.settings.PrimaryName
	if slices.Sort(names); name == "" && len(names) == 1 {
		name = names[0]
	}
	if !slices.Contains(names, name) {
		return "", nil, backup.ReasonSourceRefused.Errorf("the Sentinel watches %q; set source.sentinel.primaryName to one of those", names)
	}
	replies, err := conn.DoAll([]string{"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name}, []string{"SENTINEL", "SENTINELS", name})
	if err != nil || len(replies[0]) != 2 {
		return "", nil, cmp.Or(err, backup.ReasonSourceUnreachable.Errorf("the Sentinel knows no primary of %s", name))
	}
	for fields := replies[1]; len(fields) >= 4; fields = fields[2:] {
		if fields[0] == "ip" && fields[2] == "port" {
			sentinels = append(sentinels, net.JoinHostPort(fields[1], fields[3]))
		}
	}
	return net.JoinHostPort(replies[0][0], replies[0][1]), sentinels, nil
}

// readView also reports a slot that the server is moving key by key.
func readView(conn *resp.Conn) (view topology.View, moving bool, err error) {
	reply, err := conn.Do("CLUSTER", "NODES")
	if err != nil {
		return nil, false, err
	}
	text := strings.Join(reply, "")
	view, err = topology.ParseView(text)
	return view, strings.Contains(text, " ["), err
}

func locateCluster(conn *resp.Conn, seed string) (shards Shards, all []string, err error) {
	view, _, err := readView(conn)
	host, _, _ := net.SplitHostPort(seed) // it has been dialled
	locate := func(peer topology.Peer) Server {
		// A server that has met no other does not know its address.
		all = append(all, net.JoinHostPort(cmp.Or(peer.IP, host), peer.Port))
		return Server{Address: all[len(all)-1]}
	}
	for _, peer := range view {
		if peer.Primary && !peer.Slots.Empty() {
			shard := Shard{Slots: peer.Slots, Primary: locate(peer)}
			for _, replica := range view.ReplicasOf(peer.ID) {
				if replica.Reachable() {
					shard.Replicas = append(shard.Replicas, locate(replica))
				}
			}
			shards = append(shards, shard)
		}
	}
	if err == nil && len(shards) == 0 {
		err = backup.ReasonSourceUnreachable.Errorf("%s is in a cluster that has no slots", seed)
	}
	slices.SortFunc(shards, func(a, b Shard) int { return a.Slots[0].First - b.Slots[0].First })
	return shards, all, err
}

// Observe fills in each server's Info. It fails unless every primary answers as one, and none is moving slots.
func (s *Source) Observe(ctx context.Context, shards Shards) error {
	var asking sync.WaitGroup
	failures := make([]error, len(shards))
	for i := range shards {
		shard := &shards[i]
		asking.Go(func() { failures[i] = s.ObservePrimary(ctx, shard) })
		for j := range shard.Replicas {
			replica := &shard.Replicas[j]
			asking.Go(func() {
				// One that does not answer keeps no Info.
				_ = s.Ask(ctx, replica.Address, func(conn *resp.Conn) (err error) {
					replica.Info, err = conn.Info()
					return err
				})
			})
		}
	}
	asking.Wait()
	return cmp.Or(failures...)
}

// ObservePrimary is Observe for one primary.
func (s *Source) ObservePrimary(ctx context.Context, shard *Shard) error {
	primary := &shard.Primary
	return s.Ask(ctx, primary.Address, func(conn *resp.Conn) (err error) {
		if primary.Info, err = conn.Info(); err != nil {
			return err
		}
		if !primary.Primary() || primary.Loading() {
			return backup.ReasonSourceUnreachable.Errorf("%s is loading its data, or no longer a primary", primary.Address)
		}
		if modeOf(primary.Info) != modeCluster {
			return nil
		}
		view, moving, err := readView(conn)
		if err == nil && (moving || !view.Myself().Slots.Equal(shard.Slots)) {
			return backup.ReasonSourceUnreachable.Errorf("%s is moving slots; the import goes on once that has ended", primary.Address)
		}
		return err
	})
}
