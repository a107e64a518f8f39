package parquet

import (
	"bytes"
	"context"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// numbers holds the integer and boolean fields of a Thrift struct, by field id. arrow-go keeps its
// own Thrift types internal, and these are all that we need of a page header.
type numbers struct {
	value [10]int
	isSet [10]bool
}

// Field ids and enum values from parquet.thrift.
const (
	headerType, headerUnpacked, headerPacked, headerCRC = 1, 2, 3, 4
	headerV1, headerDictionary, headerV2                = 5, 7, 8

	pageValues                                       = 1
	dictionaryEncoding                               = 2
	v1Encoding, v1DefEncoding, v1RepEncoding         = 2, 3, 4
	v2Nulls, v2Rows, v2Encoding                      = 2, 3, 4
	v2DefBytes, v2RepBytes, v2Compressed             = 5, 6, 7
	v1Statistics, v2Statistics                       = 5, 8
	typeDataPage, typeDictionaryPage, typeDataPageV2 = 0, 2, 3
	footerSchema, elementChildren                    = 2, 5
)

func compact(data []byte) (thrift.TProtocol, *bytes.Buffer) {
	rest := bytes.NewBuffer(data)
	return thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: rest}, &thrift.TConfiguration{}), rest
}

// read takes one struct. Fields of other types go to other, which says whether it took them.
func (n *numbers) read(ctx context.Context, p thrift.TProtocol, other func(id int16, kind thrift.TType) (bool, error)) error {
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		kept, taken := id > 0 && int(id) < len(n.value), false
		switch {
		case kind == thrift.STOP:
			return p.ReadStructEnd(ctx)
		case kept && kind == thrift.I32:
			var v int32
			v, err = p.ReadI32(ctx)
			n.value[id], n.isSet[id], taken = int(v), true, true
		case kept && kind == thrift.BOOL:
			var v bool
			if v, err = p.ReadBool(ctx); v {
				n.value[id] = 1
			}
			n.isSet[id], taken = true, true
		case other != nil:
			taken, err = other(id, kind)
		}
		if err == nil && !taken {
			err = thrift.SkipDefaultDepth(ctx, p, kind)
		}
		if err != nil {
			return err
		}
	}
}

// pageHeader is a PageHeader, with the header that is particular to the page's type as detail.
type pageHeader struct {
	numbers
	detail   numbers
	detailID int16
	// odd says that there were fields which a page's header does not have.
	odd bool
}

// parsePageHeader also returns the header's length.
func parsePageHeader(ctx context.Context, data []byte) (header pageHeader, length int, err error) {
	p, rest := compact(data)
	err = header.read(ctx, p, func(id int16, kind thrift.TType) (bool, error) {
		if kind != thrift.STRUCT || id != headerV1 && id != headerDictionary && id != headerV2 {
			header.odd = true
			return false, nil
		}
		header.detailID = id
		return true, header.detail.read(ctx, p, func(id int16, kind thrift.TType) (bool, error) {
			if kind != thrift.STRUCT || id != v1Statistics && id != v2Statistics {
				header.odd = true
				return false, nil
			}
			return true, new(numbers).read(ctx, p, func(_ int16, kind thrift.TType) (bool, error) {
				header.odd = header.odd || kind != thrift.STRING && kind != thrift.I64
				return false, nil
			})
		})
	})
	return header, len(data) - rest.Len(), err
}

// checkSchemaTree bounds a footer's tree of columns before arrow-go builds it, which allocates and
// recurses as far as the footer tells it to.
func checkSchemaTree(ctx context.Context, footer []byte) error {
	p, _ := compact(footer)
	return new(numbers).read(ctx, p, func(id int16, kind thrift.TType) (bool, error) {
		if id != footerSchema || kind != thrift.LIST {
			return false, nil
		}
		_, count, err := p.ReadListBegin(ctx)
		var open []int // for each enclosing group, the children still to come
		for i := 0; i < count && err == nil; i++ {
			var element numbers
			err = element.read(ctx, p, nil)
			for len(open) > 0 && open[len(open)-1] == 0 {
				open = open[:len(open)-1]
			}
			children := element.value[elementChildren]
			if children < 0 || children >= count-i || i > 0 && len(open) == 0 {
				return true, errors.New("its list of columns does not add up")
			}
			if i > 0 {
				open[len(open)-1]--
			}
			// A list or a map takes two levels of the tree.
			if open = append(open, children); len(open) > 2*input.MaxNesting+2 {
				return true, errTooDeep
			}
		}
		return true, err
	})
}
