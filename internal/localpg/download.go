package localpg

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// micromambaRelease is where micromamba's makers publish it as one static program, beside its checksum.
const micromambaRelease = "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0"

var condaPlatforms = map[string]string{
	"linux/amd64":  "linux-64",
	"linux/arm64":  "linux-aarch64",
	"darwin/amd64": "osx-64",
	"darwin/arm64": "osx-arm64",
}

// downloadLink is a link to the downloaded installation, made once that is whole. A conda environment has its own
// path compiled in, so it cannot be built elsewhere and renamed.
func downloadLink(cache string, major int) string {
	return filepath.Join(cache, fmt.Sprintf("postgresql-%d", major))
}

// download installs conda-forge's build of PostgreSQL, which brings every library that it needs.
func download(ctx context.Context, cache string, major int, progress io.Writer) error {
	return install(ctx, downloadLink(cache, major), fmt.Sprintf("PostgreSQL %d", major), fmt.Sprintf("postgresql=%d", major), progress)
}

// CondaPackage returns the directory in the cache where a version of one of conda-forge's packages is installed.
func CondaPackage(ctx context.Context, name, version string, progress io.Writer) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	link := filepath.Join(cache, name+"-"+version)
	return link, install(ctx, link, name+" "+version, name+"="+version, progress)
}

func install(ctx context.Context, link, title, spec string, progress io.Writer) error {
	return buildOnce(ctx, link, func() error {
		prefix, scratch := link+".env", link+".scratch"
		_, _ = fmt.Fprintf(progress, "Downloading %s from conda-forge into %s (first run only)\n", title, filepath.Dir(link))
		if err := errors.Join(os.RemoveAll(link), os.RemoveAll(prefix), os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
			return err
		}
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			if micromamba, err = fetchMicromamba(ctx, micromambaRelease, scratch); err != nil {
				return fmt.Errorf("micromamba is not on PATH, and its release could not be fetched: %w", err)
			}
		}
		// The shell sets a umask under which the server's account can read the result.
		create := exec.CommandContext(ctx, "/bin/sh", "-c", `umask 022 && exec "$@"`, "sh",
			micromamba, "create", "--yes", "--quiet", "--root-prefix", scratch, "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", spec)
		if _, err := output(create); err != nil {
			return err
		}
		return errors.Join(os.RemoveAll(scratch), os.Symlink(filepath.Base(prefix), link))
	})
}

// fetchMicromamba puts the package manager in dir, for machines that lack it.
func fetchMicromamba(ctx context.Context, release, dir string) (string, error) {
	platform, ok := condaPlatforms[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		return "", fmt.Errorf("there is none for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	url := release + "/micromamba-" + platform
	checksum, err := get(ctx, url+".sha256")
	if err != nil {
		return "", err
	}
	program, err := get(ctx, url)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(string(checksum), fmt.Sprintf("%x", sha256.Sum256(program))) {
		return "", fmt.Errorf("%s does not match its checksum", url)
	}
	path := filepath.Join(dir, "micromamba")
	return path, os.WriteFile(path, program, 0o700)
}

func get(ctx context.Context, url string) ([]byte, error) {
	const maxBytes = 128 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: 10 * time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxBytes))
}
