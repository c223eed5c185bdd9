package sink

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/broker/awsclient"
	"github.com/tidings/tidings/internal/platform/egress"
)

const maxAWSResponseBytes = 16 << 10

var (
	awsFields = []Field{
		{Name: "region", Label: "Region", Help: "Such as eu-west-1. Default: the region in the URL, or " + awsclient.DefaultRegion + "."},
		{Name: "accessKeyId", Label: "Access key ID", IsRequired: true},
		{Name: "secretAccessKey", Label: "Secret access key", IsRequired: true, IsSecret: true},
		{Name: "sessionToken", Label: "Session token", Help: "Only for temporary credentials.", IsSecret: true},
	}
	// These fields are part of the Authorization header.
	awsScopePattern = regexp.MustCompile(`^[!-+\-.0-~]*$`)
)

// An AWSProtocol is what differs between the kinds that send requests with an AWS signature.
type AWSProtocol struct {
	// Descriptor lists only the kind's own fields. The driver adds the region and the credentials.
	Descriptor  Descriptor
	ServiceName string
	// OpenWriter validates a destination's URL and config.
	OpenWriter func(address *url.URL, fields map[string]string) (AWSWriter, error)
}

// An AWSWriter converts between records and one service's HTTP API.
type AWSWriter interface {
	// BuildRequest sets Method, Path, Header and Body.
	BuildRequest(record *Record) (egress.Request, error)
	// ParseResponse returns a *BrokerError unless response confirms the write.
	ParseResponse(record *Record, response egress.Response) (receipt string, err error)
}

// NewAWSDriver returns the driver of protocol. Its requests share the connections of webhooks, and follow no redirect.
func NewAWSDriver(protocol AWSProtocol, client *egress.Client) Driver {
	protocol.Descriptor.Fields = slices.Concat(protocol.Descriptor.Fields, awsFields)
	return &awsDriver{protocol: protocol, client: client}
}

type awsDriver struct {
	protocol AWSProtocol
	client   *egress.Client
}

func (d *awsDriver) GetDescriptor() Descriptor { return d.protocol.Descriptor }

func (d *awsDriver) ValidateConfig(config Config) (Config, error) {
	opened, err := d.newSink(config)
	if err != nil {
		return Config{}, err
	}
	return opened.config, nil
}

func (d *awsDriver) OpenSink(config Config) (Sink, error) { return d.newSink(config) }

func (d *awsDriver) newSink(config Config) (*awsSink, error) {
	descriptor := d.protocol.Descriptor
	address, err := d.client.CheckURL(config.URL)
	if err != nil {
		return nil, err
	}
	if address.RawQuery != "" {
		return nil, &egress.FieldError{Field: "url", Message: "the URL cannot have a query: remove it"}
	}
	config.URL = address.String()
	if err := checkTLSOnlyAuth(descriptor.Kind, config.Auth); err != nil {
		return nil, err
	}
	target, err := d.client.NewTarget(config.URL, config.Auth)
	if err != nil {
		return nil, err
	}
	if config.Fields, err = descriptor.NormalizeFields(config.Fields); err != nil {
		return nil, err
	}
	signer, err := d.newSigner(address, config.Fields)
	if err != nil {
		return nil, err
	}
	writer, err := d.protocol.OpenWriter(address, config.Fields)
	if err != nil {
		return nil, err
	}
	target.SetResponseLimit(maxAWSResponseBytes)
	return &awsSink{descriptor: descriptor, config: config,
		origin: address.Scheme + "://" + address.Host, target: target, signer: signer, writer: writer}, nil
}

func (d *awsDriver) newSigner(address *url.URL, fields map[string]string) (*awsclient.Signer, error) {
	for _, name := range []string{"region", "accessKeyId"} {
		if !awsScopePattern.MatchString(fields[name]) {
			return nil, NewFieldError(name, "must be ASCII, with no space, comma or slash")
		}
	}
	credentials := aws.Credentials{AccessKeyID: fields["accessKeyId"], SecretAccessKey: fields["secretAccessKey"], SessionToken: fields["sessionToken"]}
	return awsclient.NewSigner(d.protocol.ServiceName, cmp.Or(fields["region"], awsclient.InferRegion(address.Hostname())), credentials), nil
}

type awsSink struct {
	recordRenderer
	origin string
	target *egress.Target
	signer *awsclient.Signer
	writer AWSWriter
}

func (s *awsSink) SendMessage(ctx context.Context, message *Message) Result {
	record := s.renderRecord(message)
	request, err := s.buildSignedRequest(ctx, record)
	if err != nil {
		return s.newRecordResult(ctx, "", &BrokerError{Message: "the request could not be built: " + err.Error(), IsPermanent: true})
	}
	request.Timeout, request.RequiresNewConnection = message.Timeout, message.RequiresNewConnection
	response := s.target.SendRequest(ctx, request)
	if response.Status == 0 || response.IsStaleConnection {
		return NewHTTPResult(response, message.Profile.Responses)
	}
	receipt, err := s.writer.ParseResponse(record, response)
	return s.newRecordResult(ctx, receipt, err)
}

func (s *awsSink) buildSignedRequest(ctx context.Context, record *Record) (egress.Request, error) {
	request, err := s.writer.BuildRequest(record)
	if err != nil {
		return egress.Request{}, err
	}
	address, err := url.Parse(s.origin + request.Path)
	if err != nil {
		return egress.Request{}, err
	}
	request.Header.Set("User-Agent", broker.ClientName)
	return request, s.signer.SignRequest(ctx, request.Method, address, request.Header, request.Body)
}

// NewAWSError describes a response that confirms no write. code and message are "" if the body has none.
func NewAWSError(status int, code, message string, isPermanent bool) error {
	text := fmt.Sprintf("the service responded with status %d", status)
	switch {
	case code != "":
		text += ": " + code + ": " + message
	case status == http.StatusOK:
		text += ", but did not confirm the write: check that the URL is that of the service"
	}
	return &BrokerError{Message: text, IsPermanent: isPermanent || status == http.StatusRequestEntityTooLarge}
}
