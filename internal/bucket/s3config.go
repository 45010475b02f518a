package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	// attempts rides out a stray failure. Callers decide how long to bear with an outage.
	attempts = 3
	// silenceLimit ends a request during which no byte moves.
	silenceLimit    = 20 * time.Second
	idleConnections = 64
)

func openS3(u *url.URL) (Bucket, error) {
	s := &s3{name: u.Host, prefix: strings.Trim(u.Path, "/")}
	if err := s3utils.CheckValidBucketName(s.name); err != nil || u.Port() != "" {
		return nil, fmt.Errorf("%q is not the name of a bucket; a server's address goes in a parameter, as in s3://bucket/prefix?endpoint=http://host:8333", s.name)
	}
	if s.prefix != "" {
		if !fs.ValidPath(s.prefix) || s.prefix == "." {
			return nil, fmt.Errorf("%q is not a plain path", s.prefix)
		}
		s.prefix += "/"
	}
	parameters, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the URL's parameters are malformed")
	}
	host, options, err := configure(parameters)
	if err == nil {
		s.client, err = minio.NewCore(host, options)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func configure(parameters url.Values) (host string, options *minio.Options, err error) {
	for name := range parameters {
		if name != "endpoint" && name != "region" && name != "path_style" {
			return "", nil, fmt.Errorf("the URL has no parameter %q, only endpoint, region and path_style", name)
		}
	}
	endpoint, err := url.Parse(cmp.Or(parameters.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return "", nil, errors.New("the endpoint must be a URL such as https://host or http://host:8333")
	}
	options = &minio.Options{
		Creds: findCredentials(), Secure: endpoint.Scheme == "https", MaxRetries: attempts,
		Region: cmp.Or(parameters.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), // or else the server is asked
	}
	if parameters.Has("path_style") {
		inPath, err := strconv.ParseBool(parameters.Get("path_style"))
		if err != nil {
			return "", nil, errors.New("path_style must be true or false")
		}
		if options.BucketLookup = minio.BucketLookupDNS; inPath {
			options.BucketLookup = minio.BucketLookupPath
		}
	}
	transport, err := minio.DefaultTransport(options.Secure)
	if err != nil {
		return "", nil, err
	}
	transport.DialContext, transport.MaxIdleConnsPerHost, transport.IdleConnTimeout = dial, idleConnections, silenceLimit/2
	options.Transport = transport
	return endpoint.Host, options, nil
}

// findCredentials looks in the environment, the shared file, and then for the role of the pod, task or machine.
func findCredentials() *credentials.Credentials {
	providers := []credentials.Provider{new(credentials.EnvAWS), new(credentials.FileAWSCredentials)}
	ownRole := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != ""
	if ownRole || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, new(credentials.IAM))
	}
	return credentials.NewChainCredentials(providers)
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: silenceLimit / 4}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails once nothing has moved for silenceLimit, so that a request of any size is bounded.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit)) // fails only where the read will
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit)) // likewise
	return c.Conn.Write(p)
}
