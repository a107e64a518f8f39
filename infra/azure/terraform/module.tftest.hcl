# Runs the module against a mock of the provider, for whichever plan lies beside it: tofu test

mock_provider "azurerm" {
  mock_data "azurerm_resource_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps", location = "westeurope" }
  }

  mock_resource "azurerm_user_assigned_identity" {
    defaults = {
      id           = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.ManagedIdentity/userAssignedIdentities/app"
      principal_id = "11111111-1111-1111-1111-111111111111"
    }
  }

  mock_resource "azurerm_storage_account" {
    defaults = {
      id                    = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.Storage/storageAccounts/host"
      primary_blob_endpoint = "https://host.invalid/"
    }
  }

  mock_resource "azurerm_service_plan" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.Web/serverFarms/app" }
  }

  mock_resource "azurerm_function_app_flex_consumption" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.Web/sites/app" }
  }

  mock_resource "azurerm_log_analytics_workspace" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.OperationalInsights/workspaces/logs" }
  }

  mock_resource "azurerm_monitor_action_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.Insights/actionGroups/people" }
  }
}

variables {
  resource_group = "apps"
}

run "defaults" {
  command = plan

  assert {
    condition     = length(azurerm_eventgrid_event_subscription.first) + length(azurerm_eventgrid_event_subscription.others) == length(local.plan.subscriptions)
    error_message = "Each subscription of the plan is made once."
  }

  assert {
    condition     = alltrue([for container, role in azurerm_role_assignment.container : endswith(role.scope, "/${local.plan.storageAccount}/blobServices/default/containers/${container}")])
    error_message = "A role on the existing account is for one container."
  }

  assert {
    condition     = azurerm_function_app_flex_consumption.app.virtual_network_subnet_id == null
    error_message = "The app joins no network unless asked to."
  }
}

run "private_and_not_yet_subscribed" {
  command = plan

  variables {
    subnet_id              = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/apps/providers/Microsoft.Network/virtualNetworks/private/subnets/apps"
    storage_resource_group = "data"
    subscribe              = false
    variables              = { HOOK_URL = "secret", LAKEDROP_CONFIG = "other.yaml" }
  }

  assert {
    condition     = azurerm_function_app_flex_consumption.app.virtual_network_subnet_id == var.subnet_id
    error_message = "The app joins the subnet."
  }

  assert {
    condition     = length(azurerm_eventgrid_event_subscription.first) + length(azurerm_eventgrid_event_subscription.others) == 0
    error_message = "Nothing subscribes yet."
  }

  assert {
    condition     = alltrue([for role in azurerm_role_assignment.container : strcontains(role.scope, "/resourceGroups/data/")])
    error_message = "The existing account is in its own resource group."
  }

  assert {
    condition     = [for name in ["HOOK_URL", "LAKEDROP_CONFIG"] : nonsensitive(azurerm_function_app_flex_consumption.app.app_settings)[name]] == ["secret", "lakedrop.yaml"]
    error_message = "Variables reach the app, and replace none of its own."
  }
}

run "key_vault_reference" {
  command = plan

  variables {
    variables = { PASSWORD = "@Microsoft.KeyVault(VaultName=vault;SecretName=sftp)" }
  }

  expect_failures = [var.variables]
}
