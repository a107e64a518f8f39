package datafile

import (
	"context"

	"github.com/apache/thrift/lib/go/thrift"
)

// thriftWriter spells Parquet's headers and footers, whose fields go by the numbers in
// parquet.thrift. It writes to memory, which cannot fail, so its methods drop the errors.
type thriftWriter struct {
	buffer   *thrift.TMemoryBuffer
	protocol *thrift.TCompactProtocol
}

func newThriftWriter() thriftWriter {
	buffer := thrift.NewTMemoryBuffer()
	return thriftWriter{buffer: buffer, protocol: thrift.NewTCompactProtocolConf(buffer, nil)}
}

// message returns one whole struct, in memory that the next call reuses.
func (t thriftWriter) message(fields func()) []byte {
	t.buffer.Reset()
	t.element(fields)
	return t.buffer.Bytes()
}

// element writes a struct that is not a field, as in a list.
func (t thriftWriter) element(fields func()) {
	_ = t.protocol.WriteStructBegin(context.Background(), "")
	fields()
	_ = t.protocol.WriteFieldStop(context.Background())
	_ = t.protocol.WriteStructEnd(context.Background())
}

func (t thriftWriter) field(id int16, kind thrift.TType) {
	_ = t.protocol.WriteFieldBegin(context.Background(), "", kind, id)
}

func (t thriftWriter) structure(id int16, fields func()) {
	t.field(id, thrift.STRUCT)
	t.element(fields)
}

func (t thriftWriter) boolean(id int16, value bool) {
	t.field(id, thrift.BOOL)
	_ = t.protocol.WriteBool(context.Background(), value)
}

func (t thriftWriter) i8(id int16, value int8) {
	t.field(id, thrift.BYTE)
	_ = t.protocol.WriteByte(context.Background(), value)
}

func (t thriftWriter) i32(id int16, value int) {
	t.field(id, thrift.I32)
	_ = t.protocol.WriteI32(context.Background(), int32(value))
}

func (t thriftWriter) i64(id int16, value int64) {
	t.field(id, thrift.I64)
	_ = t.protocol.WriteI64(context.Background(), value)
}

func (t thriftWriter) text(id int16, value string) {
	t.field(id, thrift.STRING)
	_ = t.protocol.WriteString(context.Background(), value)
}

// list opens a list, whose elements must follow.
func (t thriftWriter) list(id int16, kind thrift.TType, length int) {
	t.field(id, thrift.LIST)
	_ = t.protocol.WriteListBegin(context.Background(), kind, length)
}

func (t thriftWriter) i32s(id int16, values []int) {
	t.list(id, thrift.I32, len(values))
	for _, value := range values {
		_ = t.protocol.WriteI32(context.Background(), int32(value))
	}
}

func (t thriftWriter) texts(id int16, values []string) {
	t.list(id, thrift.STRING, len(values))
	for _, value := range values {
		_ = t.protocol.WriteString(context.Background(), value)
	}
}
