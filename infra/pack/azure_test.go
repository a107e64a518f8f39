package pack

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// leaves adds each value below a JSON value to found, under its path of keys.
func leaves(found map[string][]string, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			leaves(found, path+"."+key, inner)
		}
	case []any:
		for _, inner := range v {
			leaves(found, path, inner)
		}
	case nil:
	default:
		found[path] = append(found[path], fmt.Sprint(v))
	}
}

type armTemplate struct {
	Parameters map[string]struct{ DefaultValue any }
	Resources  json.RawMessage
}

// resources collects those of a compiled template and of its modules, by type.
func (a armTemplate) resources(t *testing.T, found map[string][]string) {
	var all []map[string]any
	if named := map[string]map[string]any{}; json.Unmarshal(a.Resources, &named) == nil {
		all = slices.Collect(maps.Values(named))
	} else if err := json.Unmarshal(a.Resources, &all); err != nil {
		t.Fatal(err)
	}
	for _, resource := range all {
		kind := resource["type"].(string)
		if kind == "Microsoft.Resources/deployments" {
			inner, _ := json.Marshal(resource["properties"].(map[string]any)["template"].(map[string]any)["resources"])
			armTemplate{Resources: inner}.resources(t, found)
		} else if resource["existing"] == nil {
			leaves(found, kind[strings.LastIndex(kind, "/")+1:], resource)
		}
	}
}

type plannedResource struct {
	Type, Mode string
	Change     struct{ After map[string]any }
}

// testModule validates the module and runs its mocked tests. It returns what the first of them plans.
func testModule(t *testing.T, out string) (planned []plannedResource) {
	tofu := testenv.Tofu(t, out+"/azure/terraform")
	var printed string
	for _, args := range [][]string{{"fmt", "-check", "-diff", "-recursive", "../.."}, {"init"}, {"validate"}, {"test", "-json", "-verbose"}} {
		var err error
		if printed, err = tofu(args...); err != nil || strings.Contains(printed, "Warning: Arg") {
			t.Fatalf("tofu %s: %v\n%s", args[0], err, printed[max(0, len(printed)-4000):])
		}
	}
	for line := range strings.Lines(printed) {
		var message struct {
			Plan struct {
				Changes []plannedResource `json:"resource_changes"`
			} `json:"test_plan"`
			Summary *struct{ Passed int } `json:"test_summary"`
		}
		if err := json.Unmarshal([]byte(line), &message); err != nil || message.Summary != nil && message.Summary.Passed != 3 {
			t.Fatalf("%.500s: %v", line, err)
		}
		if planned == nil {
			planned = message.Plan.Changes
		}
	}
	return planned
}

// sameResources has Terraform's name for each type of the template.
var sameResources = map[string]string{
	"userAssignedIdentities": "user_assigned_identity", "storageAccounts": "storage_account", "containers": "storage_container", "queues": "storage_queue",
	"roleAssignments": "role_assignment", "serverfarms": "service_plan", "sites": "function_app_flex_consumption", "config": "function_app_flex_consumption",
	"blobServices": "storage_account", "queueServices": "storage_account", "eventSubscriptions": "eventgrid_event_subscription",
	"workspaces": "log_analytics_workspace", "components": "application_insights", "diagnosticSettings": "monitor_diagnostic_setting",
	"actionGroups": "monitor_action_group", "scheduledQueryRules": "monitor_scheduled_query_rules_alert_v2",
}

// sameSettings has Terraform's name for each setting that the template spells out.
var sameSettings = map[string]string{
	"storageAccounts.kind": "account_kind", "storageAccounts.properties.minimumTlsVersion": "min_tls_version",
	"storageAccounts.properties.supportsHttpsTrafficOnly": "https_traffic_only_enabled", "storageAccounts.properties.allowSharedKeyAccess": "shared_access_key_enabled",
	"storageAccounts.properties.allowBlobPublicAccess": "allow_nested_items_to_be_public", "roleAssignments.properties.principalType": "principal_type",
	"serverfarms.sku.name": "sku_name", "sites.properties.httpsOnly": "https_only", "sites.identity.type": "identity.type",
	"sites.properties.functionAppConfig.runtime.name": "runtime_name", "sites.properties.functionAppConfig.runtime.version": "runtime_version",
	"sites.properties.functionAppConfig.deployment.storage.type":                "storage_container_type",
	"sites.properties.functionAppConfig.deployment.storage.authentication.type": "storage_authentication_type",
	"eventSubscriptions.properties.eventDeliverySchema":                         "event_delivery_schema",
	"eventSubscriptions.properties.filter.advancedFilters.key":                  "advanced_filter.string_in.key",
	"workspaces.properties.sku.name":                                            "sku", "workspaces.properties.retentionInDays": "retention_in_days", "components.properties.Application_Type": "application_type",
	"diagnosticSettings.properties.logs.category": "enabled_log.category", "actionGroups.properties.groupShortName": "short_name",
	"scheduledQueryRules.properties.severity": "severity", "scheduledQueryRules.properties.evaluationFrequency": "evaluation_frequency",
	"scheduledQueryRules.properties.windowSize": "window_duration", "scheduledQueryRules.properties.autoMitigate": "auto_mitigation_enabled",
	"scheduledQueryRules.properties.skipQueryValidation":            "skip_query_validation",
	"scheduledQueryRules.properties.criteria.allOf.operator":        "criteria.operator",
	"scheduledQueryRules.properties.criteria.allOf.timeAggregation": "criteria.time_aggregation_method",
}

func set(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func TestTheAzureModuleEqualsTheTemplate(t *testing.T) {
	t.Parallel()
	out := templatesFor(t, manyFeeds("az://lake")+"  kept: {source: {url: az://theirs/in}, table: {url: az://lake/kept},\n"+
		"    notify: {webhook: '${azure-secret:https://ours.vault.azure.net/secrets/hook}'}}\n", Options{})
	var template armTemplate
	if err := json.Unmarshal(compileBicep(t, out+"/azure/main.bicep"), &template); err != nil {
		t.Fatal(err)
	}
	bicep, module := map[string][]string{}, map[string][]string{}
	template.resources(t, bicep)
	var kinds, plannedKinds, subscribed, granted []string
	for _, r := range testModule(t, out) {
		kind, own := strings.TrimPrefix(r.Type, "azurerm_"), map[string][]string{}
		leaves(module, kind, r.Change.After)
		leaves(own, "", r.Change.After)
		plannedKinds = append(plannedKinds, kind)
		if kind == "eventgrid_event_subscription" {
			subscribed = append(subscribed, fmt.Sprint(own[".storage_queue_endpoint.queue_name"], own[".included_event_types"],
				own[".advanced_filter.string_begins_with.values"], own[".advanced_filter.string_in.values"]))
		}
		if _, scope, _ := strings.Cut(strings.Join(own[".scope"], ""), "/resourceGroups/apps/providers/"); kind == "role_assignment" && !strings.HasSuffix(scope, "/host") {
			granted = append(granted, scope+": "+own[".role_definition_name"][0])
		}
	}
	for path := range bicep {
		kind, _, _ := strings.Cut(path, ".")
		kinds = append(kinds, sameResources[kind])
	}
	expect(t, "types of resource", set(plannedKinds), set(kinds)...)
	for path, name := range sameSettings {
		kind, _, _ := strings.Cut(path, ".")
		expect(t, path, set(module[sameResources[kind]+"."+name]), set(bicep[path])...)
	}

	const app = "function_app_flex_consumption."
	source, variables := read(t, out+"/azure/main.bicep"), read(t, out+"/azure/terraform/variables.tf")
	// The provider has an argument of its own for the first, and needs the second to be empty.
	settings := []string{"APPLICATIONINSIGHTS_CONNECTION_STRING"}
	for path := range module {
		if name, is := strings.CutPrefix(path, app+"app_settings."); is && name != "AzureWebJobsStorage" {
			settings = append(settings, name)
		}
	}
	expect(t, "app settings", set(settings), captures(source, `(?m)^      (A[zZP]\w+|LAKEDROP_\w+):`)...)
	for parameter, path := range map[string]string{"instanceMemoryMB": "instance_memory_in_mb", "maximumInstances": "maximum_instance_count", "schedule": "app_settings.LAKEDROP_SCHEDULE"} {
		expect(t, parameter, module[app+path], fmt.Sprint(template.Parameters[parameter].DefaultValue))
	}
	choices := append(captures(strings.ToLower(source), `(?m)^param (\w+) [^=\n]+=`), "resourcegroup")
	expect(t, "parameters", captures(strings.ReplaceAll(variables, "_", ""), `(?m)^variable "(\w+)"`), choices...)
	expect(t, "network", bicep["sites.properties.virtualNetworkSubnetId"], "[if(empty(parameters('subnetId')), null(), parameters('subnetId'))]")

	// What the template takes as parameters is what the module makes.
	var file struct {
		Parameters struct {
			Subscriptions                   struct{ Value []plan.Subscription }
			Vaults                          struct{ Value []plan.Vault }
			ReadContainers, WriteContainers struct{ Value []string }
		}
	}
	if err := json.Unmarshal([]byte(read(t, out+"/azure.parameters.json")), &file); err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, s := range file.Parameters.Subscriptions.Value {
		subjects := map[string][]string{s.Operator: s.Subjects}
		want = append(want, fmt.Sprint([]string{"lakedrop-" + string(s.Function)}, s.EventTypes, subjects["StringBeginsWith"], subjects["StringIn"]))
	}
	expect(t, "subscriptions", slices.Sorted(slices.Values(subscribed)), want...)
	const containers = "Microsoft.Storage/storageAccounts/acct/blobServices/default/containers/"
	p := file.Parameters
	expect(t, "roles", set(granted), containers+p.ReadContainers.Value[0]+": Storage Blob Data Reader", containers+p.WriteContainers.Value[0]+": Storage Blob Data Contributor",
		"Microsoft.KeyVault/vaults/"+p.Vaults.Value[0].Name+"/secrets/"+p.Vaults.Value[0].Secrets[0]+": Key Vault Secrets User")
}

func TestTheAzureModuleHasEventGridCallTheFunctions(t *testing.T) {
	t.Parallel()
	out := templatesFor(t, "work: az://lake/work\nflows: {a: {source: {url: az://lake/in}, table: {url: az://lake/t}}}\n", Options{Trigger: "eventgrid"})
	module := map[string][]string{}
	for _, r := range testModule(t, out) {
		leaves(module, "", r.Change.After)
	}
	expect(t, "functions", captures(strings.Join(module[".azure_function_endpoint.function_id"], " "), `/sites/app/functions/(\w+)`), "upload", "deltalog", "archive")
	if queues := module[".storage_queue_endpoint.queue_name"]; len(queues) > 0 {
		t.Errorf("events also go to %q", queues)
	}
}
