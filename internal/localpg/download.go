package localpg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// downloadLink is a link to the downloaded installation, made once that is whole. A conda environment has its own
// path compiled in, so it cannot be built elsewhere and renamed.
func downloadLink(cache string) string {
	return filepath.Join(cache, fmt.Sprintf("postgresql-%d", Newest))
}

// download installs conda-forge's build of PostgreSQL, which brings every library that it needs.
func download(ctx context.Context, cache string, progress io.Writer) error {
	link := downloadLink(cache)
	return buildOnce(ctx, link, func() error {
		prefix, scratch := link+".env", link+".scratch"
		_, _ = fmt.Fprintf(progress, "Downloading PostgreSQL %d from conda-forge into %s (first run only)\n", Newest, cache)
		if err := errors.Join(os.RemoveAll(link), os.RemoveAll(prefix), os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
			return err
		}
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return err
		}
		// The shell sets a umask under which the server's account can read the result.
		create := exec.CommandContext(ctx, "/bin/sh", "-c", `umask 022 && exec "$@"`, "sh",
			micromamba, "create", "--yes", "--quiet", "--root-prefix", scratch, "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", fmt.Sprintf("postgresql=%d", Newest))
		if _, err := output(create); err != nil {
			return err
		}
		return errors.Join(os.RemoveAll(scratch), os.Symlink(filepath.Base(prefix), link))
	})
}
