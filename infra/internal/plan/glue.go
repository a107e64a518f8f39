package plan

import (
	"cmp"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/config"
)

// glueRight covers each entry, and the database and the catalog round it, which Glue asks about too.
func (l Loaded) glueRight(arn func(string) string) right {
	var resources []string
	for _, flow := range l.Config.Flows {
		for _, c := range flow.Catalog {
			if c.Type != config.Glue {
				continue
			}
			account := arn("glue:" + cmp.Or(c.Region, "*") + ":" + cmp.Or(c.Warehouse, "*") + ":")
			resources = append(resources, account+"catalog", account+"database/"+c.Schema, account+"table/"+c.Schema+"/"+c.Name)
			if flow.Table.Iceberg {
				resources = append(resources, account+"table/"+c.Schema+"/"+c.IcebergName())
			}
		}
	}
	return right{[]dispatch.Function{dispatch.Deltalog}, []string{"glue:GetTable", "glue:CreateTable", "glue:UpdateTable", "glue:CreateDatabase"}, distinct(resources)}
}
