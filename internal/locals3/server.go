// Package locals3 installs a real S3-compatible server, SeaweedFS, and runs private ones on the loopback address.
// The tests and the benchmarks use it; a replica does not.
package locals3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"pilaster/internal/localpg"
	"pilaster/internal/process"
)

const (
	// ProgramVariable names an environment variable: the path of SeaweedFS's weed, in place of any download.
	ProgramVariable = "PILASTER_WEED"
	// Bucket exists on every server.
	Bucket = "pilaster"
	// Region is the one to sign requests for.
	Region = "us-east-1"
	// The access keys: one that may do anything, and one that may only read and list.
	AdminKey, ReadOnlyKey = "admin", "reader"

	startLimit = time.Minute
)

// Secret goes with both keys on all servers of this process, so that one environment serves for any of them.
var Secret = rand.Text()

// Server is a server in a temporary directory. Neither outlives this process.
type Server struct {
	Dir  string
	Port int

	child   *process.Child
	sockets []string // which it insists on making outside Dir
	dismiss func()   // the removal of Dir at this process's death
}

// Start runs a new server, and returns once it takes writes. The first call downloads it, and says so on stderr.
func Start(ctx context.Context) (s *Server, err error) {
	program := os.Getenv(ProgramVariable)
	if program == "" {
		base, err := localpg.CondaPackage(ctx, "seaweedfs", "4.18", os.Stderr)
		if err != nil {
			return nil, fmt.Errorf("download SeaweedFS: %w\nInstall it yourself, and set %s to the path of weed", err, ProgramVariable)
		}
		program = filepath.Join(base, "bin", "weed")
	}
	s = new(Server)
	if s.Dir, err = os.MkdirTemp("", "pilaster-s3-"); err != nil {
		return nil, err
	}
	if s.dismiss, err = process.OnDeath(`sleep 2; xargs rm -f <"$1/sockets"; rm -rf "$1"`, s.Dir); err != nil {
		return nil, errors.Join(err, os.Remove(s.Dir))
	}
	for range 3 { // another program may take one of its ports
		if err = s.launch(ctx, program); err == nil {
			return s, nil
		}
		s.kill()
	}
	return nil, errors.Join(fmt.Errorf("start SeaweedFS: %w", err), s.Close())
}

func (s *Server) launch(ctx context.Context, program string) error {
	identities := fmt.Sprintf(`{"identities": [
		{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %[3]q}], "actions": ["Admin", "Read", "List", "Write", "Tagging"]},
		{"name": %[2]q, "credentials": [{"accessKey": %[2]q, "secretKey": %[3]q}], "actions": ["Read", "List"]}]}`, AdminKey, ReadOnlyKey, Secret)
	data := filepath.Join(s.Dir, "data")
	if err := errors.Join(os.WriteFile(filepath.Join(s.Dir, "s3.json"), []byte(identities), 0o600), os.RemoveAll(data), os.Mkdir(data, 0o700)); err != nil {
		return err
	}
	flags := []string{
		"-logtostderr", "server", "-dir=" + data, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.peers=none", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=4096", "-volume.max=64", "-volume.minFreeSpace=100MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		var err error
		if s.Port, err = localpg.FreePort(); err != nil {
			return err
		}
		flags = append(flags, fmt.Sprintf("-%s=%d", name, s.Port))
		if part, rpc := strings.CutSuffix(name, ".port.grpc"); rpc {
			s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, s.Port))
		}
	}
	if err := os.WriteFile(filepath.Join(s.Dir, "sockets"), []byte(strings.Join(s.sockets, "\n")), 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.Dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, flags...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	cmd.Env = []string{"HOME=" + s.Dir, "AWS_EC2_METADATA_DISABLED=true", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	if s.child, err = process.Start(cmd, syscall.SIGKILL); err != nil {
		return err
	}
	client, err := minio.New(s.Address(), &minio.Options{Creds: credentials.NewStaticV4(AdminKey, Secret, ""), Region: Region, MaxRetries: 1})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	writes := 0 // after its first, this version holds back any other until it is 15 seconds old
	return s.child.Await(ctx, func() bool {
		_ = client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}) // the write tells
		if _, err := client.PutObject(ctx, Bucket, "started", strings.NewReader("yes"), 3, minio.PutObjectOptions{}); err == nil {
			writes++
		}
		return writes == 2
	}, s.LogTail)
}

func (s *Server) kill() {
	if s.child != nil {
		_ = s.child.Stop(syscall.SIGKILL) // reports the signal
		s.child = nil
	}
}

// Close ends the server, and removes its directory.
func (s *Server) Close() error {
	defer s.dismiss()
	s.kill()
	for _, socket := range s.sockets {
		_ = os.Remove(socket) // it may not have been made
	}
	return os.RemoveAll(s.Dir)
}

// Address is the host and port of the S3 interface.
func (s *Server) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port)) }

// Endpoint is the same as a URL.
func (s *Server) Endpoint() string { return "http://" + s.Address() }

// URL names a prefix of Bucket, with the endpoint and the region.
func (s *Server) URL(prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=%s&region=%s", Bucket, prefix, s.Endpoint(), Region)
}

// Env returns the variables that give a client one of the access keys, and keep it from looking for any other.
func Env(key string) []string {
	return []string{"AWS_ACCESS_KEY_ID=" + key, "AWS_SECRET_ACCESS_KEY=" + Secret, "AWS_SESSION_TOKEN=", "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true"}
}

// Setenv gives the admin's key to this process, and to those that it starts.
func Setenv() (err error) {
	for _, variable := range Env(AdminKey) {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// LogTail is the end of the server's log.
func (s *Server) LogTail() string {
	content, err := os.ReadFile(filepath.Join(s.Dir, "server.log"))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
