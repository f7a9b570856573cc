package command

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/preflight"
	"valkey.io/valkey-operator/webhooks/validation"
)

type preflightFlags struct {
	allNamespaces    bool
	warningsAsErrors bool
	output           outputFormat
}

func preflightCommand(cluster *connection) *cobra.Command {
	var flags preflightFlags
	command := &cobra.Command{
		Use:   "preflight",
		Short: "List what needs attention in a live cluster before an upgrade",
		Long: `Read the stored objects, under upstream's CRDs or this operator's, and list each with its fix: what the
rules would refuse, and scheduling or TLS that was pruned but survives in the last-applied annotation.
It reads all namespaces unless -n names one, and writes nothing.

Exit codes: 0 no errors, 1 errors found, 2 something could not be read, or bad usage.`,
		Example: `  kubectl valkey preflight
  kubectl valkey preflight -n shop -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, _ []string) error { return flags.run(command, cluster) },
	}
	command.Flags().BoolVarP(&flags.allNamespaces, "all-namespaces", "A", false, "read all namespaces even if -n names one")
	command.Flags().BoolVar(&flags.warningsAsErrors, "warnings-as-errors", false, "exit with 1 if there is a warning")
	flags.output.bind(command)
	return command
}

func (f *preflightFlags) run(command *cobra.Command, cluster *connection) error {
	s, err := cluster.open(command)
	if err != nil {
		return err
	}
	// An upgrade changes the CRDs for everyone, so the context's own namespace does not narrow the check.
	namespace := *cluster.flags.Namespace
	if f.allNamespaces {
		namespace = ""
	}
	// A list in a mistyped namespace is empty, which would pass.
	if namespace != "" {
		if _, err := s.Kubernetes.CoreV1().Namespaces().Get(command.Context(), namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return fmt.Errorf("there is no namespace %q; correct -n, or leave it out to check all", namespace)
		}
	}
	report, err := preflight.Run(command.Context(), s.Client, namespace)
	if err != nil {
		return err
	}
	if err := f.output.write(command.OutOrStdout(), report, preflightText(report, namespace)); err != nil {
		return err
	}
	switch {
	case len(report.Unreadable) > 0:
		return exitUnusable
	case report.Summary.Errors > 0 || f.warningsAsErrors && report.Summary.Warnings > 0:
		return exitRefused
	}
	return nil
}

func preflightText(report *preflight.Report, namespace string) string {
	if !report.Installed {
		return line("this cluster has no CRDs of valkey.io, so there is nothing to upgrade")
	}
	var text strings.Builder
	for _, object := range report.Objects {
		text.WriteString(line("%s %s/%s", object.Kind, object.Namespace, object.Name))
		lost := false
		for _, finding := range object.Findings {
			text.WriteString(line("  %s: %s: %s [%s]", finding.Severity, finding.Field, finding.Message, finding.Rule))
			if value, err := json.Marshal(finding.LastApplied); finding.Rule == validation.RuleLegacyFieldsLost && err == nil {
				lost = true
				text.WriteString(line("    last applied: %s", value))
			}
		}
		if lost {
			text.WriteString(line("  that manifest, for v1alpha2: kubectl apply view-last-applied %s/%s -n %s | kubectl valkey migrate -f -",
				strings.ToLower(object.Kind), object.Name, object.Namespace))
		}
		text.WriteString("\n")
	}
	for _, problem := range report.Unreadable {
		text.WriteString(line("error: not checked: %s", problem))
	}
	scope := "all namespaces"
	if namespace != "" {
		scope = fmt.Sprintf("namespace %q", namespace)
	}
	summary := fmt.Sprintf("checked %s in %s: %s, %s", counted(report.Summary.Checked, "object"), scope,
		counted(report.Summary.Errors, "error"), counted(report.Summary.Warnings, "warning"))
	if len(report.Unreadable) > 0 {
		summary += "; the check is incomplete"
		if namespace == "" {
			summary += " (-n checks one namespace)"
		}
	}
	return text.String() + line("%s", summary)
}
