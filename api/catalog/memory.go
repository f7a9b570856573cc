package catalog

import (
	"math"
	"strconv"
	"strings"
)

// maxMemoryDigits is what fits the server's buffer for the number.
const maxMemoryDigits = 127

var memoryUnits = map[string]int64{
	"": 1, "b": 1,
	"k": 1e3, "kb": 1 << 10,
	"m": 1e6, "mb": 1 << 20,
	"g": 1e9, "gb": 1 << 30,
}

// ParseMemory reads a size as the server does: digits, then one of b, k, kb, m, mb, g and gb in
// any case, or no unit. "1k" is 1000 and "1kb" is 1024. With no digits, as in "" and "gb", the
// size is 0. A size beyond int64, which the server may silently wrap, is refused.
func ParseMemory(text string) (bytes int64, ok bool) {
	unit := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(unit)]
	factor, found := memoryUnits[FoldCase(unit)]
	if !found || len(digits) > maxMemoryDigits {
		return 0, false
	}
	count, err := strconv.ParseInt("0"+digits, 10, 64)
	if err != nil || count > math.MaxInt64/factor {
		return 0, false
	}
	return count * factor, true
}
