// Package objectstore runs SeaweedFS as a real S3 server, for tests.
package objectstore

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// The server's one bucket, and its one login.
const (
	Bucket      = "backups"
	AccessKeyID = "test"
	SecretKey   = "testsecret"
)

var parts = []string{"master", "volume", "filer", "s3"}

// Server is an S3 server. Its data outlasts Kill.
type Server struct {
	*loopback.Process
	Log loopback.Log
	// Endpoint is its URL, and TLSEndpoint that under a certificate which CA has signed.
	Endpoint, TLSEndpoint, CA string
	Client                    *minio.Client

	ip, dir string
	// grpc is the first of four ports. It is random, since the server names sockets in /tmp by port alone.
	grpc int
}

// Start returns once the bucket takes writes. ip is one of this machine's own, on which the server takes several fixed ports.
func Start(ctx context.Context, ip string) (s *Server, err error) {
	s = &Server{ip: ip, grpc: 20000 + 4*rand.IntN(3000), Endpoint: "http://" + ip + ":8333", TLSEndpoint: "https://" + ip + ":8334"}
	if s.dir, err = loopback.ShortTempDir(); err != nil {
		return nil, err
	}
	files, err := loopback.NewCertificate("store", func(leaf *x509.Certificate) { leaf.IPAddresses = []net.IP{net.ParseIP(ip)} })
	s.CA = files["ca.crt"]
	files["s3.json"] = fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`, AccessKeyID, SecretKey)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	}
	if err == nil {
		s.Client, err = minio.New(ip+":8333", &minio.Options{Creds: credentials.NewStaticV4(AccessKeyID, SecretKey, ""), Region: "us-east-1", MaxRetries: 1, Transport: &http.Transport{}})
	}
	if err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Restart starts a server that was killed.
func (s *Server) Restart(ctx context.Context) (err error) {
	command := exec.Command("weed", "-logtostderr", "server", "-dir=.", "-ip="+s.ip, "-ip.bind="+s.ip, "-master.telemetry=false", "-master.electionTimeout=200ms",
		"-volume.max=100", "-volume.preStopSeconds=0", "-volume.minFreeSpace=100MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.port.https=8334", "-s3.cert.file=tls.crt", "-s3.key.file=tls.key")
	for i, part := range parts {
		command.Args = append(command.Args, fmt.Sprintf("-%s.port.grpc=%d", part, s.grpc+i))
	}
	// Making a second volume waits 15 s after a start.
	command.Dir, command.Env = s.dir, []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	if s.Process, err = loopback.Start(command, &s.Log); err != nil {
		return fmt.Errorf("start SeaweedFS (make test puts weed on PATH): %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for ; !s.Exited() && ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		_ = s.Client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}) // the write fails too
		// A small file would stay with its metadata, and prove nothing of the volumes.
		if err = s.Put(ctx, ".ready", strings.Repeat("x", 1<<16)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("SeaweedFS did not come up: %w\n%s", err, &s.Log)
}

// Stop kills the server and removes its data.
func (s *Server) Stop() error {
	if s.Process != nil {
		s.Kill()
	}
	for i, part := range parts {
		_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, s.grpc+i)) // it may not have come that far
	}
	return os.RemoveAll(s.dir)
}

// Put writes a file.
func (s *Server) Put(ctx context.Context, key, content string) error {
	_, err := s.Client.PutObject(ctx, Bucket, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	return err
}

// Get reads a file.
func (s *Server) Get(ctx context.Context, key string) (string, error) {
	file, err := s.Client.GetObject(ctx, Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(file)
	return string(content), err
}

// Delete removes a file.
func (s *Server) Delete(ctx context.Context, key string) error {
	return s.Client.RemoveObject(ctx, Bucket, key, minio.RemoveObjectOptions{})
}

// Keys lists the files under a prefix.
func (s *Server) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	for object := range s.Client.ListObjectsIter(ctx, Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		keys = append(keys, object.Key)
	}
	return keys, nil
}

// Encryption is the kind of server-side encryption that a file has.
func (s *Server) Encryption(ctx context.Context, key string) (string, error) {
	info, err := s.Client.StatObject(ctx, Bucket, key, minio.StatObjectOptions{})
	return info.Metadata.Get("X-Amz-Server-Side-Encryption"), err
}
