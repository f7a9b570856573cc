package pod

import (
	_ "crypto/sha256" // A digest parses only if its algorithm is linked in.
	_ "crypto/sha512"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// A suffix must be set off, or a commit hash such as 8abcdef would read as version 8.
var versionTag = regexp.MustCompile(`^[vV]?(\d{1,6}(?:\.\d{1,6})*)(?:[-_].*)?$`)

// valkeyVersion is the version in an image's tag, with as many parts as it gives. Valkey began at 7,
// so a lower number on an image of another name is its maker's own numbering, and says nothing.
func valkeyVersion(image string) []int {
	named, _ := reference.ParseNormalizedNamed(image)
	tagged, ok := named.(reference.Tagged)
	if !ok {
		return nil
	}
	repository, match := reference.Path(named), versionTag.FindStringSubmatch(tagged.Tag())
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

// MalformedImages finds references that the API server takes and the kubelet refuses.
func MalformedImages(w *workload.Workload, faults *fault.List) {
	for i := range w.Containers {
		c := &w.Containers[i]
		// InvalidContainer reports an empty or padded one.
		if _, err := reference.ParseNormalizedNamed(strings.TrimSpace(c.Image)); err != nil && c.Image != "" {
			faults.Add(c.Locate(".image"), c.Image, "is no image reference; write [REGISTRY/]NAME[:TAG][@DIGEST] with NAME in lower case, such as %s", v1alpha2.DefaultImage)
		}
	}
}

// ImageTooOld finds a server older than every release in the catalog.
func ImageTooOld(w *workload.Workload, faults *fault.List) {
	server, oldest := &w.Containers[0], catalog.Releases()[0]
	version := valkeyVersion(server.Image)
	if !versionBefore(version, []int{oldest.Major, oldest.Minor}) {
		return
	}
	// A step up from a stored old version passes, and so does another build of it.
	const minorsPerMajor = 1_000_000
	version = append(version, 0)
	faults.Append(fault.Fault{
		Path: server.Locate(".image"), Value: server.Image,
		Detail:   fmt.Sprintf("the operator needs Valkey %s or newer; use an image such as %s or, if the tag is not Valkey's version, name the image by digest alone", oldest, v1alpha2.DefaultImage),
		Identity: "version", Excess: int64((oldest.Major-version[0])*minorsPerMajor + oldest.Minor - version[1]),
	})
}

// ImageDowngraded warns of a step to an older version.
func ImageDowngraded(before, after *workload.Workload, faults *fault.List) {
	old, server := before.Containers[0].Image, &after.Containers[0]
	from, to := valkeyVersion(old), valkeyVersion(server.Image)
	if !versionBefore(to, from) {
		return
	}
	risk := "it lacks that release's fixes"
	if versionBefore(to[:min(len(to), 2)], from) {
		risk = "an older server may be unable to load or replicate the data that the newer one wrote; take a backup first"
	}
	faults.Add(server.Locate(".image"), nil, "%s is a downgrade from %s; %s", server.Image, old, risk)
}
