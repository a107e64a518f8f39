// The app's roles on containers of the existing account.

param account string
param principalId string
param grants { container: string, role: string }[]

resource containers 'Microsoft.Storage/storageAccounts/blobServices/containers@2023-01-01' existing = [
  for grant in grants: { name: '${account}/default/${grant.container}' }
]

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (grant, i) in grants: {
    scope: containers[i]
    name: guid(containers[i].id, principalId, grant.role)
    properties: {
      principalId: principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', grant.role)
    }
  }
]
