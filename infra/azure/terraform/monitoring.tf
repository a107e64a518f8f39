# The functions' logs, and the alarms for dead letters and for a failing timer.

resource "azurerm_log_analytics_workspace" "logs" {
  name                = "${var.name}-logs"
  resource_group_name = var.resource_group
  location            = local.location
  sku                 = "PerGB2018"
  retention_in_days   = 30
}

resource "azurerm_application_insights" "app" {
  name                = var.name
  resource_group_name = var.resource_group
  location            = local.location
  application_type    = "web"
  workspace_id        = azurerm_log_analytics_workspace.logs.id
}

# Storage has no metric for one queue or container, so the alarm reads its log of writes.
resource "azurerm_monitor_diagnostic_setting" "writes" {
  for_each = toset(["queueServices", "blobServices"])

  name                       = var.name
  target_resource_id         = "${azurerm_storage_account.host.id}/${each.key}/default"
  log_analytics_workspace_id = azurerm_log_analytics_workspace.logs.id

  enabled_log {
    category = "StorageWrite"
  }
}

resource "azurerm_monitor_action_group" "people" {
  name                = var.name
  resource_group_name = var.resource_group
  short_name          = "lakedrop"

  dynamic "email_receiver" {
    for_each = compact([var.alarm_email])

    content {
      name          = "operator"
      email_address = email_receiver.value
    }
  }
}

resource "azurerm_monitor_scheduled_query_rules_alert_v2" "alarm" {
  for_each = { for alarm in local.common.alarms : alarm.name => alarm }

  name                    = "${var.name}-${each.key}"
  resource_group_name     = var.resource_group
  location                = local.location
  description             = each.value.description
  severity                = 1
  scopes                  = [azurerm_log_analytics_workspace.logs.id]
  evaluation_frequency    = "PT15M"
  window_duration         = "PT1H"
  auto_mitigation_enabled = true
  # The tables do not exist until their first line is logged.
  skip_query_validation = true

  criteria {
    query                   = each.value.query
    time_aggregation_method = "Count"
    operator                = "GreaterThan"
    threshold               = each.value.tolerated
  }

  action {
    action_groups = [azurerm_monitor_action_group.people.id]
  }
}
