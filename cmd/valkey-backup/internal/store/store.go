// Package store reads and writes a bucket of an S3-compatible store. Its errors name their cause, and no secret.
package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"valkey.io/valkey-operator/api/backup"
)

const (
	// patience bounds a small request, and the wait for the next bytes of a download.
	patience = 30 * time.Second
	// An upload holds two parts in memory. S3 takes 10,000 of them, so a large snapshot needs larger ones.
	partSize, partsPlanned = 8 << 20, 4000
)

// Folder is a folder of a bucket. It is safe for concurrent use.
type Folder struct {
	*bucket
	prefix string
}

// Open makes no request. root holds the pod's mounts.
func Open(settings backup.Store, root string) Folder {
	return Folder{bucket: &bucket{settings: settings, root: root}}.In(settings.Prefix)
}

// In is a folder in this one.
func (f Folder) In(name string) Folder {
	if f.prefix = strings.Trim(path.Join(f.prefix, name), "/"); f.prefix != "" {
		f.prefix += "/"
	}
	return f
}

// URL names a file for people.
func (f Folder) URL(name string) string { return "s3://" + f.settings.Bucket + "/" + f.prefix + name }

// Put writes a small file.
func (f Folder) Put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return f.put(ctx, name, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{DisableMultipart: true})
}

// Upload writes a file of about the given size, with no disk. It appears only once it is whole.
func (f Folder) Upload(ctx context.Context, name string, content io.Reader, about int64) error {
	return f.put(ctx, name, content, -1, minio.PutObjectOptions{PartSize: uint64(max(partSize, about/partsPlanned)), NumThreads: 2, ConcurrentStreamParts: true})
}

func (f Folder) put(ctx context.Context, name string, content io.Reader, size int64, options minio.PutObjectOptions) error {
	client, err := f.client()
	if err == nil {
		// Content-MD5 guards each request, and a bucket with object lock demands it.
		options.ServerSideEncryption, options.SendContentMd5, options.DisableContentSha256 = f.encryption(), true, true
		_, err = client.PutObject(ctx, f.settings.Bucket, f.prefix+name, content, size, options)
	}
	return f.explain("writing", f.URL(name), err)
}

// Get reads a file or, given a size, that many bytes from an offset.
func (f Folder) Get(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	client, err := f.client()
	var options minio.GetObjectOptions
	if err == nil && size > 0 {
		err = options.SetRange(offset, offset+size-1)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	d := &download{folder: f, name: name, cancel: cancel, stall: time.AfterFunc(patience, cancel)}
	defer d.stall.Stop()
	if d.body, _, _, err = (minio.Core{Client: client}).GetObject(ctx, f.settings.Bucket, f.prefix+name, options); err != nil {
		cancel()
		return nil, f.explain("reading", f.URL(name), err)
	}
	return d, nil
}

// Read is Get for what fits in memory.
func (f Folder) Read(ctx context.Context, name string, offset, size int64) ([]byte, error) {
	file, err := f.Get(ctx, name, offset, size)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(file)
}

type download struct {
	folder Folder
	name   string
	body   io.ReadCloser
	cancel func()
	stall  *time.Timer
}

func (d *download) Read(data []byte) (int, error) {
	d.stall.Reset(patience)
	n, err := d.body.Read(data)
	if d.stall.Stop(); !errors.Is(err, io.EOF) {
		err = d.folder.explain("reading", d.folder.URL(d.name), err)
	}
	return n, err
}

func (d *download) Close() error {
	defer d.cancel()
	return d.body.Close()
}

// Files yields, in order, the names of all files under dir that sort after a name. An error ends it.
func (f Folder) Files(ctx context.Context, dir, after string) iter.Seq2[string, error] {
	return f.list(ctx, minio.ListObjectsOptions{Prefix: f.prefix + dir, StartAfter: f.prefix + max(dir, after), Recursive: true})
}

// Folders yields the names of the folders directly under dir, each with its closing slash.
func (f Folder) Folders(ctx context.Context, dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for name, err := range f.list(ctx, minio.ListObjectsOptions{Prefix: f.prefix + dir}) {
			if (err != nil || strings.HasSuffix(name, "/")) && !yield(name, err) {
				return
			}
		}
	}
}

func (f Folder) list(ctx context.Context, options minio.ListObjectsOptions) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		client, err := f.client()
		if err == nil {
			for object := range client.ListObjectsIter(ctx, f.settings.Bucket, options) {
				if err = object.Err; err != nil {
					break
				} else if !yield(strings.TrimPrefix(object.Key, f.prefix), nil) {
					return
				}
			}
		}
		// The client ends a cancelled listing as if it were whole.
		if err = errors.Join(err, ctx.Err()); err != nil {
			yield("", f.explain("listing", strings.TrimSuffix(f.URL(""), f.prefix)+options.Prefix, err))
		}
	}
}

// Delete removes a file, if it is there.
func (f Folder) Delete(ctx context.Context, name string) error {
	client, err := f.client()
	if err == nil {
		err = client.RemoveObject(ctx, f.settings.Bucket, f.prefix+name, minio.RemoveObjectOptions{})
	}
	return f.explain("deleting", f.URL(name), err)
}
