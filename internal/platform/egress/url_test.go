package egress

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func TestCheckURL_ValidURL_ReturnsNormalForm(t *testing.T) {
	c := newClient(t, Config{})
	for rawURL, expected := range map[string]string{
		" HTTPS://Example.COM:443\r\n":        "https://example.com/",
		"https://example.com.:08443/a":        "https://example.com.:8443/a",
		"https://bücher.example/":             "https://xn--bcher-kva.example/",
		"https://faß.example/":                "https://xn--fa-hia.example/",
		"https://r3--a_b.example.com/":        "https://r3--a_b.example.com/",
		"https://" + publicAddress + ".":      "https://" + publicAddress + "/",
		"https://example.com/a?":              "https://example.com/a",
		"https://example.com?a=b":             "https://example.com/?a=b",
		"https://example.com/a/../b":          "https://example.com/b",
		"https://example.com/a/%2e%2E/b":      "https://example.com/b",
		"https://example.com/a/./b//c/..":     "https://example.com/a/b//",
		"https://example.com/a%2Fb|c d/é":     "https://example.com/a%2Fb%7Cc%20d/%C3%A9",
		`https://example.com/a\b`:             "https://example.com/a%5Cb",
		"https://example.com/it's(1)[2];x":    "https://example.com/it's(1)[2];x",
		`https://example.com/?x='y'&z="<é> "`: "https://example.com/?x=%27y%27&z=%22%3C%C3%A9%3E%20%22",
		"https://example.com/?a[]=1+2&b=%2f?": "https://example.com/?a[]=1+2&b=%2f?",
	} {
		if actual, err := c.CheckURL(rawURL); err != nil || actual.String() != expected {
			t.Errorf("CheckURL(%q) = %v, %v, expected %s", rawURL, actual, err, expected)
		}
	}
}

func TestCheckURL_NonPublicHostInAnyNotation_ReturnsUnsafeError(t *testing.T) {
	c := newClient(t, Config{})
	for _, host := range []string{
		"127.0.0.1", "127.0.0.1.", "2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.1", "0", "a.1", "１２７。０。０。１",
		"10.0.0.1", "100.64.0.1", "169.254.169.254", "168.63.129.16", "224.0.0.1", "255.255.255.255", "0.0.0.0",
		"localhost", "LOCALHOST.", "app.localhost", "ⓛocalhost", "database", "printer.local", "metadata.google.internal",
		"[::1]", "[::ffff:10.0.0.1]", "[fe80::1%25eth0]", "[2606:4700::1111]",
	} {
		for _, scheme := range []string{"https", "http"} {
			t.Run(scheme+" "+host, func(t *testing.T) {
				_, err := c.CheckURL(scheme + "://" + host + ":8080/CANARY?CANARY")
				assertFieldError(t, err, "url", true, "--allow-network")
			})
		}
	}
}

func TestCheckURL_InvalidURL_ErrorNamesCause(t *testing.T) {
	c := newClient(t, Config{})
	for _, test := range []struct {
		rawURL, expectedSubstring string
		isUnsafe                  bool
	}{
		{"http://example.com/CANARY", "https://", true},
		{"http://" + publicAddress + "/CANARY", "https://", true},
		{"ftp://example.com/CANARY", "https://", true},
		{"https://user:CANARY@example.com/", "auth", true},
		{"https://@example.com/", "auth", true},
		{"", "valid URL", false},
		{"example.com/CANARY", "valid URL", false},
		{"https:CANARY", "valid URL", false},
		{"https://example.com:CANARY/", "valid URL", false},
		{"https://%31%32%37.0.0.1/CANARY", "valid URL", false},
		{"https://example.com/CANARY\x00", "valid URL", false},
		{"https://example.com/CANARY%zz", "%25", false},
		{"https://example.com/?CANARY=100%", "%25", false},
		{"https://example.com/CANARY#", "fragment", false},
		{"https://example.com//CANARY", "two slashes", false},
		{"https://example.com/a/..//CANARY", "two slashes", false},
		{"https://example.com:0/CANARY", "port", false},
		{"https://example.com:65536/CANARY", "port", false},
		{"https://a..example/CANARY", "valid name", false},
		{"https://127.0.0.1../CANARY", "valid name", false},
		{"https://a／b.example/CANARY", "valid name", false},
		{"https://example.com/" + strings.Repeat("CANARY", 400), "2048", false},
		{"https://example.com/" + strings.Repeat("é", 400), "2048", false},
	} {
		_, err := c.CheckURL(test.rawURL)
		assertFieldError(t, err, "url", test.isUnsafe, test.expectedSubstring)
	}
}

func TestCheckURL_HostInAllowedNetwork_IsAccepted(t *testing.T) {
	c := newClient(t, Config{AllowedNetworks: parsePrefixes("127.0.0.0/8", "169.254.0.0/16")})
	for rawURL, expected := range map[string]bool{
		"http://127.0.0.1:9000":   true,
		"http://localhost:9000":   true,
		"http://receiver":         true, // validated when dialled
		"https://169.254.0.1":     true,
		"https://169.254.169.254": false,
		"https://10.0.0.1":        false,
		"http://" + publicAddress: false,
		"http://[::1]":            false,
	} {
		if _, err := c.CheckURL(rawURL); (err == nil) != expected {
			t.Errorf("CheckURL(%q) = %v, expected accepted: %v", rawURL, err, expected)
		}
	}
}

func TestCheckURL_RandomURL_IsIdempotent(t *testing.T) {
	c := newClient(t, Config{})
	fragments := []string{"/", "/", ".", "..", "%2e", "%2F", "%", "?", "a", "B", "é", "ß", "。", " ", "'", "|", `\`, "[", ":", "1", "*", "\xff"}
	random, acceptedCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		var rawURL strings.Builder
		rawURL.WriteString("https://example.com" + strings.Repeat("/", random.IntN(2)))
		for range random.IntN(9) {
			rawURL.WriteString(fragments[random.IntN(len(fragments))])
		}
		first, err := c.CheckURL(rawURL.String())
		if err != nil {
			continue
		}
		acceptedCount++
		if second, err := c.CheckURL(first.String()); err != nil || second.String() != first.String() {
			t.Fatalf("CheckURL(%q) = %q, but normalizing that returns %q, %v", rawURL.String(), first, second, err)
		}
	}
	if acceptedCount < 3000 {
		t.Errorf("acceptedCount=%d, expected at least 3000", acceptedCount)
	}
}

func TestIsAddressAllowed_NonPublicRange_ReturnsFalse(t *testing.T) {
	for cidr := range strings.FieldsSeq(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12
		192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4
		240.0.0.0/4 168.63.129.16/32 ::/96 ::ffff:10.0.0.0/104 64:ff9b::a00:0/104 64:ff9b::a83f:8110/128 64:ff9b:1::/48
		100::/63 2001::/23 2001:db8::/32 2002::/16 3fff::/20 5f00::/16 fc00::/7 fe80::/10 fec0::/10 ff00::/8`) {
		network := netip.MustParsePrefix(cidr)
		octets := network.Addr().AsSlice()
		for bit := network.Bits(); bit < len(octets)*8; bit++ {
			octets[bit/8] |= 0x80 >> (bit % 8)
		}
		last, _ := netip.AddrFromSlice(octets)
		if (addressGuard{}).isAddressAllowed(network.Addr(), true) || (addressGuard{}).isAddressAllowed(last, true) {
			t.Errorf("the first or last address of %s is allowed", cidr)
		}
	}
}

func TestIsAddressAllowed_AllowedNetworks_DependsOnAddressAndTLS(t *testing.T) {
	for _, test := range []struct {
		allowedNetworks, address    string
		expectedHTTPS, expectedHTTP bool
	}{
		{"", publicAddress, true, false},
		{"", "::ffff:" + publicAddress, true, false},
		{"", "64:ff9b::" + publicAddress, true, false},
		{"", "2606:4700::1111", true, false},
		{"", "2606:4700::1111%eth0", false, false},
		{"10.0.0.0/8", "10.1.2.3", true, true},
		{"10.0.0.0/8", "::ffff:10.1.2.3", true, true},
		{"::ffff:10.0.0.0/104", "10.1.2.3", true, true},
		{"10.0.0.0/8", "192.168.0.1", false, false},
		{"::/0", "::ffff:10.1.2.3", false, false},
		{"0.0.0.0/0 ::/0", "169.254.169.254", false, false},
		{"0.0.0.0/0 ::/0", "64:ff9b::169.254.169.254", false, false},
		{"0.0.0.0/0 ::/0", "100.100.100.200", false, false},
		{"0.0.0.0/0 ::/0", "fd00:ec2::254", false, false},
		{"169.254.169.254/32", "169.254.169.254", true, true},
		{"fd00:ec2::254/128", "fd00:ec2::254", true, true},
	} {
		g, addr := newAddressGuard(parsePrefixes(strings.Fields(test.allowedNetworks)...)), netip.MustParseAddr(test.address)
		if allowsHTTPS, allowsHTTP := g.isAddressAllowed(addr, true), g.isAddressAllowed(addr, false); allowsHTTPS != test.expectedHTTPS || allowsHTTP != test.expectedHTTP {
			t.Errorf("%+v: allowsHTTPS=%v allowsHTTP=%v", test, allowsHTTPS, allowsHTTP)
		}
	}
}

func TestCheckHeader_NameAndValue_RejectsInvalidOrReserved(t *testing.T) {
	for _, name := range []string{"X-Api-Key", "Authorization", "x_team"} {
		if err := CheckHeader(name, "a b\té"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, header := range [][2]string{
		{"", "x"}, {"Key: CANARY", "x"}, {"é", "x"}, {strings.Repeat("x", 129), "x"},
		{"HOST", "x"}, {"content-length", "1"}, {"Transfer-Encoding", "x"}, {"Proxy-Authorization", "CANARY"},
		{"X", "CANARY\r\nY: z"}, {"X", "CANARY\x00"}, {"X", "CANARY "}, {"X", strings.Repeat("CANARY", 2000)},
	} {
		if err := CheckHeader(header[0], header[1]); err == nil || strings.Contains(err.Error(), canary) {
			t.Errorf("CheckHeader(%.40q) = %v, expected an error with no secret", header, err)
		}
	}
}
