package confgrammar

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/agent"
)

// ownGrammars are the parsers and checks that the server has by hand, which probing cannot reveal.
// Lists are split at single spaces, as CONFIG SET does; a file would allow more.
var ownGrammars = map[string]func(text string) (string, *Problem){
	"save":                              parseSave,
	"client-output-buffer-limit":        parseBufferLimits,
	"oom-score-adj-values":              parseOOMScores,
	"latency-tracking-info-percentiles": parsePercentiles,
	"replicaof":                         parseReplicaOf,
	"proc-title-template":               parseTitleTemplate,
	"appendfilename":                    parseAppendFileName,
	"cluster-announce-client-ipv4":      address("IPv4", "192.0.2.1", netip.Addr.Is4),
	"cluster-announce-client-ipv6":      address("IPv6", "2001:db8::1", netip.Addr.Is6),
	"cluster-announce-hostname":         matching(`^[A-Za-z0-9.-]{0,255}$`, "must be a host name of at most 255 letters, digits, '-' and '.'"),
	"cluster-announce-human-nodename":   matching(`^[^!#$%&()*+;<>?@[\]^{|}~]*$`, "must have none of the characters !#$%&()*+;<>?@[]^{|}~"),
	"cluster-config-file":               matching(`.`, "must name a file, such as nodes.conf"),
	"hash-seed":                         parseHashSeed,
	"rdma-bind":                         parseAddressList,
}

// number reads a word as strtoll does, which allows a sign and leading zeros.
func number(word string, least, greatest int64) (string, bool) {
	n, err := strconv.ParseInt(word, 10, 64)
	return strconv.FormatInt(n, 10), err == nil && n >= least && n <= greatest
}

func parseSave(text string) (string, *Problem) {
	if text == "" {
		return "", nil
	}
	words := strings.Split(text, " ")
	ok := len(words)%2 == 0
	for i := 0; ok && i < len(words); i++ {
		if i%2 == 0 {
			words[i], ok = number(words[i], 1, math.MaxInt64)
		} else {
			words[i], ok = number(words[i], 0, math.MaxInt32)
		}
	}
	if !ok {
		return "", problem(`must be pairs of seconds (at least 1) and changes (0 to %d), such as "900 1 300 10"; "" turns snapshots off`, math.MaxInt32)
	}
	return strings.Join(words, " "), nil
}

func parseBufferLimits(text string) (string, *Problem) {
	const form = `must be groups of a class, a hard limit, a soft limit and seconds, such as "replica 256mb 64mb 60"`
	words := strings.Split(text, " ")
	if len(words)%4 != 0 {
		return "", problem(form)
	}
	limits := map[string]string{}
	for group := range slices.Chunk(words, 4) {
		class, found := parseChoice([]string{"normal", "replica", "slave", "pubsub"}, group[0])
		if found != nil {
			return "", &Problem{Detail: form + "; a class " + found.Detail, ByRelease: found.ByRelease}
		}
		var sizes [2]int64
		for i := range sizes {
			if sizes[i], found = parseSize(group[1+i]); found != nil {
				return "", problem("%s; a limit %s", form, found.Detail)
			}
		}
		seconds, ok := number(group[3], 0, math.MaxInt32)
		if !ok {
			return "", problem("%s; seconds must be a whole number from 0 to %d", form, math.MaxInt32)
		}
		limits[strings.Replace(class, "slave", "replica", 1)] = fmt.Sprint(sizes, seconds)
	}
	return fmt.Sprint(limits), nil
}

func parseOOMScores(text string) (string, *Problem) {
	words := strings.Split(text, " ")
	ok := len(words) == 3
	for i := 0; ok && i < len(words); i++ {
		words[i], ok = number(words[i], -2000, 2000)
	}
	if !ok {
		return "", problem(`must be three whole numbers from -2000 to 2000, for a primary, a replica and a child process, such as "0 200 800"`)
	}
	return strings.Join(words, " "), nil
}

var decimal = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$`)

func parsePercentiles(text string) (string, *Problem) {
	if text == "" {
		return "", nil
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		match := decimal.FindStringSubmatch(word)
		share, err := strconv.ParseFloat(word, 64)
		// The server refuses a number that is too small to tell from zero.
		if match == nil || err != nil || share < 0 || share > 100 || share == 0 && strings.Trim(match[1], "0.") != "" {
			return "", problem(`must be decimal numbers from 0 to 100 with one space between them, such as "50 99 99.9"`)
		}
		words[i] = strconv.FormatFloat(share, 'g', -1, 64)
	}
	return strings.Join(words, " "), nil
}

// parseReplicaOf allows any spacing, because only a file sets the directive.
func parseReplicaOf(text string) (string, *Problem) {
	words := fileWords(text)
	if text == "" || len(words) == 2 && sameWord("no", words[0]) && sameWord("one", words[1]) {
		return "", nil
	}
	if len(words) == 2 && !strings.ContainsAny(text, `"'`) {
		if port, ok := number(words[1], 0, math.MaxUint16); ok {
			return words[0] + " " + port, nil
		}
	}
	return "", problem(`must be a host and a port with a space between them, such as "primary.example 6379", or "no one"`)
}

func parseAddressList(text string) (string, *Problem) {
	const most = 16
	words := fileWords(text)
	if len(words) > most {
		return "", problem("must be at most %d addresses", most)
	}
	return strings.Join(words, " "), nil
}

func fileWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' })
}

var titleVariables = []string{"title", "listen-addr", "server-mode", "port", "tls-port", "unixsocket", "config-file"}

var titlePart = regexp.MustCompile(`\{\{|\{[^}]*\}?`)

func parseTitleTemplate(text string) (string, *Problem) {
	for _, part := range titlePart.FindAllString(text, -1) {
		name, closed := strings.CutSuffix(part[1:], "}")
		if part != "{{" && (!closed || !slices.Contains(titleVariables, name)) {
			return "", &Problem{
				Detail:    fmt.Sprintf(`may use only the variables {%s}; write "{{" for a brace`, strings.Join(titleVariables, "}, {")),
				ByRelease: closed && WellFormed(name),
			}
		}
	}
	return text, nil
}

// BlankTitle reports whether a proc-title-template gives no text at the moment that the server checks it.
func BlankTitle(template string, mode agent.Mode) bool {
	blank := []string{"{title}", "", "{unixsocket}", "", " ", ""}
	if mode != agent.ModeCluster {
		blank = append(blank, "{server-mode}", "")
	}
	return strings.NewReplacer(blank...).Replace(template) == ""
}

func parseAppendFileName(text string) (string, *Problem) {
	// The longest file that the server derives from the name must fit a folder.
	const longest = 255 - len("temp-") - len(".manifest")
	if text == "" || len(text) > longest || strings.ContainsAny(text, `/\`) {
		return "", problem("must be a file name of 1 to %d bytes with no folder, such as appendonly.aof", longest)
	}
	return text, nil
}

func address(family, example string, inFamily func(netip.Addr) bool) func(string) (string, *Problem) {
	return func(text string) (string, *Problem) {
		if text == "" {
			return "", nil
		}
		parsed, err := netip.ParseAddr(text)
		if err != nil || !inFamily(parsed) || parsed.Zone() != "" {
			return "", problem("must be an %s address, such as %s", family, example)
		}
		return parsed.String(), nil
	}
}

func matching(pattern, detail string) func(string) (string, *Problem) {
	compiled := regexp.MustCompile(pattern)
	return func(text string) (string, *Problem) {
		if !compiled.MatchString(text) {
			return "", &Problem{Detail: detail}
		}
		return text, nil
	}
}

func parseHashSeed(text string) (string, *Problem) {
	const longest = 256
	if len(text) > longest {
		return "", releaseProblem("must be at most %d bytes long", longest)
	}
	return text, nil
}
