package egress

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const (
	maxHostnameBytes = 253
	allowHint        = "the operator can allow its network with --allow-network"
	httpsHint        = "use an https:// URL: http:// works only inside a network that the operator allows with --allow-network"
)

var (
	// The mapping that browsers use, which allows underscores and hyphens in any position.
	idnaProfile     = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	hostnamePattern = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	// Resolvers parse a host that ends in a number as IPv4, in decimal, octal or hex.
	numericHostPattern  = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
	loopbackNamePattern = regexp.MustCompile(`(^|\.)localhost$`)
	localNamePattern    = regexp.MustCompile(`^[^.]+$|\.(local|localdomain|internal|home\.arpa)$`)

	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// CheckURL returns rawURL in normal form, whose RequestURI is what a receiver
// parses, or a *FieldError. It is idempotent and makes no DNS query.
func (c *Client) CheckURL(rawURL string) (*url.URL, error) {
	u, fieldError := c.normalizeURL(rawURL)
	if fieldError != nil {
		return nil, fieldError
	}
	return u, nil
}

func newMalformedURLError(message string) *FieldError {
	return &FieldError{Field: "url", Message: message}
}

func newUnsafeURLError(message string) *FieldError {
	return &FieldError{Field: "url", IsUnsafe: true, Message: message}
}

func (c *Client) normalizeURL(rawURL string) (*url.URL, *FieldError) {
	rawURL = strings.TrimSpace(rawURL)
	if len(rawURL) > c.config.URLLimit {
		return nil, c.newURLTooLongError()
	}
	// The errors of url.Parse are not returned, because they contain the URL.
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.Hostname() == "":
		return nil, newMalformedURLError("this is not a valid URL: write it as https://host/path, with no line break and with %25 for a percent sign")
	case defaultPorts[u.Scheme] == "":
		return nil, newUnsafeURLError("use an https:// URL")
	case u.User != nil:
		return nil, newUnsafeURLError("a URL cannot contain a username or password: set them in auth")
	case strings.Contains(rawURL, "#"):
		return nil, newMalformedURLError("a fragment is never sent: remove the # and what follows, or write it as %23")
	case strings.HasPrefix(u.Host, "["), strings.Contains(u.Hostname(), ":"):
		return nil, newUnsafeURLError("a URL cannot contain an IPv6 address: use a hostname, and if it is not public " + allowHint)
	}

	host, fieldError := c.guard.checkHost(u.Hostname(), u.Scheme == "https")
	if fieldError != nil {
		return nil, fieldError
	}
	if u.Port() != "" {
		number, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || number == 0 {
			return nil, newMalformedURLError("use a port from 1 to 65535")
		}
		if port := strconv.FormatUint(number, 10); port != defaultPorts[u.Scheme] {
			host += ":" + port
		}
	}
	normalized, fieldError := normalizeRequestURI(u)
	if fieldError != nil {
		return nil, fieldError
	}
	normalized.Scheme, normalized.Host = u.Scheme, host
	if len(normalized.String()) > c.config.URLLimit {
		return nil, c.newURLTooLongError()
	}
	return normalized, nil
}

func (c *Client) newURLTooLongError() *FieldError {
	return newMalformedURLError(fmt.Sprintf("this URL is too long: the limit is %d bytes, after percent-encoding", c.config.URLLimit))
}

// checkHost returns host in ASCII, or an error if it can be rejected without a DNS lookup.
func (g addressGuard) checkHost(host string, usesTLS bool) (string, *FieldError) {
	// IDNA mapping precedes the checks, because it can convert other scripts' letters and digits into "localhost" or an address.
	host, err := idnaProfile.ToASCII(strings.ToValidUTF8(host, "?")) // ToASCII would encode an invalid byte
	name := strings.TrimSuffix(host, ".")
	if err != nil || len(name) > maxHostnameBytes || !hostnamePattern.MatchString(name) {
		return "", newMalformedURLError("the host is not a valid name: check its spelling")
	}
	switch {
	case numericHostPattern.MatchString(name):
		return name, g.checkIPLiteral(name, usesTLS)
	case loopbackNamePattern.MatchString(name):
		if !g.isAddressAllowed(netip.AddrFrom4([4]byte{127, 0, 0, 1}), usesTLS) && !g.isAddressAllowed(netip.IPv6Loopback(), usesTLS) {
			return "", newUnsafeURLError(name + " is the server itself: use a public host, or the operator can allow it with --allow-network 127.0.0.0/8")
		}
	case len(g.allowedNetworks) > 0: // the resolved address is checked when it is dialled
	case localNamePattern.MatchString(name):
		return "", newUnsafeURLError(name + " is a local name: use a public host, or " + allowHint)
	case !usesTLS:
		return "", newUnsafeURLError(httpsHint)
	}
	return host, nil
}

func (g addressGuard) checkIPLiteral(host string, usesTLS bool) *FieldError {
	addr, err := netip.ParseAddr(host)
	switch {
	case err != nil:
		return newUnsafeURLError("write an IPv4 address as four decimal numbers without leading zeros; if it is not public, " + allowHint)
	case g.isAddressAllowed(addr, usesTLS):
		return nil
	case isMetadataAddress(addr):
		return newUnsafeURLError(fmt.Sprintf("%s is a cloud's metadata service: use a public host, or the operator can allow it with --allow-network %[1]s/32", addr))
	case g.isAddressAllowed(addr, true):
		return newUnsafeURLError(httpsHint)
	default:
		return newUnsafeURLError(host + " is not a public address: use a public host, or " + allowHint)
	}
}
