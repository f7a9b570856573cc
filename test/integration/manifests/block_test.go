package manifests_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/test/integration/apiserver"
	"valkey.io/valkey-operator/test/integration/manifests"
)

var (
	hereDocument   = regexp.MustCompile(`(?s)([^\n]*<<-? ?['"]?(?:EOF|YAML)\b[^\n]*)\n(.*?\n)\s*(?:EOF|YAML)\n`)
	redirection    = regexp.MustCompile(`> ?(\S+\.ya?ml)`)
	hiddenManifest = regexp.MustCompile(`(?m)^\s*(apiVersion|spec):`)
	separator      = regexp.MustCompile(`(?m)^---\n`)
	fileComment    = regexp.MustCompile(`\A#.*?([\w.-]+\.ya?ml)\b`)
)

func checkBlock(ctx context.Context, block manifests.Block) error {
	var errs []error
	checkAll := func(text string) {
		for _, document := range separator.Split(text, -1) {
			if strings.TrimSpace(document) != "" {
				errs = append(errs, checkDocument(ctx, block, document))
			}
		}
	}
	switch block.Language {
	case "yaml":
		checkAll(block.Text)
	case "json":
		return json.Unmarshal([]byte(block.Text), new(any))
	case "sh", "console", "text", "diff", "go", "promql", "mermaid":
		for _, match := range hereDocument.FindAllStringSubmatch(block.Text, -1) {
			text := match[2]
			if file := redirection.FindStringSubmatch(match[1]); file != nil {
				text = "# " + file[1] + "\n" + text
			}
			checkAll(text)
		}
		if hiddenManifest.MatchString(hereDocument.ReplaceAllString(block.Text, "")) {
			errs = append(errs, errors.New("this holds a manifest: move it to a yaml block, or to a here-document that ends in EOF"))
		}
	default:
		return fmt.Errorf("the language %q is unknown: name one after the fence, or add it to checkBlock", block.Language)
	}
	return errors.Join(errs...)
}

func checkDocument(ctx context.Context, block manifests.Block, text string) error {
	var fields map[string]any
	if err := yaml.UnmarshalStrict([]byte(text), &fields); err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(fields))
	file := fileComment.FindStringSubmatch(text)
	whole := fields["apiVersion"] != nil && fields["kind"] != nil
	switch {
	case whole && isForeign(fields):
		AddReportEntry("parsed only, for want of its schema", fields["apiVersion"], ReportEntryVisibilityFailureOrVerbose)
		return nil
	case whole, len(keys) > 0 && within(keys, []string{"apiVersion", "kind", "metadata", "spec", "status"}):
		example, err := newExample(block, text, fields)
		if err != nil {
			return err
		}
		return example.check(ctx)
	case file == nil:
		return errors.New("this is neither a manifest nor a fragment of one: start it with a comment that names its file, such as # values.yaml")
	case strings.Contains(file[1], "values"):
		return renderValues(ctx, keys, text)
	default:
		AddReportEntry("parsed only", file[1], ReportEntryVisibilityFailureOrVerbose)
		return nil
	}
}

// isForeign lists its groups, so that a misspelt one is not taken for someone else's.
func isForeign(fields map[string]any) bool {
	group, _, _ := strings.Cut(fmt.Sprint(fields["apiVersion"]), "/")
	return strings.HasSuffix(group, ".toolkit.fluxcd.io") ||
		slices.Contains([]string{"argoproj.io", "cert-manager.io", "kind.x-k8s.io", "kustomize.config.k8s.io", "monitoring.coreos.com"}, group)
}

func within(keys, known []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(known, key) })
}

// renderValues gives the values to each chart that has their keys, until one takes them.
func renderValues(ctx context.Context, keys []string, text string) error {
	var errs []error
	for path, content := range files("config/charts/*/values.schema.json") {
		var schema struct{ Properties map[string]any }
		if err := json.Unmarshal([]byte(content), &schema); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !within(keys, slices.Collect(maps.Keys(schema.Properties))) {
			continue
		}
		err := render(ctx, filepath.Dir(path), text)
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, fmt.Errorf("no chart takes these values of %v", keys))...)
}

func render(ctx context.Context, chart, values string) error {
	command := exec.CommandContext(ctx, "helm", "template", "example", apiserver.Path(chart),
		"--kubeconfig", server.Kubeconfig, "--kube-version=1.34.0", "--values=-")
	command.Stdin = strings.NewReader(values)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("helm template %s: %w\n%s", chart, err, output)
	}
	return nil
}
