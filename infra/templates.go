// Package infra holds the templates and Terraform modules that pack writes out.
package infra

import "embed"

// Templates has a folder for each cloud.
//
//go:embed aws/*.tmpl aws/terraform/*.tf azure/*.bicep azure/common.json azure/terraform/*.tf azure/terraform/*.hcl
var Templates embed.FS
