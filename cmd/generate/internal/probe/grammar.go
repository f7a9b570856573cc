package probe

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
)

// junk is a value that only free text accepts. The complaint about it names the type.
const junk = "@/@"

var (
	choicesComplaint = regexp.MustCompile(`must be one of the following: (.+)`)
	lettersComplaint = regexp.MustCompile(`character\. Use '(.+)'`)
	rangeComplaint   = regexp.MustCompile(`must be between (-?\d+) and (\d+) inclusive`)

	numericComplaints = map[string]catalog.Type{
		"parsed into an integer":    catalog.TypeInteger,
		"parsed as an octal number": catalog.TypeOctal,
		"a memory value":            catalog.TypeMemory,
		"a memory or percent value": catalog.TypeMemoryOrPercent,
	}
)

// parse returns the server's complaint about a value, without applying it.
func (p *prober) parse(directive *catalog.Directive, value string) (complaint string, err error) {
	if directive.Mutable {
		return p.parseLive(directive.Name, value)
	}
	return p.parseLine(directive.Name + " " + strconv.Quote(value))
}

// parseLive adds a broken pair: CONFIG SET parses pairs in order, and applies none if one fails.
func (p *prober) parseLive(name, value string) (complaint string, err error) {
	broken := "hz"
	if name == broken {
		broken = "timeout"
	}
	complaint, err = p.server.configSet(name, value, broken, junk)
	if strings.Contains(complaint, "argument '"+broken+"'") {
		return "", err
	}
	if complaint == "" && err == nil {
		return "", fmt.Errorf("the server took %q for %s", junk, broken)
	}
	return complaint, err
}

func (p *prober) grammar(directive *catalog.Directive) error {
	complaint, err := p.parse(directive, junk)
	if err != nil {
		return err
	}
	for phrase, numeric := range numericComplaints {
		if strings.Contains(complaint, phrase) {
			directive.Type = numeric
			return p.numericRange(directive)
		}
	}
	if match := choicesComplaint.FindStringSubmatch(complaint); match != nil {
		directive.Type, directive.Values = catalog.TypeEnum, strings.Split(match[1], ", ")
		complaint, err = p.parse(directive, directive.Values[0]+" "+directive.Values[0])
		if complaint == "" {
			directive.Type = catalog.TypeFlags
		}
		return err
	}
	if match := lettersComplaint.FindStringSubmatch(complaint); match != nil {
		directive.Type, directive.Values = catalog.TypeLetters, strings.Split(match[1], "")
		return nil
	}
	directive.Type = catalog.TypeSpecial
	if strings.Contains(complaint, "must be 'yes' or 'no'") {
		directive.Type = catalog.TypeBool
	} else if complaint == "" {
		// Only a file tells one piece of text from a list.
		if complaint, err = p.parseLine(directive.Name + " 0 0"); complaint != "" {
			directive.Type = catalog.TypeString
		}
	}
	return err
}

func (p *prober) numericRange(directive *catalog.Directive) (err error) {
	if directive.Range, err = p.bounds(directive); err != nil || directive.Range.Min >= 0 {
		return err
	}
	// Valkey 9.0 states a negative minimum for a size, yet parses no negative size.
	complaint, err := p.parse(directive, "-1")
	if complaint != "" {
		directive.Range.Min = 0
	}
	return err
}

// bounds reads the range from the complaint about an extreme number.
// If none draws that complaint, the range is the run of extremes that parse.
func (p *prober) bounds(directive *catalog.Directive) (*catalog.Range, error) {
	base := 10
	if directive.Type == catalog.TypeOctal {
		base = 8
	}
	var accepted *catalog.Range
	for _, extreme := range []struct {
		signed   int64
		unsigned uint64
	}{{signed: math.MinInt64}, {}, {unsigned: math.MaxInt64}, {unsigned: math.MaxInt64 + 1}, {unsigned: math.MaxUint64}} {
		value := strconv.FormatUint(extreme.unsigned, base)
		if extreme.signed < 0 {
			value = strconv.FormatInt(extreme.signed, base)
		}
		complaint, err := p.parse(directive, value)
		if err != nil {
			return nil, err
		}
		if match := rangeComplaint.FindStringSubmatch(complaint); match != nil {
			least, minErr := strconv.ParseInt(match[1], base, 64)
			greatest, maxErr := strconv.ParseUint(match[2], base, 64)
			return &catalog.Range{Min: least, Max: greatest}, errors.Join(minErr, maxErr)
		}
		switch {
		case complaint != "" && accepted != nil:
			return accepted, nil
		case complaint != "":
		case accepted == nil:
			accepted = &catalog.Range{Min: extreme.signed}
		default:
			accepted.Max = extreme.unsigned
		}
	}
	if accepted == nil {
		return nil, errors.New("no extreme number reveals the range")
	}
	return accepted, nil
}
