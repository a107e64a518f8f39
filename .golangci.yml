version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell # With no locale set, it accepts British and American spelling.
    - nilerr
    - revive
    - unconvert
  exclusions:
    rules:
      # Closing what was only read, or what has already failed, has nothing left to report.
      # Code that writes checks Close where it finishes, not in a defer.
      - linters: [errcheck]
        source: '^\s*defer [\w.]+\.Close\(\)$'
      # Tests of "did you mean" misspell on purpose.
      - linters: [misspell]
        path: shared/config/.*_test\.go
      # A loop whose condition does the work has nothing to put in its body.
      - linters: [revive]
        text: '^empty-block'
        source: '^\s*for '
  settings:
    errcheck:
      exclude-functions:
        - (io.ReadCloser).Close

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
