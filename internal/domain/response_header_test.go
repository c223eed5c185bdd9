package domain_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestEncodeResponseHeader_Credentials_AreMasked(t *testing.T) {
	for expected, names := range map[string][]string{
		tidings.Masked: {"Set-Cookie", "Authorization", "Proxy-Authorization", "X-Api-Key", "X-ApiKey", "X-AccessToken", "X-SessionId", "X-Custom"},
		"value":        {"X-Request-Id", "WWW-Authenticate", "Retry-After", "Content-Type", "Keep-Alive", "Date"},
	} {
		for _, name := range names {
			header := http.Header{}
			header.Set(name, "value")
			decoded, _ := domain.DecodeResponseHeader(string(domain.EncodeResponseHeader(header, map[string]string{"x-custom": "value"}, false)))
			testutil.AssertEqual(t, name, decoded[http.CanonicalHeaderKey(name)], expected)
		}
	}
}

func TestEncodeResponseHeader_LargeHeader_IsBoundedAndMarked(t *testing.T) {
	header := http.Header{"A": {strings.Repeat("x", 5000)}, "B": {"1", "2"}}
	for i := range 500 {
		header.Set(fmt.Sprint("X-", i), "value")
	}
	encoded := domain.EncodeResponseHeader(header, nil, true)
	decoded, isTruncated := domain.DecodeResponseHeader(string(encoded))
	testutil.AssertEqual(t, "is within 2 KiB", len(encoded) <= 2048, true)
	testutil.AssertEqual(t, "isTruncated", isTruncated, true)
	testutil.AssertEqual(t, "long value", decoded["A"], strings.Repeat("x", 512)+"…")
	testutil.AssertEqual(t, "repeated header", decoded["B"], "1, 2")
}

func TestEncodeResponseHeader_BareSuccess_AllocatesNothing(t *testing.T) {
	header := http.Header{"Date": {"today"}, "Content-Length": {"0"}}
	testutil.AssertEqual(t, "allocation count", testing.AllocsPerRun(10, func() { domain.EncodeResponseHeader(header, nil, true) }), 0)
}
