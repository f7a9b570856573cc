package apiserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks"
)

// Install installs the shipped CRDs, over the legacy ones if they are there, and the
// shipped webhook configuration. Both point at the address where StartOperator serves.
func (s *Server) Install(ctx context.Context) error {
	files, err := filepath.Glob(Path("config/crd/bases/*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := s.installCRD(ctx, file); err != nil {
			return fmt.Errorf("install %s: %w", file, err)
		}
	}
	configuration, err := readManifest[admissionv1.ValidatingWebhookConfiguration](Path("config/webhook/manifests.yaml"), "ValidatingWebhookConfiguration")
	if err != nil {
		return err
	}
	for i, hook := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{
			URL: s.webhookURL(*hook.ClientConfig.Service.Path), CABundle: s.serving.LocalServingCAData,
		}
	}
	if err := s.Client.Create(ctx, configuration); err != nil {
		return err
	}
	if err := s.awaitWebhooks(ctx, "admission webhook", "failed calling webhook"); err != nil {
		return err
	}
	return os.RemoveAll(s.kubectlCache())
}

func (s *Server) installCRD(ctx context.Context, file string) error {
	shipped, err := readManifest[apiextensionsv1.CustomResourceDefinition](file, "CustomResourceDefinition")
	if err != nil {
		return err
	}
	if len(shipped.Spec.Versions) > 1 {
		shipped.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig: &apiextensionsv1.WebhookClientConfig{
					URL: s.webhookURL(webhooks.PathConvert), CABundle: s.serving.LocalServingCAData,
				},
			},
		}
	}
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: shipped.Name}}
		_, err := controllerutil.CreateOrUpdate(ctx, s.Client, crd, func() error {
			crd.Spec = shipped.Spec
			return nil
		})
		return err
	})
	if err != nil {
		return err
	}
	return envtest.WaitForCRDs(s.Config, []*apiextensionsv1.CustomResourceDefinition{shipped},
		envtest.CRDInstallOptions{MaxTime: patience, PollInterval: pollInterval})
}

func (s *Server) webhookURL(path string) *string {
	return new("https://" + net.JoinHostPort(s.serving.LocalServingHost, strconv.Itoa(s.serving.LocalServingPort)) + path)
}

// awaitWebhooks waits until a dry run of a bad object of each kind fails with one of the given texts.
func (s *Server) awaitWebhooks(ctx context.Context, texts ...string) error {
	for kind, spec := range map[string]map[string]any{
		v1alpha2.KindValkeyCluster: {"terminationGracePeriodSeconds": int64(1), "shards": int64(1)},
		v1alpha2.KindValkey:        {"terminationGracePeriodSeconds": int64(1)},
		v1alpha2.KindValkeyNode:    {"terminationGracePeriodSeconds": int64(1)},
	} {
		err := await(ctx, func(ctx context.Context) error {
			probe := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
			probe.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind))
			probe.SetNamespace(metav1.NamespaceDefault)
			probe.SetName("webhook-probe")
			err := s.Client.Create(ctx, probe, client.DryRunAll)
			if err == nil {
				return errors.New("a bad object was accepted")
			}
			for _, text := range texts {
				if strings.Contains(err.Error(), text) {
					return nil
				}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("wait for the %s webhook: %w", kind, err)
		}
	}
	return nil
}

func (s *Server) addOperatorUser(ctx context.Context, shippedRBAC bool) error {
	user := envtest.User{Name: OperatorUsername}
	if !shippedRBAC {
		user.Groups = []string{"system:masters"}
	}
	added, err := s.env.AddUser(user, &rest.Config{QPS: -1})
	if err != nil {
		return err
	}
	s.OperatorConfig, s.operator = added.Config(), added
	if !shippedRBAC {
		return nil
	}
	role, err := readManifest[rbacv1.ClusterRole](Path("config/rbac/role.yaml"), "ClusterRole")
	if err != nil {
		return err
	}
	return errors.Join(s.Client.Create(ctx, role), s.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: OperatorUsername}},
	}))
}

// readManifest returns a file's first document of the given kind.
func readManifest[T any, P interface {
	*T
	client.Object
}](path, kind string) (P, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read a generated manifest (make generate writes it): %w", err)
	}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(data)))
	for {
		object := P(new(T))
		switch err := decoder.Decode(object); {
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s holds no %s", path, kind)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case object.GetObjectKind().GroupVersionKind().Kind == kind:
			return object, nil
		}
	}
}
