// Package nearest finds the word that someone probably meant.
package nearest

import (
	"iter"
	"strings"
)

// maxEdits is the most slips that still make a suggestion likely.
const maxEdits = 4

// Word returns the candidate that is the fewest slips away from word, ignoring case, if one is near
// enough. Of equals it takes the first. The cost does not grow with the square of a long word.
func Word(word string, candidates iter.Seq[string]) (best string, found bool) {
	return Within(min(maxEdits, max(1, len(word)/3)), word, candidates)
}

// Within is Word with the caller's limit on the number of slips.
func Within(limit int, word string, candidates iter.Seq[string]) (best string, found bool) {
	word = strings.ToLower(word)
	var rows []int
	for candidate := range candidates {
		if len(candidate)-len(word) > limit || len(word)-len(candidate) > limit {
			continue
		}
		if rows == nil {
			rows = make([]int, 3*(len(word)+1))
		}
		if edits := distance(strings.ToLower(candidate), word, limit, rows); edits <= limit {
			best, found, limit = candidate, true, edits-1
		}
	}
	return best, found
}

// distance counts insertions, deletions, replacements and swaps of neighbours, and gives up past limit.
func distance(a, b string, limit int, rows []int) int {
	width := len(b) + 1
	older, last, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		least := row[0]
		for j := range len(b) {
			edits := last[j]
			if a[i] != b[j] {
				edits = 1 + min(edits, last[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				edits = min(edits, older[j-1]+1)
			}
			row[j+1], least = edits, min(least, edits)
		}
		if least > limit {
			return least
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
