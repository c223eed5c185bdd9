package tidings

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// ExportEvents writes the event records that match query to w, newest first. After an error, w may have part of the file.
func (c *Client) ExportEvents(ctx context.Context, w io.Writer, query EventExport) error {
	return c.downloadFile(ctx, w, "/v1/exports/events", query)
}

// ExportDeliveries writes the deliveries that match query to w, newest event first. After an error, w may have part of the file.
func (c *Client) ExportDeliveries(ctx context.Context, w io.Writer, query DeliveryExport) error {
	return c.downloadFile(ctx, w, "/v1/exports/deliveries", query)
}

// downloadFile is limited only by ctx, because the timeout of c.HTTP would also cover the transfer of the body.
func (c *Client) downloadFile(ctx context.Context, w io.Writer, path string, query any) error {
	client, httpClient := *c, *c.HTTP
	client.HTTP, httpClient.Timeout = &httpClient, 0
	return client.sendWithRetries(ctx, request{method: http.MethodGet, path: path, query: encodeQuery(query), output: w}, nil)
}

// A downloadError is never retried, because part of the file may already have been written.
type downloadError struct{ error }

func (e downloadError) Unwrap() error { return e.error }

func copyAttachment(w io.Writer, response *http.Response) error {
	if response.Header.Get("Content-Disposition") == "" {
		return downloadError{errUnexpectedResponse}
	}
	if _, err := io.Copy(w, response.Body); err != nil {
		return downloadError{fmt.Errorf("the export is incomplete: %w", err)}
	}
	return nil
}
