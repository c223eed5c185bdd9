package broker

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const maxHostCount = 16

// Schemes describes the URLs of one broker.
type Schemes struct {
	Plaintext, TLS         string
	PlaintextPort, TLSPort uint16 // the defaults
	HasPath                bool
}

// An Address is a parsed URL of the form scheme://host:port,host:port/path.
type Address struct {
	UsesTLS bool
	Hosts   []string // each with a port
	Path    string   // decoded, without the leading slash
}

// ParseAddress parses rawURL. Its errors do not quote rawURL, which may contain a password.
func (s Schemes) ParseAddress(rawURL string) (address Address, err error) {
	scheme, remainder, _ := strings.Cut(strings.TrimSpace(rawURL), "://")
	hostList, encodedPath, _ := strings.Cut(remainder, "/")
	address.UsesTLS = strings.EqualFold(scheme, s.TLS)
	address.Path, err = url.PathUnescape(encodedPath)
	switch {
	case !address.UsesTLS && !strings.EqualFold(scheme, s.Plaintext), hostList == "", err != nil:
		return Address{}, fmt.Errorf("this is not a valid URL: write it as %s://host:port, or as %s://host:port for plaintext", s.TLS, s.Plaintext)
	case strings.Contains(remainder, "@"):
		return Address{}, errors.New("a URL cannot contain a username or password: set them in their own fields")
	case strings.ContainsAny(remainder, "?#"):
		return Address{}, errors.New("the URL cannot have a query or a fragment: remove it")
	case address.Path != "" && !s.HasPath:
		return Address{}, errors.New("the URL cannot have a path: remove it")
	case strings.Count(hostList, ",") >= maxHostCount:
		return Address{}, fmt.Errorf("the URL has too many hosts: the limit is %d", maxHostCount)
	}
	defaultPort := s.PlaintextPort
	if address.UsesTLS {
		defaultPort = s.TLSPort
	}
	for host := range strings.SplitSeq(hostList, ",") {
		hostAndPort, err := normalizeHost(strings.TrimSpace(host), defaultPort)
		if err != nil {
			return Address{}, err
		}
		address.Hosts = append(address.Hosts, hostAndPort)
	}
	return address, nil
}

func normalizeHost(hostAndPort string, defaultPort uint16) (string, error) {
	if !strings.Contains(hostAndPort, ":") || strings.HasSuffix(hostAndPort, "]") {
		hostAndPort += ":" + strconv.Itoa(int(defaultPort))
	}
	host, port, err := net.SplitHostPort(hostAndPort)
	if err != nil || host == "" {
		return "", errors.New("write each host as host:port, with commas between them")
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("use a port from 1 to 65535")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// FormatAddress is the inverse of ParseAddress.
func (s Schemes) FormatAddress(address Address) string {
	scheme := s.Plaintext
	if address.UsesTLS {
		scheme = s.TLS
	}
	return strings.TrimSuffix(scheme+"://"+strings.Join(address.Hosts, ",")+"/"+url.PathEscape(address.Path), "/")
}
