package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/objectstore"
)

// asProgram has the test binary be the program, so that a spec can kill it.
const asProgram = "RUN_AS_VALKEY_BACKUP"

var (
	ctx = context.Background()
	s3  *objectstore.Server
	// prefix is new for each spec.
	prefix string
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestBackups(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Backups")
}

var _ = BeforeSuite(func() {
	s3 = must(objectstore.Start(ctx, must(loopback.NewAddress())))
	DeferCleanup(s3.Stop)
})

var _ = BeforeEach(func() { prefix = "team a/" + rand.Text() })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// pod is the program with its mounts, and the operator's requests to it.
type pod struct {
	*loopback.Process
	backup.Settings
	request        backup.Request
	env            []string
	verb, root, ip string
	log            loopback.Log
}

func newPod(verb string, set *set) *pod {
	p := &pod{verb: verb, root: must(loopback.ShortTempDir()), ip: must(loopback.NewAddress()), request: backup.Request{IPs: set.ips(), Settled: true}}
	p.Settings = backup.Settings{
		Owner: set.owner, Cluster: set.cluster, User: map[string]string{"archive": backup.ArchiverUser, "recover": backup.RecoveryUser, "import": backup.ImporterUser}[verb],
		Store: backup.Store{Endpoint: s3.Endpoint, Bucket: objectstore.Bucket, Prefix: prefix, CredentialsSecret: "s3"},
	}
	p.Password = backup.Derive(operatorPassword, p.User)
	// As a Secret made from a file has them.
	p.mount(backup.CredentialsDir, backup.KeyAccessKeyID, objectstore.AccessKeyID+"\n")
	p.mount(backup.CredentialsDir, backup.KeySecretKey, objectstore.SecretKey+"\r\n")
	Expect(os.Mkdir(filepath.Join(p.root, backup.ScratchDir), 0o700)).To(Succeed())
	DeferCleanup(func() {
		if p.Process != nil {
			p.Kill()
		}
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Printf("--- %s\n%s", verb, &p.log)
		}
		Expect(p.log.String()).NotTo(Or(ContainSubstring(p.Password), ContainSubstring(objectstore.SecretKey)))
		Expect(os.RemoveAll(p.root)).To(Succeed())
	})
	return p
}

func (p *pod) mount(dir, name, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Join(p.root, dir), 0o700)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(p.root, dir, name), []byte(content), 0o600)).To(Succeed())
}

func (p *pod) start() *pod {
	GinkgoHelper()
	p.mount(backup.SettingsDir, backup.SettingsFile, string(must(json.Marshal(p.Settings))))
	command := exec.Command(cmp.Or(*measured, must(os.Executable())), p.verb, "--root", p.root, "--listen", servers.Address(p.ip, backup.Port))
	command.Env = append([]string{asProgram + "=1", "PATH=" + os.Getenv("PATH")}, p.env...)
	p.Process = must(loopback.Start(command, &p.log))
	Eventually(func() error { _, err := p.post(p.Token()); return err }).Should(Succeed())
	return p
}

func (p *pod) post(token string) (report backup.Report, err error) {
	call := must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+servers.Address(p.ip, backup.Port), strings.NewReader(string(must(json.Marshal(p.request))))))
	call.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(call)
	if err != nil {
		return report, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return report, fmt.Errorf("status %d", response.StatusCode)
	}
	return report, json.NewDecoder(response.Body).Decode(&report)
}

func (p *pod) report() backup.Report {
	GinkgoHelper()
	return must(p.post(p.Token()))
}

// archiving starts a continuous archiver, and waits for its first second.
func archiving(set *set) *pod {
	GinkgoHelper()
	p := newPod("archive", set)
	p.Continuous = true
	p.start().second()
	return p
}

// attempt asks for a backup, and waits for its end.
func (p *pod) attempt(name string) (progress backup.Progress) {
	GinkgoHelper()
	uid := rand.Text()
	p.request.Backups = []backup.Wanted{{Name: name, UID: uid}}
	Eventually(func() bool { progress = p.report().Backups[uid]; return progress.Failed || !progress.End.IsZero() }).WithPolling(10*time.Millisecond).
		Should(BeTrue(), func() string { return fmt.Sprint(progress.Problem) })
	return progress
}

func (p *pod) backUp(name string) backup.Progress {
	GinkgoHelper()
	progress := p.attempt(name)
	Expect(progress.Problem).NotTo(HaveOccurred())
	return progress
}

// second is the first from now on that can be recovered. It waits until that is stored.
func (p *pod) second() time.Time {
	GinkgoHelper()
	return p.secondFrom(time.Now())
}

func (p *pod) secondFrom(now time.Time) (second time.Time) {
	GinkgoHelper()
	Eventually(func() bool {
		for _, window := range p.report().Windows {
			if second = now.Truncate(time.Second).Add(time.Second); window.Start.After(second) {
				second = window.Start
			}
			if !second.After(window.End) {
				return true
			}
		}
		return false
	}).Should(BeTrue())
	return second
}

func recoveryOf(from *set, into *set, wanted backup.Recovery) *pod {
	p := newPod("recover", into)
	if p.Recovery = wanted; wanted.Source == "" {
		p.Recovery.Source = from.owner.Name
	}
	return p
}

// outcome waits for the end of a recovery, or for a problem that only a person can mend.
func (p *pod) outcome() (report backup.Report) {
	GinkgoHelper()
	Eventually(func() bool {
		report = p.report()
		return !report.Recovery.End.IsZero() || (report.Problem != nil && !report.Problem.Reason.Passing())
	}).WithPolling(10*time.Millisecond).Should(BeTrue(), func() string { return fmt.Sprint(report.Problem) })
	return report
}

func recoverInto(into, from *set, wanted backup.Recovery) *set {
	GinkgoHelper()
	report := recoveryOf(from, into, wanted).start().outcome()
	Expect(report.Problem).NotTo(HaveOccurred())
	Expect(report.FoundData).To(BeFalse())
	return into
}

func failWith(reason backup.Reason, texts ...string) OmegaMatcher {
	matchers := []OmegaMatcher{Not(BeNil()), HaveField("Reason", reason)}
	for _, text := range texts {
		matchers = append(matchers, HaveField("Message", ContainSubstring(text)))
	}
	return HaveField("Problem", And(matchers...))
}
