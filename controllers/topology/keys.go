package topology

import "bytes"

// crcTable is that of CRC-16/XMODEM, which the standard library lacks.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
		table[i] = crc
	}
	return table
}()

// SlotOf is a key's slot, which its hash tag decides if it has one.
func SlotOf(key []byte) int {
	_, rest, _ := bytes.Cut(key, []byte("{"))
	if tag, _, closed := bytes.Cut(rest, []byte("}")); closed && len(tag) > 0 {
		key = tag
	}
	var crc uint16
	for _, b := range key {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^b]
	}
	return int(crc) % SlotCount
}
