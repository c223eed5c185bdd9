// Package s3 is the driver that writes each event as an object to an S3-compatible bucket.
package s3

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

const (
	maxBucketBytes = 255
	// maxPrefixBytes leaves room for the rest of a key, which is limited to 1,024 bytes.
	maxPrefixBytes = 200
)

var (
	bucketPattern       = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]+[a-zA-Z0-9]$`)
	permanentErrorCodes = []string{"EntityTooLarge", "KeyTooLongError", "MetadataTooLarge"}

	descriptor = sink.Descriptor{
		Kind: tidings.S3, Label: "S3 bucket", IsSigned: true, IsBroker: true,
		URLHelp: "The service's endpoint, such as https://s3.eu-west-1.amazonaws.com.",
		Fields: []sink.Field{
			{Name: "bucket", Label: "Bucket", Help: "It must exist.", IsRequired: true},
			{Name: "prefix", Label: "Key prefix", Help: "Such as events/production."},
		},
	}
)

// NewDriver returns the driver of the s3 kind.
func NewDriver(client *egress.Client) sink.Driver {
	return sink.NewAWSDriver(sink.AWSProtocol{Descriptor: descriptor, ServiceName: "s3", OpenWriter: openWriter}, client)
}

type writer struct {
	bucketPath, prefix string
}

func openWriter(address *url.URL, fields map[string]string) (sink.AWSWriter, error) {
	bucket, prefix := fields["bucket"], strings.Trim(fields["prefix"], "/")
	switch {
	case len(bucket) > maxBucketBytes || !bucketPattern.MatchString(bucket):
		return nil, sink.NewFieldError("bucket", "must be the bucket's name alone: 3 to %d ASCII letters, digits, dots and hyphens", maxBucketBytes)
	case len(prefix) > maxPrefixBytes || path.Clean("/"+prefix) != "/"+prefix:
		return nil, sink.NewFieldError("prefix", "must be at most %d bytes, with no empty, . or .. segment", maxPrefixBytes)
	}
	w := &writer{bucketPath: path.Join("/", address.Path), prefix: prefix}
	if !isVirtualHost(address.Hostname(), bucket) && path.Base(w.bucketPath) != bucket {
		w.bucketPath = path.Join(w.bucketPath, bucket)
	}
	return w, nil
}

// isVirtualHost reports whether host is bucket followed by an endpoint. An endpoint has at least three labels,
// so that the bucket "storage" at storage.example.com is addressed by path.
func isVirtualHost(host, bucket string) bool {
	endpoint, hasPrefix := strings.CutPrefix(host, bucket+".")
	return hasPrefix && strings.Count(endpoint, ".") >= 2
}

// buildKey is the same for each attempt, so a retry or a replay replaces the object. It includes the tenant,
// because event ids are unique only within one.
func (w *writer) buildKey(record *sink.Record) string {
	event := record.Event
	return path.Join(w.prefix, url.PathEscape(event.Tenant), event.Seq.GetTime().UTC().Format("2006/01/02"), url.PathEscape(event.ID)+".json")
}

func (w *writer) BuildRequest(record *sink.Record) (egress.Request, error) {
	digest := md5.Sum(record.Body) // a bucket with Object Lock requires it
	header := http.Header{"Content-Md5": {base64.StdEncoding.EncodeToString(digest[:])}}
	for name, values := range record.Header {
		if strings.EqualFold(name, "Content-Type") {
			header.Set(name, values[0])
		} else {
			header.Set("X-Amz-Meta-"+name, mime.BEncoding.Encode("UTF-8", values[0])) // ASCII is unchanged
		}
	}
	objectPath := httpbinding.EscapePath(path.Join(w.bucketPath, w.buildKey(record)), false)
	return egress.Request{Method: http.MethodPut, Path: objectPath, Header: header, Body: record.Body}, nil
}

func (w *writer) ParseResponse(record *sink.Record, response egress.Response) (receipt string, err error) {
	// A web server that responds to every path with a page also sends an ETag, but the response of PutObject has no body.
	if response.Status == http.StatusOK && response.Header.Get("ETag") != "" && len(response.Body) == 0 {
		return "key " + w.buildKey(record), nil
	}
	var output struct{ Code, Message string }
	_ = xml.Unmarshal(response.Body, &output) // any other body has no error code
	return "", sink.NewAWSError(response.Status, output.Code, output.Message, slices.Contains(permanentErrorCodes, output.Code))
}
