package svix

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
)

const maxGracePeriodSeconds = 7 * 24 * 60 * 60

type secretOut struct {
	Key string `json:"key"`
}

func toSecretOut(secret tidings.Secret) secretOut {
	return secretOut{cmp.Or(secret.SigningSecret, secret.PublicKey)}
}

func (a *adapter) getSecret(r *request, _ noInput) (secretOut, error) {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return secretOut{}, err
	}
	secret, err := a.Service.RevealSecret(r.Context(), r.Caller, id)
	return toSecretOut(secret), err
}

type rotationIn struct {
	Key                string `json:"key"`
	GracePeriodSeconds *int   `json:"gracePeriodSeconds"`
}

func (a *adapter) rotateSecret(r *request, in rotationIn) (secretOut, error) {
	if err := validateRange("body.gracePeriodSeconds", in.GracePeriodSeconds, 0, maxGracePeriodSeconds); err != nil {
		return secretOut{}, err
	}
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return secretOut{}, err
	}
	rotation := tidings.Rotation{SigningSecret: in.Key}
	if in.GracePeriodSeconds != nil {
		rotation.Overlap = new(tidings.Duration(time.Duration(*in.GracePeriodSeconds) * time.Second))
	}
	secret, err := a.Service.RotateSecret(r.Context(), r.Caller, id, rotation)
	return toSecretOut(secret), err
}

// sensitiveHeaders are those whose values Svix never returns.
var sensitiveHeaders = []string{"authorization", "proxy-authenticate", "proxy-authorization", "www-authenticate", "x-api-key", "x-auth-token"}

type headersOut struct {
	Headers   map[string]string `json:"headers"`
	Sensitive []string          `json:"sensitive"`
}

func (a *adapter) getHeaders(r *request, _ noInput) (headersOut, error) {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return headersOut{}, err
	}
	headers, err := a.Service.RevealHeaders(r.Context(), r.Caller, id)
	out := headersOut{Headers: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if headers[name] == tidings.Masked || slices.Contains(sensitiveHeaders, strings.ToLower(name)) {
			out.Sensitive = append(out.Sensitive, name)
		} else {
			out.Headers[name] = headers[name]
		}
	}
	return out, err
}

type headersIn struct {
	Headers map[string]string `json:"headers"`
}

func (a *adapter) replaceHeaders(r *request, in headersIn) error {
	if in.Headers == nil {
		return newFieldError("body.headers", "is required")
	}
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return err
	}
	_, err = a.Service.UpdateDestination(r.Context(), r.Caller, id, tidings.DestinationChange{Headers: &in.Headers})
	return err
}

type headersPatchIn struct {
	Headers       map[string]*string `json:"headers"` // null removes a header
	DeleteHeaders []string           `json:"deleteHeaders"`
}

func (a *adapter) patchHeaders(r *request, in headersPatchIn) error {
	if in.Headers == nil && in.DeleteHeaders == nil {
		return newFieldError("body.headers", "is required")
	}
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return err
	}
	updates := map[string]*string{}
	for _, name := range in.DeleteHeaders {
		updates[name] = nil
	}
	maps.Copy(updates, in.Headers)
	return a.Service.MergeHeaders(r.Context(), r.Caller, id, updates)
}
