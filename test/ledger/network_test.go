package ledger_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/dns/dnsmessage"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

const serviceName = "valkey.test"

// resolver starts a DNS server on loopback that answers every name with the directory's addresses.
func (d *directory) resolver() *net.Resolver {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(socket.Close)
	go func() {
		defer GinkgoRecover()
		packet := make([]byte, 1500)
		for {
			size, from, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			_, _ = socket.WriteTo(d.answer(packet[:size]), from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", socket.LocalAddr().String())
	}}
}

func (d *directory) answer(query []byte) []byte {
	var message dnsmessage.Message
	Expect(message.Unpack(query)).To(Succeed())
	message.Response, message.Authoritative = true, true
	if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
		addresses, _ := d.list(context.Background())
		for _, address := range addresses {
			message.Answers = append(message.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: netip.MustParseAddrPort(address).Addr().As4()},
			})
		}
	}
	packet, err := message.Pack()
	Expect(err).NotTo(HaveOccurred())
	return packet
}

// newTLS returns the directives of a server that speaks only TLS, and a client that trusts it.
func newTLS() (directives []string, client *tls.Config) {
	files, err := loopback.NewCertificate(serviceName)
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	for name, text := range files {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	client = &tls.Config{ServerName: serviceName, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	Expect(client.RootCAs.AppendCertsFromPEM([]byte(files["ca.crt"]))).To(BeTrue())
	return []string{
		"port 0", "tls-port " + port, "tls-cluster yes", "tls-auth-clients no",
		"tls-cert-file " + dir + "/tls.crt", "tls-key-file " + dir + "/tls.key", "tls-ca-cert-file " + dir + "/ca.crt",
	}, client
}
