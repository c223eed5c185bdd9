# make dist                          every platform, the Debian packages and checksums, in dist/
# make dist PLATFORMS=linux-amd64    only that platform
# make deb                           only the Debian package for the host architecture

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
DIST      ?= dist
# The tag of this commit, or else a version that sorts below every release.
VERSION   ?= $(shell git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || \
               TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h 2>/dev/null || echo v0.0.0-unknown)
# Static and reproducible. Plain "go build" is faster, because it shares the build cache with the tests.
GO_BUILD  ?= CGO_ENABLED=0 go build -trimpath
NFPM      ?= go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null)

override VERSION := $(VERSION)
ldflags  := -s -w -X github.com/tidings/tidings/internal/cli.version=$(VERSION)
binaries := $(foreach p,$(PLATFORMS),tidings-$(p)$(if $(filter windows-%,$(p)),.exe))
packages := $(patsubst linux-%,tidings-%.deb,$(filter linux-%,$(PLATFORMS)))
platform  = $(subst -, ,$(basename $*))

.PHONY: dist deb clean always
.SECONDARY:
.DELETE_ON_ERROR:

dist: $(addprefix $(DIST)/,$(binaries) $(packages))
	cd $(DIST) && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(binaries) $(packages) > SHA256SUMS

deb: $(DIST)/tidings-$(shell go env GOARCH).deb

$(DIST)/tidings-%.deb: $(DIST)/tidings-linux-%
	ARCH=$* VERSION=$(VERSION) BINARY=$< $(NFPM) package --packager deb --config packaging/nfpm.yaml --target $@

# Always runs, because go build does its own dependency tracking.
$(DIST)/tidings-%: always
	GOOS=$(word 1,$(platform)) GOARCH=$(word 2,$(platform)) $(GO_BUILD) -ldflags '$(ldflags)' -o $@ ./cmd/tidings

clean:
	rm -rf dist
