package confgrammar

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
)

// plainInteger is stricter than strconv, as the server is: no plus sign, leading zero or "-0".
var plainInteger = regexp.MustCompile(`^(0|-?[1-9][0-9]*)$`)

func within(bounds catalog.Range, n int64) bool {
	return n >= bounds.Min && (n < 0 || uint64(n) <= bounds.Max)
}

func span(bounds catalog.Range) string {
	return fmt.Sprintf("from %d to %d", bounds.Min, min(bounds.Max, math.MaxInt64))
}

func parseInteger(bounds catalog.Range, text string) (string, *Problem) {
	if !plainInteger.MatchString(text) {
		detail := fmt.Sprintf("must be a whole number %s, with no unit, plus sign, space or leading zero", span(bounds))
		if n, ok := catalog.ParseMemory(strings.TrimPrefix(text, "+")); ok && hasDigit(text) && within(bounds, n) {
			return "", problem("%s; write %d", detail, n)
		}
		return "", problem("%s", detail)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err != nil || !within(bounds, n) {
		return "", &Problem{Detail: "must be " + span(bounds), ByRelease: err == nil}
	}
	return text, nil
}

func parseOctal(bounds catalog.Range, text string) (string, *Problem) {
	n, err := strconv.ParseInt(text, 8, 64)
	if err != nil || !within(bounds, n) {
		return "", problem("must be an octal number from %o to %o", bounds.Min, bounds.Max)
	}
	return strconv.FormatInt(n, 8), nil
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func parseMemory(bounds catalog.Range, text string) (string, *Problem) {
	if strings.HasPrefix(text, "-") && plainInteger.MatchString(text) {
		return parseInteger(bounds, text)
	}
	bytes, found := parseSize(text)
	if found != nil {
		return "", found
	}
	if !within(bounds, bytes) {
		return "", releaseProblem("must be %s bytes", span(bounds))
	}
	return strconv.FormatInt(bytes, 10), nil
}

func parseMemoryOrPercent(bounds catalog.Range, text string) (string, *Problem) {
	number, isShare := strings.CutSuffix(text, "%")
	if !isShare {
		return parseMemory(bounds, text)
	}
	if _, found := parseInteger(catalog.Range{Max: 100}, number); found != nil {
		return "", problem("must be a whole percentage from 0%% to 100%%, or a size such as 100mb")
	}
	return text, nil
}

// parseSize also refuses a unit with no number, which the server reads as 0: mostly "no limit".
func parseSize(text string) (int64, *Problem) {
	if bytes, ok := catalog.ParseMemory(text); ok && hasDigit(text) {
		return bytes, nil
	}
	const detail = "must be a whole number of bytes below 2^63, alone or with one of the units k, kb, m, mb, g and gb"
	if meant, found := respell(text); found {
		return 0, problem("%s; write %s", detail, meant)
	}
	return 0, problem("%s, such as 100mb", detail)
}

var foreignSize = regexp.MustCompile(`^\+?([0-9]{1,19}(?:\.[0-9]{1,9})?) *(?:([kmgt])(i?b?)|b|)$`)

// respell writes a size such as 1Gi, 1.5gb or "2 TB" in the server's units.
func respell(text string) (string, bool) {
	match := foreignSize.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return "", false
	}
	base, units := 1024.0, []string{"", "kb", "mb", "gb"}
	if match[3] == "" {
		base, units = 1000, []string{"", "k", "m", "g"}
	}
	size, _ := strconv.ParseFloat(match[1], 64) // The pattern admits only numbers.
	if match[2] != "" {
		size *= math.Pow(base, float64(1+strings.Index("kmgt", match[2])))
	}
	if size >= math.MaxInt64 {
		return "", false
	}
	count, unit := int64(math.Round(size)), 0
	for ; unit < len(units)-1 && count > 0 && count%int64(base) == 0; unit++ {
		count /= int64(base)
	}
	return strconv.FormatInt(count, 10) + units[unit], true
}
