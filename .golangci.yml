version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    misspell:
      ignore-rules: [cancelled, cancelling] # the API's spelling
    depguard:
      # Each rule covers a directory prefix, and so every new package below it.
      rules:
        platform: # imports no other layer
          list-mode: lax
          files: ["**/internal/platform/**", "!$test"]
          deny: &internal
            - {pkg: github.com/tidings/tidings/internal/, desc: imports point down the layers in docs/architecture.md}
          allow:
            - github.com/tidings/tidings/internal/platform
        domain: # pure rules
          list-mode: lax
          files: ["**/internal/domain/**", "**/internal/contract/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tidings/tidings/internal/platform
            - github.com/tidings/tidings/internal/domain
            - github.com/tidings/tidings/internal/contract
        store: # no engine logic
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tidings/tidings/internal/platform
            - github.com/tidings/tidings/internal/domain
            - github.com/tidings/tidings/internal/contract
            - github.com/tidings/tidings/internal/store
        sink: # stores nothing; drivers do not import each other
          list-mode: lax
          files: ["**/internal/sink/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tidings/tidings/internal/platform
            - github.com/tidings/tidings/internal/domain
            - github.com/tidings/tidings/internal/contract
            - github.com/tidings/tidings/internal/sink$
        engine: # no concrete sink, no SQL
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tidings/tidings/internal/platform
            - github.com/tidings/tidings/internal/domain
            - github.com/tidings/tidings/internal/contract
            - github.com/tidings/tidings/internal/sink$
            - github.com/tidings/tidings/internal/store$
            - github.com/tidings/tidings/internal/engine
        service: # called by the entry points
          list-mode: lax
          files: ["**/internal/service/**", "**/internal/auth/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tidings/tidings/internal/platform
            - github.com/tidings/tidings/internal/domain
            - github.com/tidings/tidings/internal/contract
            - github.com/tidings/tidings/internal/sink$
            - github.com/tidings/tidings/internal/store$
            - github.com/tidings/tidings/internal/engine
            - github.com/tidings/tidings/internal/auth
        entry-points: # call only the service
          list-mode: lax
          files: ["**/internal/api/**", "**/internal/console/**", "**/internal/source/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tidings/tidings/internal/platform
            - github.com/tidings/tidings/internal/domain
            - github.com/tidings/tidings/internal/contract
            - github.com/tidings/tidings/internal/sink$
            - github.com/tidings/tidings/internal/auth$
            - github.com/tidings/tidings/internal/service
            - github.com/tidings/tidings/internal/api/httpapi
            - github.com/tidings/tidings/internal/api/svix
            - github.com/tidings/tidings/internal/source$
            - github.com/tidings/tidings/internal/source/eventformat
        drivers:
          files: ["**/internal/**", "!**/internal/{store,source,platform/pgprimary,testutil}/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: SQL belongs in internal/store}
            - {pkg: github.com/jackc/pgx, desc: SQL belongs in internal/store}
            - {pkg: modernc.org/sqlite, desc: SQL belongs in internal/store}
  exclusions:
    presets:
      - std-error-handling # nothing can be done about a failed Close of a reader, or a failed print

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
