package delta

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// privateProperty holds [schema.Layout.Private] as JSON.
const privateProperty = "lakedrop.privateColumns"

func (d definition) private() (private schema.Private, _ error) {
	text := d.property(privateProperty)
	if text != "" && json.Unmarshal([]byte(text), &private) != nil {
		return nil, fmt.Errorf("its property %s, which says which columns are private, is damaged", privateProperty)
	}
	return private, nil
}

// remember makes the table note the private columns of a layout that it has admitted, and forget its public ones.
func (c *Change) remember(written schema.Layout) error {
	if written.FieldIDs && !c.current.FieldIDs {
		if err := c.SetProperties(map[string]string{fieldIDsProperty: "true"}); err != nil {
			return err
		}
	}
	private := c.current.Private.Without(written.Public).With(written.Private)
	if maps.EqualFunc(private, c.current.Private, slices.Equal) {
		return nil
	}
	text, err := json.Marshal(private)
	if err != nil {
		return err
	}
	return c.SetProperties(map[string]string{privateProperty: string(text)})
}
