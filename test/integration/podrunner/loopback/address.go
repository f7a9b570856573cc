// Package loopback runs real servers and agents on loopback addresses, for tests.
// It needs Linux, where all of 127.0.0.0/8 is local, and valkey-server on PATH.
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// claimPort is where a process listens on a range's first address, which keeps others out of the range.
const claimPort = "6378"

var addresses struct {
	sync.Mutex
	claims []net.Listener
	prefix string
	last   int
}

// NewAddress returns an address that this process has not used, in a range that no other test process has.
func NewAddress() (string, error) {
	addresses.Lock()
	defer addresses.Unlock()
	if addresses.prefix == "" || addresses.last == 254 {
		if err := claimRange(); err != nil {
			return "", err
		}
	}
	addresses.last++
	return fmt.Sprint(addresses.prefix, addresses.last), nil
}

func claimRange() (err error) {
	for range 100 {
		prefix := fmt.Sprintf("127.%d.%d.", 128+rand.IntN(100), rand.IntN(256))
		var claim net.Listener
		if claim, err = net.Listen("tcp", net.JoinHostPort(prefix+"1", claimPort)); err == nil {
			addresses.claims, addresses.prefix, addresses.last = append(addresses.claims, claim), prefix, 1
			return nil
		}
	}
	return fmt.Errorf("claim a range of loopback addresses: %w", err)
}
