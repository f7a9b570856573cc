//go:build e2e

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/onsi/gomega"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/integration/apiserver"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// operator is a running cmd/manager.
type operator struct {
	*loopback.Process
	pid     int
	metrics string
}

func startOperator(server *apiserver.Server) *operator {
	address := net.JoinHostPort(verdict.Must(loopback.NewAddress()), "8080")
	command := exec.Command(*managerPath, append(verdict.Must(server.ManagerFlags()), "--agent-image=example.com/agent",
		"--health-probe-bind-address=0", "--metrics-secure=false", "--metrics-bind-address="+address)...)
	var log loopback.Log
	o := &operator{Process: verdict.Must(loopback.Start(command, &log)), pid: command.Process.Pid, metrics: "http://" + address + "/metrics"}
	gomega.Expect(server.AwaitAdmission(ctx)).To(gomega.Succeed(), log.String)
	return o
}

// mebibytes reads a size from the process's status, such as VmHWM.
func (o *operator) mebibytes(field string) float64 {
	_, rest, _ := strings.Cut(string(verdict.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", o.pid)))), field+":")
	return verdict.Must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

func (o *operator) series(name string) []*dto.Metric {
	var response *http.Response
	gomega.Eventually(func() (err error) {
		response, err = (&http.Transport{DisableKeepAlives: true}).RoundTrip(verdict.Must(http.NewRequest(http.MethodGet, o.metrics, nil))) //nolint:bodyclose // below
		return err
	}).WithTimeout(time.Minute).Should(gomega.Succeed())
	defer func() { verdict.Check(response.Body.Close()) }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families := verdict.Must(parser.TextToMetricFamilies(response.Body))
	gomega.Expect(families[name]).NotTo(gomega.BeNil(), "the metric %s", name)
	return families[name].GetMetric()
}

// usage is what the operator has used so far, or between two readings.
type usage struct{ cpuSeconds, reads, writes float64 }

func (o *operator) usage() (u usage) {
	u.cpuSeconds = o.series("process_cpu_seconds_total")[0].GetCounter().GetValue()
	for _, metric := range o.series("rest_client_requests_total") {
		for _, label := range metric.GetLabel() {
			if label.GetName() == "method" && label.GetValue() == http.MethodGet {
				u.reads += metric.GetCounter().GetValue()
			} else if label.GetName() == "method" {
				u.writes += metric.GetCounter().GetValue()
			}
		}
	}
	return u
}

func (u usage) since(before usage) usage {
	return usage{u.cpuSeconds - before.cpuSeconds, u.reads - before.reads, u.writes - before.writes}
}

func (u usage) String() string {
	return fmt.Sprintf("%.1f s of CPU, %.0f API reads, %.0f API writes", u.cpuSeconds, u.reads, u.writes)
}
