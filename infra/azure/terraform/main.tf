# lakedrop on Flex Consumption, for a storage account that already exists. That account gains event
# subscriptions and role assignments, and nothing in it is changed. The app's queues, package and
# dead letters lie in an account of its own.

terraform {
  required_version = ">= 1.7"

  required_providers {
    azurerm = {
      source  = "registry.terraform.io/hashicorp/azurerm"
      version = "~> 4.74"
    }
  }
}

data "azurerm_resource_group" "app" {
  name = var.resource_group
}

locals {
  # "lakedrop pack" works the plan out from the configuration. The Bicep template reads the same common settings.
  plan   = jsondecode(file("${path.module}/plan.json"))
  common = jsondecode(file("${path.module}/common.json"))

  location = coalesce(var.location, data.azurerm_resource_group.app.location)
  unique   = substr(sha256("${data.azurerm_resource_group.app.id}/${var.name}"), 0, 13)
  groups   = "/subscriptions/${split("/", data.azurerm_resource_group.app.id)[2]}/resourceGroups"
}

resource "azurerm_user_assigned_identity" "app" {
  name                = var.name
  resource_group_name = var.resource_group
  location            = local.location
}

resource "azurerm_storage_account" "host" {
  name                            = "lakedrop${local.unique}"
  resource_group_name             = var.resource_group
  location                        = local.location
  account_kind                    = "StorageV2"
  account_tier                    = "Standard"
  account_replication_type        = "LRS"
  min_tls_version                 = "TLS1_2"
  https_traffic_only_enabled      = true
  allow_nested_items_to_be_public = false
  # Event Grid could deliver by identity only from a system topic of ours, and the existing
  # account may already have the one that it is allowed.
  shared_access_key_enabled = true
}

resource "azurerm_storage_container" "host" {
  for_each = toset(["package", "dead-letters"])

  name               = each.key
  storage_account_id = azurerm_storage_account.host.id
}

resource "azurerm_storage_queue" "events" {
  for_each = toset(["upload", "deltalog", "archive"])

  name               = "lakedrop-${each.key}"
  storage_account_id = azurerm_storage_account.host.id
}

resource "azurerm_role_assignment" "host" {
  for_each = local.common.hostRoles

  scope                = azurerm_storage_account.host.id
  role_definition_name = each.key
  principal_id         = azurerm_user_assigned_identity.app.principal_id
  principal_type       = "ServicePrincipal"
}

resource "azurerm_service_plan" "app" {
  name                = var.name
  resource_group_name = var.resource_group
  location            = local.location
  os_type             = "Linux"
  sku_name            = "FC1"
}

resource "azurerm_function_app_flex_consumption" "app" {
  name                      = "${var.name}-${local.unique}"
  resource_group_name       = var.resource_group
  location                  = local.location
  service_plan_id           = azurerm_service_plan.app.id
  https_only                = true
  virtual_network_subnet_id = var.subnet_id == "" ? null : var.subnet_id
  runtime_name              = "custom"
  runtime_version           = "1.0"
  instance_memory_in_mb     = var.instance_memory_mb
  maximum_instance_count    = var.maximum_instances

  storage_container_type            = "blobContainer"
  storage_container_endpoint        = "${azurerm_storage_account.host.primary_blob_endpoint}${azurerm_storage_container.host["package"].name}"
  storage_authentication_type       = "UserAssignedIdentity"
  storage_user_assigned_identity_id = azurerm_user_assigned_identity.app.id

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.app.id]
  }

  site_config {
    application_insights_connection_string = azurerm_application_insights.app.connection_string
  }

  app_settings = merge(var.variables, {
    # Otherwise the provider writes a connection string with no key, which the host prefers to the identity.
    AzureWebJobsStorage                  = ""
    AzureWebJobsStorage__blobServiceUri  = azurerm_storage_account.host.primary_blob_endpoint
    AzureWebJobsStorage__queueServiceUri = azurerm_storage_account.host.primary_queue_endpoint
    AzureWebJobsStorage__tableServiceUri = azurerm_storage_account.host.primary_table_endpoint
    AzureWebJobsStorage__credential      = "managedidentity"
    AzureWebJobsStorage__clientId        = azurerm_user_assigned_identity.app.client_id
    AZURE_CLIENT_ID                      = azurerm_user_assigned_identity.app.client_id
    AZURE_STORAGE_ACCOUNT                = local.plan.storageAccount
    LAKEDROP_CONFIG                      = "lakedrop.yaml"
    LAKEDROP_MEMORY_MB                   = tostring(var.instance_memory_mb)
    LAKEDROP_SCHEDULE                    = var.schedule
  })

  depends_on = [azurerm_role_assignment.host]
}
