package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/minio/minio-go/v7"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/objectstore"
)

var (
	measured = flag.String("measure", "", "benchmark this built program; make bench-backup sets it")
	rounds   = flag.Int("rounds", 3, "how many runs a median is taken of")
)

// pipeline sends count batches, each as soon as the one before is answered and its time has come.
func pipeline(server *loopback.Server, count int, every time.Duration, batch func(w *bufio.Writer, n int) (commands int)) {
	GinkgoHelper()
	conn := must(resp.Dial(ctx, servers.Endpoint{Address: servers.Address(server.IP, agent.ClientPort)}))
	defer conn.Close()
	for n, began := 0, time.Now(); n < count; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * every)))
		commands := batch(conn.Writer, n)
		Expect(conn.Writer.Flush()).To(Succeed())
		for range commands {
			if _, err := resp.Read(conn.Reader, nil); err != nil {
				Fail(err.Error())
			}
		}
	}
}

// hexText compresses to about half.
func hexText(random *rand.ChaCha8, length int) string {
	data := make([]byte, length/2)
	_, _ = random.Read(data)
	return fmt.Sprintf("%x", data)
}

// fillMiB writes keys of 1 KiB: of every four, three strings and a hash of 16 fields.
func fillMiB(server *loopback.Server, size int) {
	random := rand.NewChaCha8([32]byte{})
	pipeline(server, size, 0, func(w *bufio.Writer, n int) int {
		for i := range 1024 {
			if key := fmt.Sprint("key:", n, ":", i); i%4 > 0 {
				resp.Send(w, "SET", key, hexText(random, 1024))
			} else {
				command := []string{"HSET", key}
				for field := range 16 {
					command = append(command, strconv.Itoa(field), hexText(random, 64))
				}
				resp.Send(w, command...)
			}
		}
		return 1024
	})
}

func (p *pod) peakMiB() int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())))
	return must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))) >> 10
}

func timed(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// bareBackup pipes valkey-cli through the archiver's compressor into the store, in parts of the same size.
func bareBackup(server *loopback.Server, key string) {
	cli := exec.Command("valkey-cli", "-h", server.IP, "--rdb", "-")
	file := must(cli.StdoutPipe())
	Expect(cli.Start()).To(Succeed())
	compressed, pipe := io.Pipe()
	go func() {
		encoder, _ := zstd.NewWriter(pipe, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		_, err := encoder.ReadFrom(file)
		_, _ = encoder.Close(), pipe.CloseWithError(err)
	}()
	must(s3.Client.PutObject(ctx, objectstore.Bucket, key, compressed, -1, minio.PutObjectOptions{PartSize: 8 << 20, NumThreads: 2, ConcurrentStreamParts: true, DisableContentSha256: true}))
	Expect(cli.Wait()).To(Succeed())
}

// bareRecovery downloads and expands a file, and starts a server from it.
func bareRecovery(key string) *loopback.Server {
	dir := GinkgoT().TempDir()
	decoder, file := must(zstd.NewReader(must(s3.Client.GetObject(ctx, objectstore.Bucket, key, minio.GetObjectOptions{})))), must(os.Create(filepath.Join(dir, "dump.rdb")))
	defer decoder.Close()
	must(decoder.WriteTo(file))
	Expect(file.Close()).To(Succeed())
	return must(loopback.StartServer(loopback.ServerOptions{Config: "save \"\"", Links: map[string]string{"dump.rdb": file.Name()}}))
}

var _ = Describe("The benchmark", func() {
	if *measured == "" {
		return
	}
	say := func(format string, args ...any) { fmt.Printf(format+"\n", args...) }
	DescribeTable("with this many MiB", func(size int) {
		source := valkey("rdbcompression no")
		fillMiB(source.primaries[0], size)
		archiver, keys := newPod("archive", source).start(), source.do("DBSIZE")
		archiver.backUp("first") // the store makes its volumes
		var backups, recoveries [2][]float64
		for round := range *rounds {
			name, target := fmt.Sprint("b", round), valkey("")
			var bare *loopback.Server
			backups[0] = append(backups[0], timed(func() { bareBackup(source.primaries[0], prefix+"/bare") }))
			backups[1] = append(backups[1], timed(func() { archiver.backUp(name) }))
			recoveries[0] = append(recoveries[0], timed(func() { bare = bareRecovery(prefix + "/bare") }))
			Expect(loopback.Ask(bare.IP, "DBSIZE")).To(Equal(keys))
			Expect(bare.Stop()).To(Succeed())
			recoveries[1] = append(recoveries[1], timed(func() { recoverInto(target, source, backup.Recovery{Backup: name}) }))
			Expect(target.do("DBSIZE")).To(Equal(keys))
			target.primaries[0].Kill()
		}
		for name, times := range map[string][2][]float64{"backup": backups, "recovery": recoveries} {
			bare, ours := slices.Sorted(slices.Values(times[0]))[*rounds/2], slices.Sorted(slices.Values(times[1]))[*rounds/2]
			say("%d MiB, %s: %.2f s, bare %.2f s, ratio %.2f", size, name, ours, bare, ours/bare)
		}
		say("%d MiB, the archiver's peak memory in backups: %d MiB", size, archiver.peakMiB())
		archiver.Kill()

		const seconds, rate = 30, 50_000
		archiver = archiving(source)
		random, behind := rand.NewChaCha8([32]byte{1}), time.Duration(0)
		took := timed(func() {
			pipeline(source.primaries[0], seconds*100, 10*time.Millisecond, func(w *bufio.Writer, n int) int {
				if n%10 == 0 {
					windows := archiver.report().Windows
					behind = max(behind, time.Since(windows[len(windows)-1].End))
				}
				for i := range rate / 100 {
					resp.Send(w, "SET", fmt.Sprint("written:", n%100, ":", i), hexText(random, 100))
				}
				return rate / 100
			})
		})
		archiver.second()
		say("%d MiB, %.0f writes a second: at most %.1f s behind, %d windows, peak memory %d MiB",
			size, seconds*rate/took, behind.Seconds(), len(archiver.report().Windows), archiver.peakMiB())
		target := valkey("")
		say("%d MiB, recovery with a replay of %d writes: %.2f s", size, seconds*rate, timed(func() { recoverInto(target, source, backup.Recovery{}) }))
		Expect(target.do("DEBUG", "DIGEST-VALUE", "written:99:499", "key:0:0")).To(Equal(source.do("DEBUG", "DIGEST-VALUE", "written:99:499", "key:0:0")))
	}, Entry(nil, 100), Entry(nil, 1024))

	DescribeTable("of an import of 1 GiB", func(program string) {
		source := shaped(program, 0, "rdbcompression no\nrepl-backlog-size 64mb")
		fillMiB(source.primaries[0], 1024)
		var native, ours []float64
		for range *rounds {
			replica := source.startServer()
			native = append(native, timed(func() {
				source.on(replica, "REPLICAOF", source.primaries[0].IP, agent.ClientPort)
				Eventually(info).WithArguments(replica).Should(HaveKeyWithValue("master_link_status", "up"))
			}))
			replica.Kill()
			target := valkey(importMode)
			p := importOf(source, target)
			ours = append(ours, timed(func() { p.start().inSync() }))
			Expect(p.report().Import.Bytes).To(BeNumerically(">", 1<<30))
			const seconds, rate = 10, 50_000
			random, behind := rand.NewChaCha8([32]byte{1}), time.Duration(0)
			took := timed(func() {
				pipeline(source.primaries[0], seconds*100, 10*time.Millisecond, func(w *bufio.Writer, n int) int {
					if n%10 == 0 {
						behind = max(behind, p.report().Import.Lag)
					}
					for i := range rate / 100 {
						resp.Send(w, "SET", fmt.Sprint("written:", n%100, ":", i), hexText(random, 100))
					}
					return rate / 100
				})
			})
			p.cutOver()
			say("%.0f writes a second: at most %.1f s behind; peak memory %d MiB; the comparison %s", seconds*rate/took, behind.Seconds(), p.peakMiB(), regexp.MustCompile(`took=\S+`).FindString(p.log.String()))
			source.do("CONFIG", "SET", "min-replicas-to-write", 0)
			p.Kill()
			target.primaries[0].Kill()
		}
		bare, copied := slices.Sorted(slices.Values(native))[*rounds/2], slices.Sorted(slices.Values(ours))[*rounds/2]
		say("%s, first copy: %.2f s, full sync %.2f s, ratio %.2f", cmp.Or(program, "valkey-server"), copied, bare, copied/bare)
	}, Entry(nil, ""), Entry(nil, redis8))
})
