# What lakedrop adds to the existing account: access to its containers, and event subscriptions.

locals {
  # The account's data source would put its keys in the state.
  account = "${local.groups}/${coalesce(var.storage_resource_group, var.resource_group)}/providers/Microsoft.Storage/storageAccounts/${local.plan.storageAccount}"

  subscriptions = { for subscription in local.plan.subscriptions : subscription.name => subscription if var.subscribe }
}

resource "azurerm_role_assignment" "container" {
  for_each = merge(
    { for container in local.plan.readContainers : container => "Storage Blob Data Reader" },
    { for container in local.plan.writeContainers : container => "Storage Blob Data Contributor" },
  )

  scope                = "${local.account}/blobServices/default/containers/${each.key}"
  role_definition_name = each.value
  principal_id         = azurerm_user_assigned_identity.app.principal_id
  principal_type       = "ServicePrincipal"
}

# Subscribing on the account itself uses its system topic if there is one, and makes it if not.
# One goes first, so that they do not race to make it.
resource "azurerm_eventgrid_event_subscription" "first" {
  for_each = { for name, subscription in local.subscriptions : name => subscription if name == local.plan.subscriptions[0].name }

  name                  = "lakedrop-${local.unique}-${each.key}"
  scope                 = local.account
  event_delivery_schema = "EventGridSchema"
  included_event_types  = each.value.eventTypes

  advanced_filter {
    dynamic "string_begins_with" {
      for_each = each.value.operator == "StringBeginsWith" ? [true] : []

      content {
        key    = "Subject"
        values = each.value.subjects
      }
    }

    dynamic "string_in" {
      for_each = each.value.operator == "StringIn" ? [true] : []

      content {
        key    = "Subject"
        values = each.value.subjects
      }
    }
  }

  dynamic "storage_queue_endpoint" {
    for_each = local.plan.trigger == "queue" ? [true] : []

    content {
      storage_account_id = azurerm_storage_account.host.id
      queue_name         = azurerm_storage_queue.events[each.value.function].name
    }
  }

  dynamic "azure_function_endpoint" {
    for_each = local.plan.trigger == "queue" ? [] : [true]

    content {
      function_id                       = "${azurerm_function_app_flex_consumption.app.id}/functions/${each.value.function}"
      max_events_per_batch              = 1
      preferred_batch_size_in_kilobytes = 64
    }
  }

  storage_blob_dead_letter_destination {
    storage_account_id          = azurerm_storage_account.host.id
    storage_blob_container_name = azurerm_storage_container.host["dead-letters"].name
  }
}

resource "azurerm_eventgrid_event_subscription" "others" {
  for_each = { for name, subscription in local.subscriptions : name => subscription if name != local.plan.subscriptions[0].name }

  name                  = "lakedrop-${local.unique}-${each.key}"
  scope                 = local.account
  event_delivery_schema = "EventGridSchema"
  included_event_types  = each.value.eventTypes

  advanced_filter {
    dynamic "string_begins_with" {
      for_each = each.value.operator == "StringBeginsWith" ? [true] : []

      content {
        key    = "Subject"
        values = each.value.subjects
      }
    }

    dynamic "string_in" {
      for_each = each.value.operator == "StringIn" ? [true] : []

      content {
        key    = "Subject"
        values = each.value.subjects
      }
    }
  }

  dynamic "storage_queue_endpoint" {
    for_each = local.plan.trigger == "queue" ? [true] : []

    content {
      storage_account_id = azurerm_storage_account.host.id
      queue_name         = azurerm_storage_queue.events[each.value.function].name
    }
  }

  dynamic "azure_function_endpoint" {
    for_each = local.plan.trigger == "queue" ? [] : [true]

    content {
      function_id                       = "${azurerm_function_app_flex_consumption.app.id}/functions/${each.value.function}"
      max_events_per_batch              = 1
      preferred_batch_size_in_kilobytes = 64
    }
  }

  storage_blob_dead_letter_destination {
    storage_account_id          = azurerm_storage_account.host.id
    storage_blob_container_name = azurerm_storage_container.host["dead-letters"].name
  }

  depends_on = [azurerm_eventgrid_event_subscription.first]
}
