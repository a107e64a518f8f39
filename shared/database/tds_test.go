package database_test

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"
)

// mockSQLServer speaks enough TDS for the real driver to sign in, query and bulk copy. It runs no SQL.
type mockSQLServer struct {
	// pair is nil for a server that cannot encrypt.
	pair *tls.Certificate
	// answer gives the tokens for a statement, or nil for plain success.
	answer func(statement string) []byte
	// copied gives those for a bulk copy of so many rows.
	copied func(rows int) []byte

	heard      wire
	mu         sync.Mutex
	statements []string
}

// The kinds of packet.
const (
	tdsBatch, tdsCall, tdsReply, tdsBulk, tdsTransaction, tdsLogin, tdsPrelogin = 1, 3, 4, 7, 14, 16, 18
)

var little = binary.LittleEndian

func (m *mockSQLServer) start(t *testing.T) (port string) { return listen(t, m.serve) }

func (m *mockSQLServer) serve(raw net.Conn) {
	conn := m.heard.tap(raw)
	const encryptionOption, on, unsupported = 1, 1, 2
	_, hello := readMessage(conn)
	wanted := byte(unsupported)
	for option := hello; m.pair != nil && len(option) > 5 && option[0] != 0xff; option = option[5:] {
		if option[0] == encryptionOption && hello[binary.BigEndian.Uint16(option[1:])] != unsupported {
			wanted = on
		}
	}
	if writeMessage(conn, tdsReply, []byte{encryptionOption, 0, 6, 0, 1, 0xff, wanted}); wanted == on {
		inner := &handshakeConn{Conn: conn}
		secured := tls.Server(inner, &tls.Config{Certificates: []tls.Certificate{*m.pair}, MaxVersion: tls.VersionTLS12})
		if secured.Handshake() != nil {
			return
		}
		inner.done, conn = true, secured
	}
	for {
		kind, body := readMessage(conn)
		var tokens []byte
		switch kind {
		case tdsLogin:
			tokens = append(token(0xad, []byte{1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0}), done(0)...)
		case tdsTransaction:
			tokens = m.transaction(body[little.Uint32(body)])
		case tdsBatch, tdsCall:
			tokens = m.run(body)
		case tdsBulk:
			tokens = m.copied(bytes.Count(body, ucs2(mockValue)))
		default:
			return
		}
		if tokens == nil {
			tokens = done(0)
		}
		writeMessage(conn, tdsReply, tokens)
	}
}

func (m *mockSQLServer) transaction(request byte) []byte {
	const begin, commit = 5, 7
	id := []byte{8, 1, 2, 3, 4, 5, 6, 7, 8}
	if request == begin {
		return append(token(0xe3, slices.Concat([]byte{8}, id, []byte{0})), done(0)...)
	}
	if request == commit {
		m.note("COMMIT")
	}
	return append(token(0xe3, slices.Concat([]byte{9, 0}, id)), done(0)...)
}

// run notes a statement together with the declarations and values of its parameters.
func (m *mockSQLServer) run(body []byte) []byte {
	statement := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return -1
		}
		return r
	}, string(body[little.Uint32(body):]))
	m.note(statement)
	if strings.Contains(statement, "SCHEMA_NAME())") {
		return result([]string{""}, []string{"dbo"})
	}
	if m.answer == nil {
		return nil
	}
	return m.answer(statement)
}

func (m *mockSQLServer) note(statement string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.statements = append(m.statements, statement)
}

// with returns the statements that hold a text.
func (m *mockSQLServer) with(text string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.statements), func(s string) bool { return !strings.Contains(s, text) })
}

// mockValue is what every row of a bulk copy is to hold, so that they can be counted.
const mockValue = "one-row"

func ucs2(text string) (out []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		out = little.AppendUint16(out, unit)
	}
	return out
}

func uint16s(numbers ...int) (out []byte) {
	for _, n := range numbers {
		out = little.AppendUint16(out, uint16(n))
	}
	return out
}

func token(kind byte, body []byte) []byte {
	return slices.Concat([]byte{kind}, uint16s(len(body)), body)
}

func done(rows int) []byte { return little.AppendUint64([]byte{0xfd, 0x10, 0, 0, 0}, uint64(rows)) }

// result is rows of nvarchar columns.
func result(names []string, rows ...[]string) []byte {
	out := append([]byte{0x81}, uint16s(len(names))...)
	for _, name := range names {
		out = slices.Concat(out, []byte{0, 0, 0, 0, 1, 0, 0xe7}, uint16s(8000), []byte{9, 4, 0xd0, 0, 0x34, byte(len(name))}, ucs2(name))
	}
	for _, row := range rows {
		out = append(out, 0xd1)
		for _, cell := range row {
			out = slices.Concat(out, uint16s(2*len(cell)), ucs2(cell))
		}
	}
	return append(out, done(len(rows))...)
}

// failure is errors with those numbers.
func failure(numbers ...int) (out []byte) {
	for _, number := range numbers {
		message := "message " + strconv.Itoa(number)
		out = append(out, token(0xaa, slices.Concat(little.AppendUint32(nil, uint32(number)), []byte{1, 16}, uint16s(len(message)), ucs2(message), make([]byte, 6)))...)
	}
	return append(out, 0xfd, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
}

// readMessage gives kind 0 at the connection's end.
func readMessage(conn io.Reader) (kind byte, body []byte) {
	for header := make([]byte, 8); header[1]&1 == 0; kind = header[0] {
		if _, err := io.ReadFull(conn, header); err != nil {
			return 0, nil
		}
		packet := make([]byte, binary.BigEndian.Uint16(header[2:])-8)
		if _, err := io.ReadFull(conn, packet); err != nil {
			return 0, nil
		}
		body = append(body, packet...)
	}
	return kind, body
}

func writeMessage(conn io.Writer, kind byte, body []byte) {
	_, _ = conn.Write(slices.Concat([]byte{kind, 1}, binary.BigEndian.AppendUint16(nil, uint16(len(body)+8)), []byte{0, 0, 1, 0}, body))
}

// handshakeConn wraps TLS's records in packets until the handshake is done.
type handshakeConn struct {
	net.Conn
	done   bool
	unread bytes.Buffer
}

func (c *handshakeConn) Read(p []byte) (int, error) {
	if c.done {
		return c.Conn.Read(p)
	}
	if c.unread.Len() == 0 {
		_, body := readMessage(c.Conn)
		c.unread.Write(body)
	}
	return c.unread.Read(p)
}

func (c *handshakeConn) Write(p []byte) (int, error) {
	if c.done {
		return c.Conn.Write(p)
	}
	writeMessage(c.Conn, tdsPrelogin, p)
	return len(p), nil
}
