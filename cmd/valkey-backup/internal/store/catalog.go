package store

import (
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
)

// AtOnce is how many small requests are worth making side by side.
const AtOnce = 8

// Catalog is what an object's folder holds.
type Catalog struct {
	// Index is zero if there is none, or if it is Damaged.
	Index format.Index
	// Manifests are the bases and the backups, oldest first.
	Manifests []format.Manifest
	// Damaged holds the error of each file that could not be understood. One such file must not hide the others.
	Damaged map[string]error
}

// Catalog reads the index and every manifest. A folder with no manifest is an attempt that did not end, and is passed over.
func (f Folder) Catalog(ctx context.Context) (Catalog, error) {
	var manifests []format.Manifest
	for _, dir := range []string{format.BackupsDir, format.BasesDir} {
		for name, err := range f.Folders(ctx, dir) {
			if err != nil {
				return Catalog{}, err
			}
			manifests = append(manifests, format.Manifest{Dir: name})
		}
	}
	catalog, failures := Catalog{Damaged: map[string]error{}}, make([]error, len(manifests))
	var reads errgroup.Group
	reads.SetLimit(AtOnce)
	for i := range manifests {
		reads.Go(func() error {
			failures[i] = f.readJSON(ctx, manifests[i].Dir+format.ManifestFile, &manifests[i])
			return nil
		})
	}
	_ = reads.Wait() // failures has the errors
	for i, manifest := range manifests {
		if failures[i] == nil {
			catalog.Manifests = append(catalog.Manifests, manifest)
		} else if err := catalog.tolerate(manifest.Dir, failures[i]); err != nil {
			return Catalog{}, err
		}
	}
	slices.SortFunc(catalog.Manifests, func(a, b format.Manifest) int { return a.Start.Compare(b.Start) })
	var index format.Index
	if err := f.readJSON(ctx, format.IndexFile, &index); err != nil {
		return catalog, catalog.tolerate(format.IndexFile, err)
	}
	catalog.Index = index
	return catalog, nil
}

func (c Catalog) tolerate(name string, err error) error {
	if backup.ReasonFileDamaged.Is(err) {
		c.Damaged[name] = err
	} else if !backup.ReasonFileMissing.Is(err) {
		return err
	}
	return nil
}

// Backups are the manifests that have every shard.
func (c Catalog) Backups() []format.Manifest {
	return slices.DeleteFunc(slices.Clone(c.Manifests), func(m format.Manifest) bool { return !m.Whole() })
}

func (f Folder) readJSON(ctx context.Context, name string, into any) error {
	data, err := f.Read(ctx, name, 0, 0)
	if err != nil {
		return err
	}
	return format.Decode(f.URL(name), data, into)
}

// PutJSON writes a manifest or the index, for people to read too.
func (f Folder) PutJSON(ctx context.Context, name string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return f.Put(ctx, name, append(data, '\n'))
}
