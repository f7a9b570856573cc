//go:build e2e

package operations_test

import (
	"bufio"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"
	valkeygo "github.com/valkey-io/valkey-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// binding is a connection Secret's data.
type binding map[string]string

func bindingOf(secret string) binding {
	GinkgoHelper()
	live, data := &corev1.Secret{}, binding{}
	Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: secret}, live)).To(Succeed())
	for key, value := range live.Data {
		data[key] = string(value)
	}
	return data
}

// tls is nil for plaintext.
func (b binding) tls() *tls.Config {
	if b["ca.crt"] == "" {
		return nil
	}
	roots := x509.NewCertPool()
	Expect(roots.AppendCertsFromPEM([]byte(b["ca.crt"]))).To(BeTrue())
	return &tls.Config{RootCAs: roots, ServerName: b["host"]}
}

func (b binding) goRedis() goredis.UniversalClient {
	return goredis.NewUniversalClient(&goredis.UniversalOptions{
		Addrs: []string{net.JoinHostPort(b["host"], b["port"])}, IsClusterMode: b["mode"] == "cluster",
		Username: b["username"], Password: b["password"], TLSConfig: b.tls(),
	})
}

// appReport is what one client library went through. clients/run.js writes the same.
type appReport struct {
	Calls                     int
	ErrorReplies, FailedCalls []string
	// LongestGap is the most seconds between two calls that succeeded.
	LongestGap float64
	LostJobs   int
	// Repeated counts the jobs or the writes that ran twice.
	Repeated int
}

// repeat counts up one of its own keys every 20 ms until stopped.
func repeat(incr func(key string) (int64, error), isReply func(error) bool) (stop func() appReport) {
	stopped, done := make(chan struct{}), make(chan appReport, 1)
	go func() {
		var report appReport
		prefix, sent := rand.Text(), map[string]int64{}
		for last := time.Now(); ; {
			select {
			case <-stopped:
				done <- report
				return
			case <-time.After(20 * time.Millisecond):
			}
			key := fmt.Sprint(prefix, report.Calls%256)
			sent[key]++
			switch count, err := incr(key); {
			case err == nil:
				report.Repeated, sent[key] = report.Repeated+int(max(0, count-sent[key])), count
				report.Calls, report.LongestGap, last = report.Calls+1, max(report.LongestGap, time.Since(last).Seconds()), time.Now()
			case isReply(err):
				report.ErrorReplies = append(report.ErrorReplies, fmt.Sprint(time.Now().Format(time.StampMilli), " ", err))
			default:
				report.FailedCalls = append(report.FailedCalls, fmt.Sprint(time.Now().Format(time.StampMilli), " ", err))
			}
		}
	}()
	stop = sync.OnceValue(func() appReport { close(stopped); return <-done })
	DeferCleanup(func() { stop() })
	return stop
}

func runGoRedis(client goredis.UniversalClient) (stop func() appReport) {
	DeferCleanup(func() { _ = client.Close() }) // it fails for a connection to a pod that is gone
	return repeat(func(key string) (int64, error) { return client.Incr(ctx, key).Result() },
		func(err error) bool { _, is := errors.AsType[goredis.Error](err); return is })
}

func runValkeyGo(b binding) (stop func() appReport) {
	GinkgoHelper()
	options := valkeygo.MustParseURL(b["uri"])
	options.TLSConfig = b.tls()
	client, err := valkeygo.NewClient(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(client.Close)
	return repeat(func(key string) (int64, error) { return client.Do(ctx, client.B().Incr().Key(key).Build()).AsInt64() },
		func(err error) bool { _, is := valkeygo.IsValkeyErr(err); return is })
}

func runNode(b binding) (stop func() map[string]appReport) {
	GinkgoHelper()
	node := exec.CommandContext(ctx, "../../../bin/programs/node", "clients/run.js")
	node.Stderr = GinkgoWriter
	in, inErr := node.StdinPipe()
	out, outErr := node.StdoutPipe()
	Expect(errors.Join(inErr, outErr, node.Start(), json.NewEncoder(in).Encode(b))).To(Succeed())
	hung := time.AfterFunc(time.Minute, func() { _ = node.Process.Kill() })
	DeferCleanup(func() { _, _ = node.Process.Kill(), node.Wait() }) // it has ended, unless the spec failed
	lines := bufio.NewReader(out)
	Expect(lines.ReadString('\n')).To(Equal("ready\n"))
	hung.Stop()
	return func() (reports map[string]appReport) {
		GinkgoHelper()
		hung.Reset(2 * time.Minute)
		Expect(in.Close()).To(Succeed())
		text, err := io.ReadAll(lines)
		Expect(errors.Join(err, json.Unmarshal(text, &reports))).To(Succeed())
		return reports
	}
}

// runApps starts all five libraries from one Secret.
func runApps(secret string) (stop func() map[string]appReport) {
	GinkgoHelper()
	b := bindingOf(secret)
	node, goRedis, valkeyGo := runNode(b), runGoRedis(b.goRedis()), runValkeyGo(b)
	return func() map[string]appReport {
		GinkgoHelper()
		first, second := goRedis(), valkeyGo()
		reports := node()
		reports["go-redis"], reports["valkey-go"] = first, second
		return reports
	}
}
