package secrets

import (
	"encoding/json"
	"encoding/pem"
	"errors"

	certutil "k8s.io/client-go/util/cert"
)

// spiffeBundle is a JSON Web Key Set, in which each authority for certificates has its own under x5c.
type spiffeBundle struct {
	Keys []struct {
		Use          string   `json:"use"`
		Certificates [][]byte `json:"x5c"`
	} `json:"keys"`
}

// Roots reads certificates as PEM or as a SPIFFE bundle, and returns them as PEM with nothing else, such as a private key.
// Its error continues a sentence about the content.
func Roots(content []byte) ([]byte, error) {
	if len(content) == 0 {
		return nil, errors.New("does not exist, or is empty")
	}
	var bundle spiffeBundle
	if json.Unmarshal(content, &bundle) == nil {
		content = nil
		for _, key := range bundle.Keys {
			if key.Use == "x509-svid" && len(key.Certificates) > 0 {
				content = append(content, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: key.Certificates[0]})...)
			}
		}
	}
	roots, err := certutil.ParseCertsPEM(content)
	if err != nil {
		return nil, errors.New("holds no certificates, or a damaged one; give PEM or a SPIFFE bundle")
	}
	return certutil.EncodeCertificates(roots...)
}
