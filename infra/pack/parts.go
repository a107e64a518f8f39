package pack

import (
	"slices"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// partsFor names the optional parts that a configuration's functions have to link.
func partsFor(loaded plan.Loaded) (parts []string) {
	for scheme, part := range map[store.Scheme]string{store.GCS: "gcs", store.HDFS: "hdfs"} {
		if loaded.Uses(scheme) {
			parts = append(parts, part)
		}
	}
	for kind, part := range map[config.ReferenceKind]string{config.AWSSecret: "awssecret", config.AzureSecret: "azuresecret"} {
		if len(loaded.Secrets(kind)) > 0 {
			parts = append(parts, part)
		}
	}
	for _, flow := range loaded.Config.Flows {
		if flow.Database != nil {
			parts = append(parts, flow.Database.Scheme())
		}
		if flow.Table != nil && flow.Table.Iceberg {
			parts = append(parts, "iceberg")
		}
		if flow.Catalog.Has(config.Glue) {
			parts = append(parts, "glue")
		}
		if flow.Catalog.Has(config.Unity) {
			parts = append(parts, "unity")
		}
		if flow.Table != nil && flow.Table.Managed {
			parts = append(parts, "gcs") // Only the catalog knows the table's cloud.
		}
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}
