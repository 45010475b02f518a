package localpg

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// CacheVariable names an environment variable: the directory for downloads and cluster templates.
const CacheVariable = "PILASTER_CACHE"

// cacheDir makes the cache directory. Root gets the system's, because the server's account cannot enter root's home.
func cacheDir() (string, error) {
	dir := os.Getenv(CacheVariable)
	switch {
	case dir != "":
	case serverAccount() != nil && runtime.GOOS == "darwin":
		dir = "/Library/Caches/pilaster"
	case serverAccount() != nil:
		dir = "/var/cache/pilaster"
	default:
		parent, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w: set %s to a directory for downloads", err, CacheVariable)
		}
		dir = filepath.Join(parent, "pilaster")
	}
	if err := makePublicDir(dir); err != nil {
		return "", fmt.Errorf("%w: set %s to a directory for downloads", err, CacheVariable)
	}
	if err := checkReachable(dir); err != nil {
		return "", fmt.Errorf("%s: %w", CacheVariable, err)
	}
	return resolve(dir)
}

// makePublicDir makes dir, if it is missing, so that others can enter it whatever the umask.
func makePublicDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// Cached returns a directory in the cache that fill has filled, once for each recipe.
func Cached(ctx context.Context, name, recipe string, fill func(dir string) error) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("%s-%08x", name, crc32.ChecksumIEEE([]byte(recipe))))
	return dir, buildOnce(ctx, dir, func() error {
		scratch := dir + ".scratch"
		if err := errors.Join(os.RemoveAll(scratch), makePublicDir(scratch)); err != nil {
			return err
		}
		if err := fill(scratch); err != nil {
			return err
		}
		return os.Rename(scratch, dir)
	})
}

// buildOnce calls build unless path exists. Processes that want the same path wait for the first, so build must
// create it last, and atomically.
func buildOnce(ctx context.Context, path string, build func() error) (err error) {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return build()
}
