package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/types"

	"valkey.io/valkey-operator/test/integration/apiserver"
)

// desk is where a user sits: at one API server, and in one namespace unless that is empty.
type desk struct {
	server    *apiserver.Server
	namespace string
}

func newDesk(ctx context.Context) desk { return desk{server, newNamespace(ctx)} }

type outcome struct {
	Code           int
	Stdout, Stderr string
}

func (d desk) scoped(args []string) []string {
	if d.namespace == "" {
		return args
	}
	return append(args, "-n", d.namespace)
}

// start runs the real kubectl, with the plugin on its PATH, until it ends or the spec does.
func (d desk) start(args ...string) *gexec.Session {
	GinkgoHelper()
	command := exec.Command("kubectl", args...)
	command.Env = []string{"PATH=" + pluginDirectory, "KUBECONFIG=" + d.server.Kubeconfig, "HOME=" + pluginDirectory}
	fmt.Fprintln(GinkgoWriter, "$ kubectl", strings.Join(args, " "))
	session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { <-session.Kill().Exited })
	return session
}

func (d desk) begin(line string) *gexec.Session {
	GinkgoHelper()
	return d.start(d.scoped(strings.Fields("valkey " + line))...)
}

func ended(session *gexec.Session) outcome {
	GinkgoHelper()
	Eventually(session.Exited).WithPolling(10 * time.Millisecond).Should(BeClosed())
	return outcome{session.ExitCode(), string(session.Out.Contents()), string(session.Err.Contents())}
}

// run runs "kubectl valkey" with the words of a line.
func (d desk) run(line string) outcome {
	GinkgoHelper()
	return ended(d.begin(line))
}

// decode runs a line with -o json, and returns the exit code.
func (d desk) decode(line string, into any) int {
	GinkgoHelper()
	result := d.run(line + " -o json")
	Expect(json.Unmarshal([]byte(result.Stdout), into)).To(Succeed(), result.Stderr)
	return result.Code
}

func (d desk) kubectl(ctx context.Context, stdin string, args ...string) string {
	GinkgoHelper()
	output, err := d.server.Kubectl(ctx, stdin, d.scoped(args)...)
	Expect(err).NotTo(HaveOccurred())
	return output.Stdout
}

// apply applies an object, given the inside of its spec in YAML's flow style.
func (d desk) apply(ctx context.Context, kind, name, spec string, flags ...string) {
	GinkgoHelper()
	d.kubectl(ctx, fmt.Sprintf("apiVersion: valkey.io/v1alpha2\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec),
		append([]string{"apply", "-f", "-"}, flags...)...)
}

func (d desk) field(ctx context.Context, object, path string) string {
	GinkgoHelper()
	return d.kubectl(ctx, "", "get", object, "--show-managed-fields", "-o", "jsonpath={"+path+"}")
}

// grant gives a user rights in the desk's namespace, and waits until they hold.
func (d desk) grant(ctx context.Context, user, verbs, resources string) {
	GinkgoHelper()
	d.kubectl(ctx, "", "create", "role", user, "--verb", verbs, "--resource", resources)
	d.kubectl(ctx, "", "create", "rolebinding", user, "--role", user, "--user", user)
	verb, _, _ := strings.Cut(verbs, ",")
	resource, _, _ := strings.Cut(resources, ",")
	Eventually(func() error {
		_, err := d.server.Kubectl(ctx, "", d.scoped([]string{"auth", "can-i", verb, resource, "--as", user})...)
		return err
	}).Should(Succeed())
}

func succeedSaying(text string) types.GomegaMatcher {
	return And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring(text)))
}

func failSaying(code int, text string) types.GomegaMatcher {
	return And(HaveField("Code", code), HaveField("Stderr", ContainSubstring(text)))
}
