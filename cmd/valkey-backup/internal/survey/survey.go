// Package survey finds an object's servers, with no Kubernetes credentials, and tells which of them holds which slots.
package survey

import (
	"cmp"
	"context"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

const lookUpEvery = 3 * time.Second

// Server is one that answered.
type Server struct {
	IP string
	servers.Source
}

// Position is how far its data reaches.
func (s Server) Position() format.Position { return format.Position{ID: s.Stream.ID, Offset: s.Offset} }

// Shard is its position with its slots.
func (s Server) Shard() format.Shard {
	return format.Shard{Position: s.Position(), Slots: format.Slots{Slots: s.Slots}}
}

// Finder knows the addresses that the operator, DNS and the servers themselves last gave. It is safe for concurrent use.
type Finder struct {
	Settings backup.Settings
	// Root holds the pod's mounts.
	Root string

	mu                  sync.Mutex
	told, listed, heard []string
	// idle are the connections that no call is using, by address.
	idle map[string]*servers.Conn
}

// Tell gives the operator's list.
func (f *Finder) Tell(ips []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.told = ips
}

// Run follows DNS until the context ends, and then closes the connections.
func (f *Finder) Run(ctx context.Context) {
	defer f.keepOnly(nil)
	for ctx.Err() == nil {
		if f.Settings.Service != "" {
			ips, _ := net.DefaultResolver.LookupHost(ctx, f.Settings.Service) // the other two lists remain
			f.mu.Lock()
			f.listed = ips
			f.mu.Unlock()
		}
		Sleep(ctx, lookUpEvery)
	}
}

// Endpoint reads the certificate each time, since it is renewed under a running pod.
func (f *Finder) Endpoint(ip string) servers.Endpoint {
	endpoint := servers.Endpoint{Address: servers.Address(ip, agent.ClientPort), Username: f.Settings.User, Password: f.Settings.Password}
	if name := f.Settings.TLSServerName; name != "" {
		read := func(file string) string {
			content, _ := os.ReadFile(filepath.Join(f.Root, agent.TLSDir, file)) // the dial reports an empty one
			return string(content)
		}
		endpoint.TLS = servers.TLS{ServerName: name, CA: read(agent.CAFile), Cert: read(agent.CertFile), Key: read(agent.KeyFile)}
	}
	return endpoint
}

// Ask observes one server.
func (f *Finder) Ask(ctx context.Context, ip string) (server Server, err error) {
	f.mu.Lock()
	conn := f.idle[ip]
	delete(f.idle, ip)
	f.mu.Unlock()
	if conn == nil {
		if conn, err = servers.Dial(ctx, f.Endpoint(ip)); err != nil {
			return server, err
		}
	}
	server.IP = ip
	server.Source, err = conn.ObserveSource(ctx, f.Settings.Cluster)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.idle == nil {
		f.idle = map[string]*servers.Conn{}
	}
	if err == nil && f.idle[ip] == nil {
		f.idle[ip] = conn
	} else {
		go conn.Close() // it waits for a server that hangs
	}
	return server, err
}

// Survey asks all at once, and leaves out those that do not answer within the limit.
func (f *Finder) Survey(ctx context.Context, limit time.Duration) Survey {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	f.mu.Lock()
	ips := slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.told, f.listed, f.heard))))
	f.mu.Unlock()
	f.keepOnly(ips)
	answers, failures := make([]Server, len(ips)), make([]error, len(ips))
	var asking sync.WaitGroup
	for i, ip := range ips {
		asking.Go(func() { answers[i], failures[i] = f.Ask(ctx, ip) })
	}
	asking.Wait()
	survey, heard := Survey{Failure: cmp.Or(failures...)}, []string{}
	for i, server := range answers {
		if failures[i] == nil {
			survey.Servers, heard = append(survey.Servers, server), append(append(heard, server.IP), server.PeerIPs...)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heard = heard
	return survey
}

func (f *Finder) keepOnly(ips []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.idle, func(ip string, conn *servers.Conn) bool {
		_, kept := slices.BinarySearch(ips, ip)
		if !kept {
			go conn.Close()
		}
		return !kept
	})
}

// Survey is the servers at about one moment.
type Survey struct {
	Servers []Server
	// Failure is why one did not answer; nil if all did.
	Failure error
}

// Owners gives each slot to the latest primary that claims it, in order of slots. whole means that no slot is left over.
// No replica stands in for a silent primary, since it may lack acknowledged writes.
func (s Survey) Owners() (owners []Server, whole bool) {
	left := topology.AllSlots()
	primaries := slices.DeleteFunc(slices.Clone(s.Servers), func(server Server) bool {
		// A Valkey has no epochs, and its former primary may have the higher offset.
		return !server.Primary || slices.ContainsFunc(s.Servers, func(other Server) bool {
			return other.Primary && other.Stream.FormerID == server.Stream.ID && other.Epoch >= server.Epoch && other.Slots.Overlaps(server.Slots)
		})
	})
	slices.SortStableFunc(primaries, func(a, b Server) int { return cmp.Or(cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(b.Offset, a.Offset)) })
	for _, server := range primaries {
		if server.Slots = server.Slots.Intersect(left); !server.Slots.Empty() {
			owners, left = append(owners, server), left.Without(server.Slots)
		}
	}
	slices.SortFunc(owners, func(a, b Server) int { return a.Slots[0].First - b.Slots[0].First })
	return owners, left.Empty()
}

// Primaries are the Owners, or an error unless they hold every slot.
func (s Survey) Primaries() ([]Server, error) {
	owners, whole := s.Owners()
	if whole {
		return owners, nil
	}
	if s.Failure != nil {
		return nil, backup.ReasonWaitingForServers.Errorf("waiting for every shard's primary; one server gives: %s", servers.Cause(s.Failure))
	}
	return nil, backup.ReasonWaitingForServers.Errorf("waiting for every shard's primary")
}

// Replicas are the servers that are linked to a primary with this replication ID.
func (s Survey) Replicas(id string) []Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server Server) bool { return !server.LinkUp || server.Stream.ID != id })
}

// Sleep reports whether the time passed before the context ended.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
