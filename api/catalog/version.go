package catalog

import (
	"regexp"
	"strconv"
	"strings"
)

// A suffix must be set off, or a commit hash such as 9abcdef would read as version 9.
var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,6})(?:\.(\d{1,6})(?:\.\d+)*)?(?:[-_+].*)?$`)

// ForImage returns the release for the version in an image's tag, as ForVersion does.
// An image with no tag, or with one such as "latest", gets the newest release and false.
func ForImage(image string) (release *Release, known bool) { return ForVersion(ImageTag(image)) }

// ImageTag is the tag of an image reference, or empty.
func ImageTag(image string) string {
	name, _, _ := strings.Cut(image, "@")
	// A colon before the last slash belongs to the registry's port.
	_, tag, _ := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	return tag
}

// ForVersion returns the release for a version such as "9.1.0", "v9.1-alpine" or "9"; a bare major
// version means its newest release, which may be newer than the catalog's and so gives false. For a version that the catalog lacks it returns the
// nearest release, and for text that is no version the newest, with false. It never returns nil.
func ForVersion(version string) (release *Release, known bool) {
	all := releases()
	match := versionPattern.FindStringSubmatch(version)
	if match == nil {
		return all[len(all)-1], false
	}
	major, _ := strconv.Atoi(match[1]) // The pattern admits only short runs of digits.
	minor, _ := strconv.Atoi(match[2])
	anyMinor := match[2] == ""

	release = all[0]
	for _, candidate := range all {
		if candidate.compare(major, minor) <= 0 || anyMinor && candidate.Major == major {
			release = candidate
		}
	}
	return release, release.Major == major && !anyMinor && release.Minor == minor
}
