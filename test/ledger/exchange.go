package ledger

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/valkey-io/valkey-go"
)

// build marks the words that are keys, by which a cluster client routes.
func build(client valkey.Client, commands []command) []valkey.Completed {
	built := make([]valkey.Completed, len(commands))
	for i, words := range commands {
		partial := client.B().Arbitrary(words[0])
		for _, word := range words[1:] {
			if strings.HasPrefix(word, keyPrefix) {
				partial = partial.Keys(word)
			} else {
				partial = partial.Args(word)
			}
		}
		built[i] = partial.Build()
	}
	return built
}

// refusal is the first error among the answers to an entry's writes, those inside an EXEC included.
func refusal(results []valkey.ValkeyResult) error {
	for _, result := range results {
		answer, err := result.ToAny()
		parts, _ := answer.([]any)
		for _, part := range parts {
			failure, _ := part.(error)
			err = cmp.Or(err, failure)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// intact compares the answers to the record's reads. An error means that they tell nothing about the data.
func (r record) intact(results []valkey.ValkeyResult) (bool, error) {
	same := true
	for i, result := range results {
		answer, err := result.ToAny()
		if err != nil && !valkey.IsValkeyNil(err) && !says(err, "WRONGTYPE", "NOGROUP", noSuchFunction) {
			return false, err
		}
		same = same && err == nil && fmt.Sprint(answer) == r.want[i]
	}
	return same, nil
}

// says tells whether a server answered with one of these errors.
func says(err error, texts ...string) bool {
	answer, answered := valkey.IsValkeyErr(err)
	for _, text := range texts {
		if answered && strings.Contains(answer.Error(), text) {
			return true
		}
	}
	return false
}
