package sqs

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	// ecsAgentURL is the origin of AWS_CONTAINER_CREDENTIALS_RELATIVE_URI.
	ecsAgentURL         = "http://169.254.170.2"
	credentialsTimeout  = 10 * time.Second
	refreshMargin       = 5 * time.Minute
	maxCredentialsBytes = 64 << 10
)

// FindCredentials returns configured if it has a key. Otherwise it returns the key in the environment, or the role of an ECS task
// or of an EKS pod identity. It sends no request. The SDK's whole chain would add three service clients to every server.
func FindCredentials(configured aws.Credentials) (aws.CredentialsProvider, error) {
	credentials := configured
	if !credentials.HasKeys() {
		credentials = aws.Credentials{AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"),
			SessionToken: os.Getenv("AWS_SESSION_TOKEN")}
	}
	if credentials.HasKeys() {
		return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return credentials, nil }), nil
	}
	agentURL := os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if path := os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		agentURL = ecsAgentURL + path
	}
	if agentURL == "" {
		return nil, errors.New("no AWS credentials: set accessKeyId and secretAccessKey, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the container a role")
	}
	return aws.NewCredentialsCache(containerProvider{agentURL}, func(options *aws.CredentialsCacheOptions) { options.ExpiryWindow = refreshMargin }), nil
}

// A containerProvider gets temporary credentials from the container's agent.
type containerProvider struct{ agentURL string }

func (p containerProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	request, err := p.buildRequest(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // with no proxy, because the agent is local
	if err != nil {
		return aws.Credentials{}, err
	}
	defer response.Body.Close()
	var output struct {
		AccessKeyID            string `json:"AccessKeyId"`
		SecretAccessKey, Token string
		Expiration             time.Time
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, maxCredentialsBytes), &output) != nil || output.AccessKeyID == "" {
		return aws.Credentials{}, fmt.Errorf("the container's agent responded with status %d and no credentials", response.StatusCode)
	}
	return aws.Credentials{AccessKeyID: output.AccessKeyID, SecretAccessKey: output.SecretAccessKey, SessionToken: output.Token,
		CanExpire: !output.Expiration.IsZero(), Expires: output.Expiration}, nil
}

// buildRequest reads the token file each time, because Kubernetes rotates it.
func (p containerProvider) buildRequest(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.agentURL, nil)
	if err != nil {
		return nil, err
	}
	token := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN")
	if path := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); path != "" {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		token = strings.TrimSpace(string(content))
	}
	if token != "" {
		request.Header.Set("Authorization", token)
	}
	return request, nil
}
