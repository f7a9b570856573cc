package validation

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

// The grammar of an image reference, which the kubelet applies and the API server does not.
const (
	hostPart        = `[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?`
	registryPattern = `(?:` + hostPart + `(?:\.` + hostPart + `)+|localhost|\[[a-fA-F0-9:]+\])(?::[0-9]+)?|` + hostPart + `:[0-9]+|[a-zA-Z0-9-]*[A-Z][a-zA-Z0-9-]*`
	pathPart        = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
	maxImagePath    = 255
	maxImageTag     = 128
)

var (
	imageReference = regexp.MustCompile(`^(?:(?:` + registryPattern + `)/)?(` + pathPart + `(?:/` + pathPart + `)*)(?::(\w[\w.-]*))?(?:@(sha256|sha384|sha512):([a-f0-9]+))?$`)
	digestLengths  = map[string]int{"sha256": 64, "sha384": 96, "sha512": 128}
	// A suffix must be set off, or a commit hash such as 8abcdef would read as version 8.
	versionTag = regexp.MustCompile(`^[vV]?(\d{1,6}(?:\.\d{1,6})*)(?:[-_].*)?$`)
)

func parseImage(image string) (repository, tag string, ok bool) {
	parts := imageReference.FindStringSubmatch(image)
	if parts == nil {
		return "", "", false
	}
	return parts[1], parts[2], len(parts[1]) <= maxImagePath && len(parts[2]) <= maxImageTag && len(parts[4]) == digestLengths[parts[3]]
}

// valkeyVersion is the version in an image's tag, with as many parts as it gives. Valkey began at 7,
// so a lower number on an image of another name is its maker's own numbering, and says nothing.
func valkeyVersion(image string) []int {
	repository, tag, _ := parseImage(image)
	match := versionTag.FindStringSubmatch(tag)
	if match == nil {
		return nil
	}
	var version []int
	for part := range strings.SplitSeq(match[1], ".") {
		number, _ := strconv.Atoi(part) // the pattern admits only short runs of digits
		version = append(version, number)
	}
	if version[0] < 7 && !strings.HasSuffix(repository, "valkey/valkey") && repository != "redis" && repository != "library/redis" {
		return nil
	}
	return version
}

// versionBefore compares the parts that both versions give.
func versionBefore(a, b []int) bool {
	parts := min(len(a), len(b))
	return slices.Compare(a[:parts], b[:parts]) < 0
}

func malformedImages(w *workload, p *podspec.Problems) {
	for i := range w.containers {
		c := &w.containers[i]
		// InvalidContainer reports an empty or padded one.
		if _, _, ok := parseImage(strings.TrimSpace(c.Image)); !ok && c.Image != "" {
			p.Add(c.locate(".image"), c.Image, "is no image reference; write [REGISTRY/]NAME[:TAG][@DIGEST] with NAME in lower case, such as %s", v1alpha2.DefaultImage)
		}
	}
}

func imageTooOld(w *workload) []Fault {
	server, oldest := &w.containers[0], catalog.Releases()[0]
	version := valkeyVersion(server.Image)
	if !versionBefore(version, []int{oldest.Major, oldest.Minor}) {
		return nil
	}
	// A step up from a stored old version passes, and so does another build of it.
	const minorsPerMajor = 1_000_000
	version = append(version, 0)
	return []Fault{{
		Path: server.locate(".image"), Value: server.Image,
		Detail:   fmt.Sprintf("the operator needs Valkey %s or newer; use an image such as %s or, if the tag is not Valkey's version, name the image by digest alone", oldest, v1alpha2.DefaultImage),
		identity: "version", excess: int64((oldest.Major-version[0])*minorsPerMajor + oldest.Minor - version[1]),
	}}
}

func imageDowngraded(before, after *workload) []Fault {
	old, server := before.containers[0].Image, &after.containers[0]
	if old == server.Image {
		return nil
	}
	from, to := valkeyVersion(old), valkeyVersion(server.Image)
	if !versionBefore(to, from) {
		return nil
	}
	risk := "it lacks that release's fixes"
	if versionBefore(to[:min(len(to), 2)], from) {
		risk = "an older server may be unable to load or replicate the data that the newer one wrote; take a backup first"
	}
	return []Fault{{Path: server.locate(".image"), Detail: fmt.Sprintf("%s is a downgrade from %s; %s", server.Image, old, risk)}}
}
