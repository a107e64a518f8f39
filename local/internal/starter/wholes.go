package starter

import (
	"fmt"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// A sample of whole numbers cannot show that a later value has cents, or a zero in front. Its name may.
var (
	moneyName = lazy.Compile(`(^|_)(price|amount|amt|cost|fee|balance|revenue|salary|wage|tax|vat|discount|payment|debit|credit|subtotal|profit|budget|` +
		`usd|eur|gbp|chf|preis|betrag|prix|montant|precio|importe)s?(_|$)|^(order_|grand_|net_|gross_|invoice_)?total$`)
	notMoneyName = lazy.Compile(`(^|_)(id|no|nr|number|count|code|type|year|days|cents|minor|centre|center|card|score)(_|$)`)
	codeName     = lazy.Compile(`(^|_)(zip|zipcode|postcode|postal|plz|phone|telephone|tel|mobile|fax|code|sku|ean|upc|gtin|isbn|barcode|ssn|fips|pin|routing|blz)(_|$)|` +
		`(^|_)(account|acct|card)(_no|_nr|_num|_number)?$`)
)

// doubtWhole says, in a warning and in a short comment, what a column of whole numbers may really hold.
func doubtWhole(c convert.InferredColumn) (warning, comment string) {
	switch name := c.Field.Name; {
	case typeOf(c).Kind != schema.Long:
	case codeName.MatchString(name):
		return fmt.Sprintf("column %s has only whole numbers in the sample: if they are codes, give it the type string, or a later 02134 is rejected", name),
			"string, if these are codes"
	case moneyName.MatchString(name) && !notMoneyName.MatchString(name):
		return fmt.Sprintf(`column %s has only whole numbers in the sample: if it is money, give it the type "decimal(18,2)", or a later 10.50 is rejected`, name),
			`"decimal(18,2)", if this is money`
	}
	return "", ""
}
