# The app's role on each secret that it reads.

resource "azurerm_role_assignment" "secret" {
  for_each = toset(flatten([for vault in local.plan.vaults : [
    for secret in vault.secrets :
    "${lookup(var.vault_resource_groups, vault.name, var.resource_group)}/providers/Microsoft.KeyVault/vaults/${vault.name}/secrets/${secret}"
  ]]))

  scope                = "${local.groups}/${each.key}"
  role_definition_name = "Key Vault Secrets User"
  principal_id         = azurerm_user_assigned_identity.app.principal_id
  principal_type       = "ServicePrincipal"
}
