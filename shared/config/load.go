package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	defaultFile = "lakedrop.yaml"
	maxFileSize = 1 << 20
	maxNesting  = 32
	quoteHint   = "a value that starts with a sign such as * [ { | @ % , or holds ${…} inside braces or brackets, needs 'single quotes'"
)

// Path says which file to load: the flag's value, else LAKEDROP_CONFIG, else lakedrop.yaml.
func Path(flag string) string { return cmp.Or(flag, os.Getenv("LAKEDROP_CONFIG"), defaultFile) }

// Load reads and checks a configuration file that needs no secret. Its error is an [*Error].
func Load(path string) (*Config, error) { return LoadWith(path, Environment) }

// LoadWith is Load with the caller's look-up for ${…}. It fails if every flow is blocked.
func LoadWith(path string, lookup Lookup) (*Config, error) {
	file, err := Read(path)
	if err != nil {
		return nil, err
	}
	config, err := file.Load(lookup)
	if err == nil {
		err = config.Usable()
	}
	if err != nil {
		return nil, err
	}
	return config, nil
}

// File is the text of a configuration, which can be loaded with other values in turn.
type File struct {
	Path string
	Text []byte
}

// Read does not look into the file. Its error is an [*Error].
func Read(path string) (*File, error) {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{File: path, cause: err, Message: "no such file: " + insteadOf(path)}
	}
	if err != nil {
		return nil, &Error{File: path, Message: err.Error(), cause: err}
	}
	return &File{Path: path, Text: data}, nil
}

// Load checks the text. Its error is an [*Error].
func (f *File) Load(lookup Lookup) (*Config, error) {
	config, fault := parse(f.Text, filepath.Dir(f.Path), filepath.Base(f.Path), lookup)
	if fault != nil {
		fault.File = f.Path
		return nil, fault
	}
	for _, flow := range config.Blocked {
		flow.Unread.File = f.Path
	}
	return config, nil
}

// insteadOf says what to do about a missing file, which may have been saved as lakedrop.yml.
func insteadOf(path string) string {
	// A folder that cannot be read only costs the suggestion.
	entries, _ := os.ReadDir(filepath.Dir(path))
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name() != filepath.Base(path) {
			names = append(names, entry.Name())
		}
	}
	if nearest := Nearest(filepath.Base(path), names); nearest != "" {
		return "did you mean -c " + filepath.Join(filepath.Dir(path), nearest) + "?"
	}
	return "write one with `lakedrop init SAMPLE`, or name another with -c or LAKEDROP_CONFIG"
}

// Parse reads and checks a configuration whose relative paths start from dir. Its error is an [*Error].
func Parse(data []byte, dir string) (*Config, error) {
	config, fault := parse(data, dir, defaultFile, Environment)
	if fault != nil {
		return nil, fault
	}
	if err := config.Usable(); err != nil {
		return nil, err
	}
	return config, nil
}

func parse(data []byte, dir, file string, lookup Lookup) (*Config, *Error) {
	c := &checker{dir: dir, file: file, lines: map[string]int{"": 1}, expanded: map[string]bool{}}
	root := c.document(data)
	if c.fault != nil {
		return nil, blameOddSpace(data, c.fault)
	}
	config := defaultConfig()
	d := newDecoder(c, root, lookup)
	d.decode("", d.topLevel(root), reflect.ValueOf(config).Elem())
	config.WrittenSecrets, config.References = d.secrets, d.references
	if c.fault == nil {
		c.adoptOutputs(config)
	}
	if c.fault == nil {
		d.checkAround(config)
	}
	if c.fault == nil {
		c.checkOutputs(config)
		c.checkRoutes(config)
		c.checkReplacing(config)
		c.checkSharedDatabases(config)
		c.checkSiblings(config)
		c.checkSharedUpkeep(config)
		c.checkCatalogNames(config)
	}
	return config, blameOddSpace(data, c.fault)
}

// readFile reads just enough to let asText tell that a file is too large.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

// asText undoes what editors add: a byte order mark, UTF-16, and carriage returns.
func asText(data []byte) ([]byte, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")), err
}

// document returns the syntax tree of the file's one YAML document.
func (c *checker) document(data []byte) ast.Node {
	data, err := asText(data)
	if err != nil {
		c.failAt(0, "", "%v", err)
		return nil
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) {
			c.failAt(i+1, "", "this is not UTF-8: save the file in that encoding")
			return nil
		}
	}
	tokens := lexer.Tokenize(string(data))
	c.checkTokens(tokens)
	if c.fault != nil {
		return nil
	}
	// Duplicates are left to the decoder, which knows the key's path.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		c.failSyntax(err)
		return nil
	}
	var root ast.Node
	for _, doc := range file.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case root == nil:
			root = doc.Body
		default:
			c.failAt(lineOf(doc.Body), "", "the file holds a second YAML document: remove the --- above this line")
		}
	}
	if root == nil {
		c.fail("flows", "the file is empty: it needs at least one flow")
	}
	return root
}

// checkTokens refuses what the YAML library mishandles: it drops a tab within a value, and its
// memory grows with the square of the nesting.
func (c *checker) checkTokens(tokens token.Tokens) {
	depth, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		case token.SingleQuoteType, token.CommentType, token.InvalidType:
		default:
			if text := strings.TrimSpace(t.Origin); strings.Contains(text, "\t") && text != "\"\t\"" {
				c.failAt(t.Position.Line, "", `a value holds a tab: put the value in 'single quotes', or write \t within double quotes`)
			}
		}
		if t.Prev != nil && t.Prev.Position.Line < t.Position.Line {
			dashes = 0
		}
		if depth+dashes > maxNesting {
			c.failAt(t.Position.Line, "", "lists and sections are nested more than %d deep", maxNesting)
		}
	}
}

// failSyntax leaves out the source lines and quoted text of the parser's message, as they may be a password.
func (c *checker) failSyntax(err error) {
	line, message := 0, "it cannot be read"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		message = syntax.GetMessage()
		if i := strings.IndexAny(message, `:"`); i > 0 {
			message = strings.TrimSpace(message[:i])
		}
		if at := syntax.GetToken(); at != nil {
			line = at.Position.Line
		}
	}
	c.failAt(line, "", "not valid YAML (%s): check the indentation; %s", message, quoteHint)
}
