output "app_name" {
  value = azurerm_function_app_flex_consumption.app.name
}

output "host_account" {
  value = azurerm_storage_account.host.name
}

output "principal_id" {
  value = azurerm_user_assigned_identity.app.principal_id
}
