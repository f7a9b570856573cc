package metrics_test

import (
	"crypto/tls"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Without --metrics-cert-path, the metrics server signs its own certificate.
var transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

func get(url, token string) (status int, body string, err error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// series is one line of the text format, where a histogram's parts have the names that queries use.
type series struct {
	Name   string
	Labels map[string]string
	Value  float64
}

type scrape []series

var (
	seriesLine   = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? (\S+)$`)
	labelMatcher = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"((?:[^"\\]|\\.)*)"`)
)

func parseScrape(text string) scrape {
	GinkgoHelper()
	var all scrape
	for _, line := range seriesLine.FindAllStringSubmatch(text, -1) {
		value, err := strconv.ParseFloat(line[3], 64)
		Expect(err).NotTo(HaveOccurred())
		s := series{Name: line[1], Labels: map[string]string{}, Value: value}
		for _, label := range labelMatcher.FindAllStringSubmatch(line[2], -1) {
			s.Labels[label[1]] = label[3]
		}
		all = append(all, s)
	}
	return all
}

// find returns the series of a selector such as name{label="value"}, where the name may be left out.
// Unlike in PromQL, a series must have every label that is named.
func (all scrape) find(selector string) scrape {
	name, matchers, _ := strings.Cut(selector, "{")
	found := slices.DeleteFunc(slices.Clone(all), func(s series) bool { return name != "" && s.Name != name })
	for _, matcher := range labelMatcher.FindAllStringSubmatch(matchers, -1) {
		label, operator, pattern := matcher[1], matcher[2], matcher[3]
		if !strings.HasSuffix(operator, "~") {
			pattern = regexp.QuoteMeta(pattern)
		}
		wanted := regexp.MustCompile("^(?:" + pattern + ")$")
		found = slices.DeleteFunc(found, func(s series) bool {
			value, has := s.Labels[label]
			return !has || wanted.MatchString(value) == strings.HasPrefix(operator, "!")
		})
	}
	return found
}

// sum is NaN where nothing is found, so that a missing series never passes for 0.
func (all scrape) sum(selector string) float64 {
	found := all.find(selector)
	if len(found) == 0 {
		return math.NaN()
	}
	var total float64
	for _, s := range found {
		total += s.Value
	}
	return total
}
