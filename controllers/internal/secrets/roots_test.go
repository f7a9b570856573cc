package secrets_test

import (
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func TestSecrets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Secrets")
}

var _ = It("Roots keeps only the certificates, however they were saved", func() {
	files, err := loopback.NewCertificate("any")
	Expect(err).NotTo(HaveOccurred())
	ca := files["ca.crt"]
	block, _ := pem.Decode([]byte(ca))
	spiffe := `{"keys": [{"use": "jwt-svid"}, {"use": "x509-svid", "x5c": ["` + base64.StdEncoding.EncodeToString(block.Bytes) + `"]}]}`
	for _, content := range []string{ca, strings.TrimSpace(ca), strings.ReplaceAll(ca, "\n", "\r\n"), "# ours\n" + ca + files["tls.key"], spiffe} {
		Expect(secrets.Roots([]byte(content))).To(BeEquivalentTo(ca))
	}
	for _, content := range []string{"", "text", files["tls.key"], `{"keys": []}`} {
		Expect(secrets.Roots([]byte(content))).Error().To(HaveOccurred())
	}
})
