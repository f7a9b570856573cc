package metrics_test

import (
	"net"
	"net/http"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// replica is one process of the real manager.
type replica struct {
	*loopback.Process
	metricsURL, webhookAddress string
}

func freeAddress() string {
	GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return listener.Addr().String()
}

// startReplica returns once the replica serves metrics. It runs until its spec, or the suite, ends.
func startReplica(flags ...string) *replica {
	GinkgoHelper()
	config, err := clientcmd.LoadFromFile(server.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{
			ClientCertificateData: server.OperatorConfig.CertData, ClientKeyData: server.OperatorConfig.KeyData,
		}
	}
	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())

	metricsAddress := freeAddress()
	r := &replica{metricsURL: "https://" + metricsAddress + "/metrics", webhookAddress: freeAddress()}
	command := exec.Command(binary, append([]string{
		"--leader-elect", "--operator-namespace=default", "--agent-image=example.com/valkey-operator:1", "--shutdown-delay=0",
		"--health-probe-bind-address=0", "--metrics-bind-address=" + metricsAddress, "--webhook-bind-address=" + r.webhookAddress,
	}, flags...)...)
	command.Env = []string{"KUBECONFIG=" + kubeconfig}
	r.Process, err = loopback.Start(command, &operatorLog)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(r.Kill)
	Eventually(func() (int, error) {
		status, _, err := get(r.metricsURL, readerToken)
		return status, err
	}).Should(Equal(http.StatusOK), operatorLog.String)
	return r
}

func (r *replica) scrape() scrape {
	GinkgoHelper()
	status, body, err := get(r.metricsURL, readerToken)
	Expect(err).NotTo(HaveOccurred())
	Expect(status).To(Equal(http.StatusOK), body)
	return parseScrape(body)
}

// value is the sum of the series that a selector finds in a new scrape; NaN if there is none.
func (r *replica) value(selector string) float64 {
	GinkgoHelper()
	return r.scrape().sum(selector)
}
