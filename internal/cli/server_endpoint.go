package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/invisible"
	"github.com/tidings/tidings/internal/server"
)

// serverFlags locate a running server. Every command that calls the API embeds them.
type serverFlags struct {
	Data         string `env:"TIDINGS_DATA" default:"./tidings-data" group:"Server connection" help:"Data directory of a local server, used if TIDINGS_URL or TIDINGS_KEY is not set."`
	ServerConfig string `env:"TIDINGS_CONFIG" secrets:"admin-key" placeholder:"FILE" group:"Server connection" help:"The server's configuration file, for its data directory and admin key."`
}

// tenantFlags add --tenant to serverFlags.
type tenantFlags struct {
	serverFlags
	Tenant string `short:"t" placeholder:"NAME" help:"The tenant name. Not required if the API key is scoped to a tenant."`
}

func (f tenantFlags) newTenantClient() (*tidings.Client, error) {
	client, err := f.newClient()
	if err != nil {
		return nil, err
	}
	return client.For(f.Tenant), nil
}

func (f serverFlags) newClient() (*tidings.Client, error) {
	endpoint, err := f.resolveEndpoint()
	if err != nil {
		return nil, err
	}
	return f.newClientForEndpoint(endpoint), nil
}

// A serverEndpoint is a server's base URL and an API key for it.
type serverEndpoint struct {
	url, key            string
	isFromDataDirectory bool // url, key or both were read from the data directory
}

func (f serverFlags) newClientForEndpoint(endpoint serverEndpoint) *tidings.Client {
	client := tidings.NewClient(endpoint.url, endpoint.key)
	if !endpoint.isFromDataDirectory {
		return client
	}
	transport := client.HTTP.Transport.(*http.Transport)
	transport.Proxy = nil // the data directory's admin key must not leave this machine
	// Another process can bind the port after the server exits, so each new connection is checked before the key is sent.
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if runningURL, err := server.ReadServerURL(f.Data); err != nil || runningURL != endpoint.url {
			conn.Close()
			return nil, fmt.Errorf("the server for data directory %s is no longer listening at %s", f.Data, endpoint.url)
		}
		return conn, nil
	}
	return client
}

// resolveEndpoint returns the URL and key to use. It pairs the data directory's admin key only with that directory's server.
func (f serverFlags) resolveEndpoint() (serverEndpoint, error) {
	key, err := server.ReadKeyFromEnvironment("TIDINGS_KEY")
	if err != nil {
		return serverEndpoint{}, newExitError(exitDenied, "either TIDINGS_KEY or the file at TIDINGS_KEY_FILE must contain one complete API key")
	}
	address := strings.TrimRight(invisible.TrimText(os.Getenv("TIDINGS_URL")), "/")
	if address != "" && !isBaseURL(address) {
		return serverEndpoint{}, newExitError(exitUsage, "TIDINGS_URL must be a URL such as https://webhooks.example.com, with no user name or query")
	}
	if address != "" && key != "" {
		return serverEndpoint{url: address, key: key}, nil
	}
	localURL, err := server.ReadServerURL(f.Data)
	switch {
	case address != "" && strings.Replace(address, "://localhost:", "://127.0.0.1:", 1) != localURL:
		return serverEndpoint{}, newExitError(exitUsage, "set TIDINGS_KEY: TIDINGS_URL is not the server running in %s, so that directory's admin key is not sent to it", f.Data)
	case errors.Is(err, fs.ErrNotExist):
		return serverEndpoint{}, newExitError(exitUnavailable, "no server is running in %s: start one with tidings serve, set --data to its data directory, "+
			"or set TIDINGS_URL and TIDINGS_KEY", f.Data)
	case err != nil:
		return serverEndpoint{}, newExitError(exitUsage, "%w: set TIDINGS_URL and TIDINGS_KEY", err)
	case key == "":
		key, err = f.readAdminKey()
	}
	return serverEndpoint{url: localURL, key: key, isFromDataDirectory: true}, err
}

// readAdminKey reads the same sources as the server, in the same order.
func (f serverFlags) readAdminKey() (string, error) {
	key, err := server.ReadKeyFromEnvironment("TIDINGS_ADMIN_KEY")
	if key == "" && err == nil {
		key, err = server.ReadKeyFile(filepath.Join(f.Data, server.AdminKeyFile))
	}
	if err != nil {
		return "", newExitError(exitUsage, "set TIDINGS_KEY: %w", err)
	}
	return key, nil
}

func isBaseURL(address string) bool {
	u, ok := parseHTTPURL(address)
	return ok && u.User == nil && cmp.Or(u.RawQuery, u.Fragment) == ""
}

func parseHTTPURL(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
