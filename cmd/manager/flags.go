package main

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/certs"
)

type options struct {
	printVersion     bool
	namespace        string
	watchNamespaces  []string
	agentImage       string
	agentImageVolume bool
	leaderElect      bool
	shutdownDelay    time.Duration
	enableHTTP2      bool
	probeAddress     string
	pprofAddress     string
	logging          zap.Options

	metricsAddress string
	metricsSecure  bool
	metricsCert    certFiles

	webhookHost          string
	webhookPort          int
	webhookCertMode      certs.Mode
	webhookCert          certFiles
	webhookService       string
	webhookConfiguration string
}

// certFiles locates a certificate and its key.
type certFiles struct{ dir, cert, key string }

func (f *certFiles) bind(flags *flag.FlagSet, server string) {
	flags.StringVar(&f.dir, server+"-cert-path", "", "Directory that holds the "+server+" server's certificate and key.")
	flags.StringVar(&f.cert, server+"-cert-name", "tls.crt", "Name of the certificate file in --"+server+"-cert-path.")
	flags.StringVar(&f.key, server+"-cert-key", "tls.key", "Name of the key file in --"+server+"-cert-path.")
}

func (f *certFiles) certFile() string { return filepath.Join(f.dir, f.cert) }
func (f *certFiles) keyFile() string  { return filepath.Join(f.dir, f.key) }

func parseFlags(flags *flag.FlagSet, args []string) (*options, error) {
	o := &options{webhookPort: 9443}
	flags.BoolVar(&o.printVersion, "version", false, "Print the version and exit.")
	flags.StringVar(&o.namespace, "operator-namespace", "",
		"Namespace of the webhook Service, its certificates and the leader's Lease. Defaults to the pod's own.")
	flags.Func("watch-namespace", "A `namespace` to reconcile; repeat it, or separate names with commas. Defaults to all.", o.addWatchNamespaces)
	flags.StringVar(&o.agentImage, "agent-image", "", "Image from which Valkey pods copy /valkey-agent, and which runs backups. Defaults to the operator's own.")
	flags.BoolVar(&o.agentImageVolume, "agent-image-volume", false, "Mount that image in new Valkey pods, in place of an init container. Every node must support image volumes.")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "Run the controllers on one replica at a time. Every replica serves webhooks.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second, "How long webhooks are still served after the controllers have stopped.")
	flags.BoolVar(&o.enableHTTP2, "enable-http2", false, "Offer HTTP/2 on the webhook and metrics servers.")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz.")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "Address of /debug/pprof, which has no authentication, such as 127.0.0.1:6060; 0 turns it off.")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "0", "Address of /metrics, such as :8443; 0 turns it off.")
	flags.BoolVar(&o.metricsSecure, "metrics-secure", true, "Serve metrics over HTTPS, and only to callers that RBAC allows to get /metrics.")
	o.metricsCert.bind(flags, "metrics")
	flags.Func("webhook-bind-address", "The `address` of the webhook server. (default \":9443\")", o.setWebhookAddress)
	flags.Var(&o.webhookCertMode, "webhook-cert-mode",
		"Source of the webhook certificate: cert-manager, self-managed or files. Defaults to files with --webhook-cert-path, else self-managed.")
	o.webhookCert.bind(flags, "webhook")
	flags.StringVar(&o.webhookService, "webhook-service-name", "valkey-operator-webhook-service", "Service through which the API server calls the webhooks.")
	flags.StringVar(&o.webhookConfiguration, "webhook-configuration-name", "valkey-operator-validating-webhook-configuration",
		"ValidatingWebhookConfiguration that gets the CA.")
	o.logging.BindFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: write flags as --name=value", flags.Arg(0))
	}
	if o.webhookCertMode == "" {
		o.webhookCertMode = certs.ModeSelfManaged
		if o.webhookCert.dir != "" {
			o.webhookCertMode = certs.ModeFiles
		}
	}
	return o, o.check()
}

func (o *options) check() error {
	switch files := o.webhookCertMode == certs.ModeFiles; {
	case files && o.webhookCert.dir == "":
		return errors.New("--webhook-cert-mode=files needs --webhook-cert-path, the directory of the certificate and key")
	case !files && o.webhookCert.dir != "":
		return fmt.Errorf("--webhook-cert-mode=%s does not read --webhook-cert-path: remove one of them", o.webhookCertMode)
	case !o.metricsSecure && o.metricsCert.dir != "":
		return errors.New("--metrics-secure=false does not read --metrics-cert-path: remove one of them")
	case o.shutdownDelay < 0:
		return fmt.Errorf("--shutdown-delay=%s is negative: use 0 or more", o.shutdownDelay)
	}
	return nil
}

func (o *options) addWatchNamespaces(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			return fmt.Errorf("%q is not a namespace name: %s", name, faults[0])
		}
		if !slices.Contains(o.watchNamespaces, name) {
			o.watchNamespaces = append(o.watchNamespaces, name)
		}
	}
	return nil
}

func (o *options) setWebhookAddress(address string) error {
	host, portText, splitErr := net.SplitHostPort(address)
	port, parseErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || parseErr != nil || port == 0 {
		return errors.New("use HOST:PORT or :PORT, with a port from 1 to 65535")
	}
	o.webhookHost, o.webhookPort = host, int(port)
	return nil
}

// tlsOptions configure a server; a nil source leaves it its own certificate.
// HTTP/2 is off unless asked for, because its stream resets let one client exhaust a server.
func (o *options) tlsOptions(source certs.Source) []func(*tls.Config) {
	return []func(*tls.Config){func(config *tls.Config) {
		if !o.enableHTTP2 {
			config.NextProtos = []string{"http/1.1"}
		}
		if source != nil {
			config.GetCertificate = source.GetCertificate
		}
	}}
}
