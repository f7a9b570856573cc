package store

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	_ "golang.org/x/crypto/x509roots/fallback" // the image has no authorities of its own

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
)

type bucket struct {
	settings backup.Store
	root     string
	// current is dropped at each failure, so that the next request reads Secrets that may have been mended or rotated.
	current atomic.Pointer[minio.Client]
}

func (b *bucket) client() (*minio.Client, error) {
	if client := b.current.Load(); client != nil {
		return client, nil
	}
	endpoint, err := url.Parse(cmp.Or(b.settings.Endpoint, "https://s3.amazonaws.com"))
	if err != nil {
		return nil, err
	}
	login, err := b.credentials()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.MaxIdleConnsPerHost, transport.DisableCompression = patience, 16, true
	if name := b.settings.CASecret; name != "" {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(b.mounted(backup.StoreCADir, agent.CAFile))) {
			return nil, backup.ReasonSecretMissing.Errorf("Secret %s needs a PEM certificate under the key %s", name, agent.CAFile)
		}
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: login, Secure: endpoint.Scheme == "https", Region: b.settings.Region, Transport: transport, MaxRetries: 3,
	})
	b.current.Store(client)
	return client, err
}

// credentials looks beyond the Secret only where the spec asks for the pod's identity.
func (b *bucket) credentials() (*credentials.Credentials, error) {
	if b.settings.PodIdentity {
		return credentials.NewIAM(""), nil
	}
	id, key := b.mounted(backup.CredentialsDir, backup.KeyAccessKeyID), b.mounted(backup.CredentialsDir, backup.KeySecretKey)
	if id == "" || key == "" {
		return nil, backup.ReasonSecretMissing.Errorf("Secret %s needs the keys %s and %s", b.settings.CredentialsSecret, backup.KeyAccessKeyID, backup.KeySecretKey)
	}
	return credentials.NewStaticV4(id, key, b.mounted(backup.CredentialsDir, backup.KeySessionToken)), nil
}

// mounted is a key of a Secret, or empty. A value made from a file often ends in a line break, which is no part of it.
func (b *bucket) mounted(dir, key string) string {
	value, _ := os.ReadFile(filepath.Join(b.root, dir, key))
	return strings.TrimSpace(string(value))
}

func (b *bucket) encryption() encrypt.ServerSide {
	switch {
	case b.settings.KMS:
		kms, _ := encrypt.NewSSEKMS(b.settings.KMSKeyID, nil) // only a context can fail
		return kms
	case b.settings.Encrypt:
		return encrypt.NewSSE()
	}
	return nil
}

func (b *bucket) explain(doing, name string, err error) error {
	if _, explained := errors.AsType[*backup.Problem](err); err == nil || explained {
		return err
	}
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	if answer.Code == minio.NoSuchKey {
		return backup.ReasonFileMissing.Errorf("%s is missing", name)
	}
	b.current.Store(nil)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch status := answer.StatusCode; {
	case answer.Code == minio.NoSuchBucket:
		return backup.ReasonBucketMissing.Errorf("the store has no bucket %s; create it, or correct s3.bucket", b.settings.Bucket)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return backup.ReasonFileDamaged.Errorf("%s is damaged: it is cut short", name)
	case untrusted:
		return backup.ReasonStoreRefused.Errorf("%s %s: %v; name the store's authority in s3.caSecret", doing, name, err)
	case status >= http.StatusMultipleChoices && status < http.StatusInternalServerError &&
		status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && answer.Code != "RequestTimeout" && answer.Code != minio.NoSuchUpload:
		return backup.ReasonStoreRefused.Errorf("the store refuses %s %s with %s: %s; check the credentials, their rights and s3.region", doing, name, answer.Code, strings.TrimSuffix(answer.Message, "."))
	}
	return backup.ReasonStoreUnreachable.Errorf("%s %s: %v", doing, name, err)
}
