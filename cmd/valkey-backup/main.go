// Command valkey-backup moves data between an object's servers and a store or another server, in a pod of its own.
// It needs no Kubernetes credentials: the operator sends it requests, and puts its reports in the status.
package main

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/internal/install"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/archiver"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/importer"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/recovery"
)

const usage = `usage:
  valkey-backup archive [FLAGS]   take backups, and archive the replication streams
  valkey-backup recover [FLAGS]   fill the servers from the store
  valkey-backup import [FLAGS]    fill the servers from a live Redis or Valkey
  valkey-backup install DIR       copy this program into DIR`

const (
	// archiverHeap has the collector run before garbage doubles the buffers.
	archiverHeap = 64 << 20
	maxRequest   = 1 << 20
)

type worker interface {
	Run(context.Context)
	Answer(backup.Request) backup.Report
}

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stdout, nil)))
	if err := dispatch(os.Args[1:]); err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	switch {
	case len(args) >= 1 && args[0] == "archive":
		debug.SetMemoryLimit(archiverHeap)
		return run(args, archiver.New)
	case len(args) >= 1 && args[0] == "recover":
		return run(args, recovery.New)
	case len(args) >= 1 && args[0] == "import":
		return run(args, importer.New)
	case len(args) == 2 && args[0] == "install":
		return install.Self(filepath.Join(args[1], backup.Program))
	}
	return errors.New(usage)
}

func run[W worker](args []string, create func(backup.Settings, string) W) error {
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	root := flags.String("root", "/", "the folder that holds the mounts, to run outside a container")
	address := flags.String("listen", fmt.Sprint(":", backup.Port), "where to take the operator's requests")
	_ = flags.Parse(args[1:]) // it exits on an error
	var settings backup.Settings
	data, err := os.ReadFile(filepath.Join(*root, backup.SettingsDir, backup.SettingsFile))
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil {
		return fmt.Errorf("reading the settings: %w", err)
	}
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	listener, err := (&net.ListenConfig{}).Listen(stopping, "tcp", *address)
	if err != nil {
		return err
	}
	w := create(settings, *root)
	server := &http.Server{Handler: answer(w, settings.Token()), ReadTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with the process
	w.Run(stopping)
	// A recovery that is done goes on saying so, until the operator has stored that.
	<-stopping.Done()
	return nil
}

func answer(w worker, token string) http.HandlerFunc {
	return func(response http.ResponseWriter, r *http.Request) {
		var request backup.Request
		if !hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) {
			http.Error(response, "only the operator may ask", http.StatusUnauthorized)
		} else if err := json.NewDecoder(http.MaxBytesReader(response, r.Body, maxRequest)).Decode(&request); err != nil {
			http.Error(response, err.Error(), http.StatusBadRequest)
		} else {
			_ = json.NewEncoder(response).Encode(w.Answer(request)) // the operator asks again
		}
	}
}
