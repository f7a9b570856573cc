package servers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Config reads one directive.
func (c *Conn) Config(ctx context.Context, name string) (string, error) {
	values, err := c.do(ctx, "CONFIG", "GET", name).AsStrMap()
	if err != nil {
		return "", fmt.Errorf("CONFIG GET %s: %w", name, err)
	}
	return values[name], nil
}

// SetConfig sets directives, all or none.
func (c *Conn) SetConfig(ctx context.Context, values map[string]string) error {
	if len(values) == 0 {
		return nil
	}
	words := []string{"CONFIG", "SET"}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		words = append(words, name, values[name])
	}
	return c.run(ctx, words...)
}

// PauseWrites holds every write, unacknowledged, for the given time.
func (c *Conn) PauseWrites(ctx context.Context, duration time.Duration) error {
	return c.run(ctx, "CLIENT", "PAUSE", strconv.FormatInt(duration.Milliseconds(), 10), "WRITE")
}
