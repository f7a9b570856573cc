package decide

// Headroom is one look at a server that has no fork, and too little memory for one that takes the agent by surprise.
type Headroom struct {
	Memory
	// Purgeable is memory that the server has freed, and that its allocator returns only over ten seconds.
	Purgeable int64
	// Unwritten are the writes that wait for a slow disk. They do not count against maxmemory.
	Unwritten int64
}

// Purges reports whether the allocator is to return its memory now.
func (h Headroom) Purges() bool { return h.Purgeable > h.Reserve()/8 }

// AwaitsDisk reports whether writes are to pause. While its writes succeed, the server flushes within two seconds.
func (h Headroom) AwaitsDisk() bool { return h.Free < h.Reserve() && h.Unwritten > h.Reserve()/8 }

// AppendOnlyFile has the sizes, in bytes, and the two directives by which the server starts a rewrite.
type AppendOnlyFile struct{ Size, BaseSize, RewriteMinSize, RewritePercentage int64 }

// NearRewrite means that the file has grown three quarters of the way to the server's own rewrite.
func (f AppendOnlyFile) NearRewrite() bool {
	growth := max(f.RewriteMinSize-f.BaseSize, f.BaseSize/100*f.RewritePercentage)
	return f.RewritePercentage > 0 && f.Size-f.BaseSize > growth/4*3
}
