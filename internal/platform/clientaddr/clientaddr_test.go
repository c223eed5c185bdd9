package clientaddr

import (
	"net/netip"
	"testing"
)

func TestResolveClient_ForwardedHops_ReturnsNearestUntrustedHop(t *testing.T) {
	proxies := TrustedProxies{netip.MustParsePrefix("10.0.0.0/8")}
	for name, test := range map[string]struct {
		peer         string
		forwardedFor []string
		expected     string
	}{
		"untrusted peer":      {"192.168.0.1", []string{"192.0.2.1"}, "192.168.0.1"},
		"no header":           {"10.0.0.1", nil, "10.0.0.1"},
		"one proxy":           {"10.0.0.1", []string{"192.0.2.1"}, "192.0.2.1"},
		"forged first hop":    {"10.0.0.1", []string{"10.9.9.9, 192.0.2.1"}, "192.0.2.1"},
		"chain in two fields": {"10.0.0.1", []string{"198.51.100.1, 192.0.2.1", "10.0.0.2"}, "192.0.2.1"},
		"malformed hop":       {"10.0.0.1", []string{"192.0.2.1, unknown"}, "10.0.0.1"},
		"port":                {"10.0.0.1", []string{"[2001:db8::1]:443"}, "2001:db8::1"},
		"mapped address":      {"10.0.0.1", []string{"192.0.2.1, ::ffff:10.0.0.2"}, "192.0.2.1"},
		"zone":                {"10.0.0.1", []string{"2001:db8::1%text"}, "2001:db8::1"},
	} {
		if actual := proxies.resolveClient(netip.MustParseAddr(test.peer), test.forwardedFor); actual.String() != test.expected {
			t.Errorf("%s: client=%s, expected %s", name, actual, test.expected)
		}
	}
}
