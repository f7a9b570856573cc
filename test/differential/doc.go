// Package differential compares admission's verdict on generated configs and users with that of real
// servers, on the files and commands that rendering produces.
//
//	VALKEY_SERVERS      the binaries, with colons between them; valkey-server on PATH by default
//	DIFFERENTIAL_CASES  configs and users per server; a quick share by default, 2000 for the full run
//	DIFFERENTIAL_SEED   another seed than the fixed one
//
// The servers listen only on loopback and on Unix sockets. Run with -v for the figures.
package differential
