//go:build e2e

package operations_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const (
	outsideIP = "10.200.0.200"
	// balancerRange holds the load balancers' addresses. kube-proxy serves those on every node, as it does under MetalLB.
	balancerRange = "10.201.0.0/24"
)

// outside is a network namespace on the nodes' network, with no route to pods or to cluster IPs.
type outside struct{ handle *os.File }

func ip(words string) {
	GinkgoHelper()
	must(testbed.Command("", "ip", strings.Fields(words)...))
}

func goOutside() outside {
	GinkgoHelper()
	ip("netns add " + namespace)
	DeferCleanup(ip, "netns delete "+namespace)
	ip("link add outside master br0 up type veth peer name eth0 netns " + namespace)
	DeferCleanup(ip, "link delete outside")
	for _, words := range []string{"addr add " + outsideIP + "/24 dev eth0", "link set eth0 up", "route add " + balancerRange + " via 10.200.0.11"} {
		ip("-n " + namespace + " " + words)
	}
	ip("route replace " + balancerRange + " via 10.200.0.11")
	handle, err := os.Open("/run/netns/" + namespace)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(handle.Close)
	return outside{handle}
}

// dial opens the socket on a thread that has entered the namespace. That thread ends with its goroutine.
func (o outside) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = unix.Setns(int(o.handle.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, "tcp", resolved.String())
		}
	}()
	<-done
	return conn, err
}

// client checks each certificate against the very address or name that it was sent to.
func (o outside) client(b binding) goredis.UniversalClient {
	roots := b.tls().RootCAs
	return goredis.NewUniversalClient(&goredis.UniversalOptions{
		Addrs: []string{net.JoinHostPort(b["external-host"], b["external-port"])}, IsClusterMode: b["mode"] == "cluster",
		Username: b["username"], Password: b["password"], TLSConfig: b.tls(),
		Dialer: func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := o.dial(ctx, address)
			if err != nil {
				return nil, err
			}
			host, _, _ := net.SplitHostPort(address)
			return tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: host}), nil
		},
	})
}

// playCloud gives each LoadBalancer Service an address, and publishes the names that ExternalDNS would under the headless Service "out".
func playCloud() {
	GinkgoHelper()
	apply("{apiVersion: v1, kind: Service, metadata: {name: out}, spec: {clusterIP: None}}")
	running, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	in, addresses := namespace, map[string]string{}
	go func() {
		for ; running.Err() == nil; time.Sleep(300 * time.Millisecond) {
			var services corev1.ServiceList
			_ = api.List(running, &services, client.InNamespace(in)) // as with every error here, the next turn tries again
			for _, service := range services.Items {
				if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
					continue
				}
				if addresses[service.Name] == "" {
					addresses[service.Name] = fmt.Sprint("10.201.0.", 1+len(addresses))
				}
				if len(service.Status.LoadBalancer.Ingress) == 0 {
					service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: addresses[service.Name]}}
					_ = api.Status().Update(running, &service)
				} else if host, _, named := strings.Cut(service.Annotations[render.AnnotationExternalDNS], "."); named {
					_ = api.Create(running, &discoveryv1.EndpointSlice{
						ObjectMeta:  metav1.ObjectMeta{Namespace: in, Name: "out-" + host, Labels: map[string]string{discoveryv1.LabelServiceName: "out"}},
						AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Port: new(int32(6379))}},
						Endpoints: []discoveryv1.Endpoint{{Hostname: &host, Addresses: []string{addresses[service.Name]}}},
					})
				}
			}
		}
	}()
}
