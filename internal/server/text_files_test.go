package server

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func TestKeyAndCertificateFiles_ByteOrderMarkAndCRLF_AreDecoded(t *testing.T) {
	key, certificate := strings.Repeat("k", minKeyLength), egresstest.NewCA(t).IssueCertificate("localhost")
	for _, fileEncoding := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		writeFile := func(text string) string {
			path := filepath.Join(t.TempDir(), "file")
			content := testutil.RequireValue(fileEncoding.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))(t)
			testutil.RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
			return path
		}
		t.Setenv("TIDINGS_KEY", "")
		t.Setenv("TIDINGS_KEY_FILE", writeFile(key+"\n"))
		testutil.AssertEqual(t, "key", testutil.RequireValue(ReadKeyFromEnvironment("TIDINGS_KEY"))(t), key)

		loader := certificateLoader{chainPath: writeFile(certificate.PEM), keyPath: writeFile(certificate.KeyPEM), log: slog.New(slog.DiscardHandler)}
		testutil.RequireValue(loader.getCertificate(nil))(t)
	}
}
