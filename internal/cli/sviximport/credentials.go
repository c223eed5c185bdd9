package sviximport

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidings/tidings"
)

// The prefixes of Ed25519 keys. Svix's open-source server returns only the public key.
const (
	privateKeyPrefix = "whsk_"
	publicKeyPrefix  = "whpk_"
)

// credentials are the responses of an endpoint's secret and headers operations.
type credentials struct {
	Key     string            `json:"key"`
	Headers map[string]string `json:"headers"`
	// SensitiveNames are those of the headers whose values are not returned.
	SensitiveNames []string `json:"sensitive"`
}

func fetchCredentials(ctx context.Context, reader *APIReader, endpointPath string) (c credentials, _ error) {
	for _, suffix := range []string{"/headers", "/secret"} {
		if err := reader.fetchJSON(ctx, endpointPath+suffix, &c); err != nil {
			return c, err
		}
	}
	if c.Key == "" { // Tidings would generate a secret that the receiver does not have
		return c, fmt.Errorf("GET %s%s/secret: the response has no key", reader.baseURL, endpointPath)
	}
	return c, nil
}

func (c credentials) isPublicKeyOnly() bool { return strings.HasPrefix(c.Key, publicKeyPrefix) }

func (c credentials) usesKeyPair() bool {
	return c.isPublicKeyOnly() || strings.HasPrefix(c.Key, privateKeyPrefix)
}

// mergeHeaders returns the source's headers, plus the sensitive ones that were set in Tidings, whose stored values are kept.
func mergeHeaders(source, current credentials) map[string]string {
	headers := map[string]string{}
	maps.Copy(headers, source.Headers)
	for _, name := range current.SensitiveNames {
		if !containsHeader(slices.Collect(maps.Keys(source.Headers)), name) {
			headers[name] = tidings.Masked
		}
	}
	return headers
}

// hasHeaders reports whether saving desired would leave the headers of c as they are.
func (c credentials) hasHeaders(desired map[string]string) bool {
	return maps.Equal(desired, mergeHeaders(c, c))
}

// listMissingHeaders returns the source's sensitive headers that destination does not send.
func listMissingHeaders(source credentials, destination tidings.Destination) []string {
	sentNames := slices.Collect(maps.Keys(destination.Headers))
	if auth := destination.Auth; auth != nil && auth.Type != "" && auth.Type != tidings.AuthCertificate {
		sentNames = append(sentNames, "Authorization")
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(source.SensitiveNames)), func(name string) bool { return containsHeader(sentNames, name) })
}

func containsHeader(names []string, name string) bool {
	return slices.ContainsFunc(names, func(candidate string) bool {
		return http.CanonicalHeaderKey(candidate) == http.CanonicalHeaderKey(name)
	})
}
