package listing

import (
	"bufio"
	"compress/flate"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const avroSchema = `{"type": "record", "name": "file", "namespace": "lakedrop", "fields": [
	{"name": "filename", "type": "string"},
	{"name": "path", "type": "string"},
	{"name": "owner", "type": ["null", "string"], "default": null},
	{"name": "group", "type": ["null", "string"], "default": null},
	{"name": "last_modified", "type": "long"},
	{"name": "length", "type": "long"},
	{"name": "replication", "type": ["null", "int"], "default": null},
	{"name": "permissions", "type": ["null", "string"], "default": null}]}`

// Extension is the ending, with its dot, of a file that holds a listing in that format.
func Extension(format string) string {
	if format == "text" {
		return ".txt"
	}
	return "." + format
}

// Write streams entries as jsonl, json, csv, parquet, avro, xml or text. The template makes each
// line of text; an empty one prints the file's path. Bytes of a name that are not UTF-8 become
// U+FFFD, since the formats' readers would refuse the whole file.
func Write(w io.Writer, format, template string, entries iter.Seq[Entry]) error {
	valid := func(yield func(Entry) bool) {
		for e := range entries {
			if !yield(e.withText(func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") })) {
				return
			}
		}
	}
	out := bufio.NewWriter(w)
	// out keeps its first failure for Flush, so the formats need not check each write.
	var err error
	switch format {
	case "jsonl":
		err = encodeEach(json.NewEncoder(out).Encode, valid)
	case "json":
		err = writeJSON(out, valid)
	case "csv":
		err = writeCSV(out, valid)
	case "parquet":
		err = writeParquet(out, valid)
	case "avro":
		err = writeAvro(out, valid)
	case "xml":
		err = writeXML(out, valid)
	case "text":
		err = writeText(out, template, valid)
	default:
		return fmt.Errorf("unknown listing format %q", format)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func encodeEach(encode func(any) error, entries iter.Seq[Entry]) error {
	for e := range entries {
		if err := encode(e); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(w io.Writer, entries iter.Seq[Entry]) error {
	_, _ = io.WriteString(w, "[")
	separator := "\n"
	for e := range entries {
		object, err := json.Marshal(e)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(w, "%s%s", separator, object)
		separator = ",\n"
	}
	_, err := io.WriteString(w, "\n]\n")
	return err
}

const parquetSchema = "struct<filename:string,path:string,owner:string,group:string,last_modified:long,length:long,replication:int,permissions:string>"

func writeParquet(w io.Writer, entries iter.Seq[Entry]) error {
	row, _ := schema.ParseType(parquetSchema) // It is a constant.
	stream, err := datafile.NewStream(w, row.Fields)
	if err != nil {
		return err
	}
	if err := encodeEach(stream.Write, entries); err != nil {
		return err
	}
	return stream.Close()
}

func writeAvro(w io.Writer, entries iter.Seq[Entry]) error {
	record, err := avro.Parse(avroSchema)
	if err != nil {
		return err
	}
	encoder, err := ocf.NewWriter(w, record, ocf.WithCodec(ocf.DeflateCodec(flate.DefaultCompression)))
	if err != nil {
		return err
	}
	if err := encodeEach(encoder.Encode, entries); err != nil {
		return err
	}
	return encoder.Close()
}

func writeXML(w io.Writer, entries iter.Seq[Entry]) error {
	_, _ = io.WriteString(w, xml.Header+"<listing>\n")
	encoder := xml.NewEncoder(w)
	encoder.Indent("  ", "  ")
	file := xml.StartElement{Name: xml.Name{Local: "file"}}
	if err := encodeEach(func(e any) error { return encoder.EncodeElement(e, file) }, entries); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n</listing>\n")
	return err
}
