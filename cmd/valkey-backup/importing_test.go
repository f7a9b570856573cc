package main

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/ledger"
)

const (
	redis6, redis7, redis8 = "redis-server-6.2.6", "redis-server-7.4.7", "redis-server-8.8.0"
	// importMode is what the operator sets on a target.
	importMode = "import-mode yes\n"
	// beganCopy is in the importer's log once for each copy.
	beganCopy = "beginning a copy"
)

func addressOf(server *loopback.Server) string { return servers.Address(server.IP, agent.ClientPort) }

func importOf(source, target *set) *pod {
	p := newPod("import", target)
	p.Import = backup.Import{UID: rand.Text(), Address: addressOf(source.primaries[0])}
	p.request.Step = backup.StepCopy
	return p
}

// await asks as the operator does, until a report matches.
func (p *pod) await(matcher OmegaMatcher) (report backup.Report) {
	GinkgoHelper()
	Eventually(func() backup.Report { report = p.report(); return report }).WithPolling(10 * time.Millisecond).Should(matcher)
	return report
}

func (p *pod) inSync() *pod {
	GinkgoHelper()
	p.await(HaveField("Import.InSync", true))
	return p
}

func (p *pod) attemptCutOver() backup.ImportProgress {
	GinkgoHelper()
	p.request.Step, p.request.Generation = backup.StepCutOver, p.request.Generation+1
	return p.await(Or(HaveField("Import.Compared", true), HaveField("Import.CutOverGeneration", p.request.Generation))).Import
}

func (p *pod) cutOver() backup.ImportProgress {
	GinkgoHelper()
	progress := p.attemptCutOver()
	Expect(progress.Compared).To(BeTrue(), "%v", progress.CutOverProblem)
	p.release()
	return progress
}

func (p *pod) release() {
	GinkgoHelper()
	p.request.Step = backup.StepRelease
	p.await(HaveField("Import.Released", true))
}

func (p *pod) copies() int { return strings.Count(p.log.String(), beganCopy) }

// expectCopyOf reads both sides with commands that every version has. Redis 6 gives no exact expiry.
func (s *set) expectCopyOf(source *set) {
	GinkgoHelper()
	read := func(s *set) map[string]string {
		return s.contentBy(func(server *loopback.Server, key string) string {
			return s.readValue(server, key, source.program != redis6)
		})
	}
	expectSame(read(s), read(source))
}

func (s *set) readValue(server *loopback.Server, key string, recent bool) string {
	on := func(words ...any) string { return s.on(server, words...) }
	lines := func(words ...any) []string { return strings.Split(on(words...), "\n") }
	kind := on("TYPE", key)
	parts := []string{kind, fmt.Sprint(on("PTTL", key) == "-1")}
	if recent {
		parts = append(parts, on("PEXPIRETIME", key))
	}
	switch kind {
	case "string":
		parts = append(parts, on("GET", key))
	case "list":
		parts = append(parts, on("LRANGE", key, 0, -1))
	case "set":
		parts = append(parts, slices.Sorted(slices.Values(lines("SMEMBERS", key)))...)
	case "zset":
		for i, line := range lines("ZRANGE", key, 0, -1, "WITHSCORES") {
			if score, err := strconv.ParseFloat(line, 64); err == nil && (i%2 == 1 || strings.Contains(line, "e+")) {
				line = fmt.Sprint(score) // versions print one in different ways
			}
			parts = append(parts, line)
		}
	case "hash":
		fields := slices.Sorted(slices.Values(lines("HKEYS", key)))
		parts = append(append(parts, fields...), must(s.sessions[server.IP].Do(append([]string{"HMGET", key}, fields...)...)))
		if recent {
			parts = append(parts, must(s.sessions[server.IP].Do(append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}, fields...)...)))
		}
	case "stream":
		parts = append(parts, on("XRANGE", key, "-", "+"))
		groups := lines("XINFO", "GROUPS", key)
		for i, field := range groups {
			if slices.Contains([]string{"consumers", "last-delivered-id"}, field) {
				parts = append(parts, groups[i+1])
			} else if field == "name" {
				parts = append(parts, groups[i+1], on("XPENDING", key, groups[i+1]))
			}
		}
	}
	return strings.Join(parts, " ")
}

// write starts a ledger on the servers that are primaries at each reconnect.
func (s *set) write(more ...func(*ledger.Options)) *ledger.Ledger {
	GinkgoHelper()
	options := ledger.Options{Seeds: []string{addressOf(s.primaries[0])}, Plain: !s.cluster, Preload: 300, Redis6: s.program == redis6}
	for _, change := range more {
		change(&options)
	}
	book := must(ledger.Start(ctx, options))
	DeferCleanup(book.Stop)
	return book
}

func moreWrites(book *ledger.Ledger) {
	GinkgoHelper()
	Eventually(book.Acknowledged).Should(BeNumerically(">", book.Acknowledged()+60))
}

// expectAllOf lets the writers go on for a moment, to show that the source acknowledges nothing after the cut-over.
func (s *set) expectAllOf(book *ledger.Ledger) {
	GinkgoHelper()
	time.Sleep(300 * time.Millisecond)
	found := must(book.ReadRecovered(ctx, ledger.Options{Seeds: []string{addressOf(s.primaries[0])}, Plain: !s.cluster}, time.Now().Add(time.Hour)))
	Expect(found.Before.Lost).To(BeEmpty())
	Expect(found.Before.Acknowledged).To(BeNumerically(">", 350))
}

// count increments a hundred counters until a write is refused, and returns the function that waits for that and gives their sum.
func (s *set) count() (total func() int) {
	session := must(loopback.Dial(s.primaries[0].IP))
	DeferCleanup(session.Close)
	var counting sync.WaitGroup
	var sum int
	counting.Go(func() {
		for ; ; sum++ {
			if _, err := session.Do("INCR", fmt.Sprint("counter:", sum%100)); err != nil {
				return
			}
			time.Sleep(100 * time.Microsecond)
		}
	})
	return func() int { counting.Wait(); return sum }
}

func (s *set) counted() (sum int) {
	for i := range 100 {
		sum += must(strconv.Atoi(s.do("GET", fmt.Sprint("counter:", i))))
	}
	return sum
}
