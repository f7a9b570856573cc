//go:build e2e

package main

import (
	"fmt"
	"strconv"
	"syscall"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// measureHang times changes of the last cluster, each made right after one of the first quarter
// of the fleet: while those answer, and then from the moment that they freeze.
func (f *fleet) measureHang() {
	others := f.clusters / 4
	times := func() (text string) {
		for range 3 {
			for i := range others {
				f.reconfigure(i)
			}
			began := time.Now()
			f.awaitReady(f.clusters-1, f.reconfigure(f.clusters-1))
			text += fmt.Sprintf("%.1f s  ", time.Since(began).Seconds())
			time.Sleep(4 * time.Second)
		}
		return text
	}
	figure("Changing a setting", "%s", times())
	var pids []int
	for i := range others {
		f.sum(func(ip string) int {
			pids = append(pids, verdict.Must(strconv.Atoi(verdict.Must(loopback.Fields(ip, "INFO", "server"))["process_id"])))
			return 0
		}, client.MatchingLabels{v1alpha2.LabelCluster: clusterKey(i).Name})
	}
	for _, pid := range pids {
		verdict.Check(syscall.Kill(pid, syscall.SIGSTOP))
	}
	figure(fmt.Sprintf("The same as %d other servers hang", len(pids)), "%s", times())
}
