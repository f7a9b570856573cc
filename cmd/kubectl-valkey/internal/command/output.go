package command

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// outputFormat is the value of -o.
type outputFormat string

const (
	formatText outputFormat = "text"
	formatJSON outputFormat = "json"
)

func (f *outputFormat) bind(command *cobra.Command) {
	command.Flags().StringVarP((*string)(f), "output", "o", string(formatText), "text or json")
	completeFlag(command, "output", cobra.FixedCompletions([]string{string(formatText), string(formatJSON)}, cobra.ShellCompDirectiveNoFileComp))
}

// checkOutput runs before every command. Not all of them have the flag.
func checkOutput(command *cobra.Command, _ []string) error {
	if flag := command.Flag("output"); flag != nil && flag.Value.String() != string(formatText) && flag.Value.String() != string(formatJSON) {
		return fmt.Errorf("unknown output format %q; use text or json", flag.Value)
	}
	return nil
}

// write prints value as JSON, or else its text.
func (f outputFormat) write(out io.Writer, value any, text string) error {
	if f == formatText {
		_, err := io.WriteString(out, text)
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// say prints one line of a command's result.
func say(command *cobra.Command, format string, args ...any) error {
	_, err := io.WriteString(command.OutOrStdout(), line(format, args...))
	return err
}

// remark prints one line to standard error.
func remark(command *cobra.Command, format string, args ...any) {
	command.PrintErr(line(format, args...))
}

// refuse says why a request was not carried out, and returns the exit code for that.
func refuse(command *cobra.Command, format string, args ...any) error {
	remark(command, "error: "+format, args...)
	return exitRefused
}

// line formats one line. A key, a file name or a message may hold control characters, which are replaced.
func line(format string, args ...any) string {
	return fault.OneLine(fmt.Sprintf(format, args...)) + "\n"
}
