// The app's role on each secret that it reads in one existing vault.

param vault string
param names string[]
param principalId string

var secretsUser = '4633458b-17de-408a-b874-0445c86b69e6' // Key Vault Secrets User

resource secrets 'Microsoft.KeyVault/vaults/secrets@2023-02-01' existing = [for name in names: { name: '${vault}/${name}' }]

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for i in range(0, length(names)): {
    scope: secrets[i]
    name: guid(secrets[i].id, principalId, secretsUser)
    properties: {
      principalId: principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', secretsUser)
    }
  }
]
