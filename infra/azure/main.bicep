// lakedrop on Flex Consumption, for a storage account that already exists. That account gains event
// subscriptions and role assignments, and nothing in it is changed. The app's queues, package and
// dead letters lie in an account of its own.

// `lakedrop pack` works these out from the configuration.

@description('The existing account that holds the work area.')
param storageAccount string

@description('Which events wake which function.')
param subscriptions array

@description('Containers that are only read.')
param readContainers string[]

@description('Containers that are written to.')
param writeContainers string[]

@description('Key vaults, with the secrets that are read there.')
param vaults { name: string, secrets: string[] }[]

@description('How the packed functions are triggered.')
param trigger 'queue' | 'eventgrid'

// These are yours to choose.

@description('Starts the name of every resource.')
@minLength(3)
@maxLength(24)
param name string = 'lakedrop'

param location string = resourceGroup().location

@description('The resource group of the existing account.')
param storageResourceGroup string = resourceGroup().name

@description('The resource group of each key vault that lies in another, by the name of the vault.')
param vaultResourceGroups object = {}

@description('Who is told about dead letters and a failing timer.')
param alarmEmail string = ''

@description('Megabytes for each instance. Every 2,048 bring one core.')
param instanceMemoryMB 512 | 2048 | 4096 = 2048

@minValue(1)
@maxValue(1000)
param maximumInstances int = 40

@description('How often sources are listed and unfinished work is swept: NCRONTAB, in UTC.')
param schedule string = '0 */5 * * * *'

@description('The subnet for the app to join, delegated to Microsoft.App/environments.')
param subnetId string = ''

@description('The variables that the configuration refers to, as names and values.')
@secure()
param variables object = {}

@description('False leaves out the event subscriptions. Event Grid triggers need that until the code is deployed.')
param subscribe bool = true

var unique = uniqueString(resourceGroup().id, name)
var queuePrefix = 'lakedrop-'
var queued = ['upload', 'deltalog', 'archive']
// The package and the timer's lock; triggers and poison queues; the host's diagnostics.
var hostRoles = map(items(loadJsonContent('common.json', 'hostRoles')), role => role.value)

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: name
  location: location
}

resource host 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  name: 'lakedrop${unique}'
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    minimumTlsVersion: 'TLS1_2'
    supportsHttpsTrafficOnly: true
    allowBlobPublicAccess: false
    // Event Grid could deliver by identity only from a system topic of ours, and the existing
    // account may already have the one that it is allowed.
    allowSharedKeyAccess: true
  }

  resource blobs 'blobServices' = {
    name: 'default'

    resource package 'containers' = {
      name: 'package'
    }

    resource deadLetters 'containers' = {
      name: 'dead-letters'
    }
  }

  resource queues 'queueServices' = {
    name: 'default'

    resource queue 'queues' = [for function in queued: { name: '${queuePrefix}${function}' }]
  }
}

resource hostAccess 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for role in hostRoles: {
    scope: host
    name: guid(host.id, identity.id, role)
    properties: {
      principalId: identity.properties.principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
    }
  }
]

module monitoring 'monitoring.bicep' = {
  name: '${name}-monitoring'
  params: {
    name: name
    location: location
    hostAccount: host.name
    alarmEmail: alarmEmail
  }
  dependsOn: [host::blobs, host::queues]
}

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

resource app 'Microsoft.Web/sites@2023-12-01' = {
  name: '${name}-${unique}'
  location: location
  kind: 'functionapp,linux'
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: { '${identity.id}': {} }
  }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    virtualNetworkSubnetId: empty(subnetId) ? null : subnetId
    keyVaultReferenceIdentity: identity.id
    functionAppConfig: {
      runtime: { name: 'custom', version: '1.0' }
      scaleAndConcurrency: { instanceMemoryMB: instanceMemoryMB, maximumInstanceCount: maximumInstances }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: '${host.properties.primaryEndpoints.blob}${host::blobs::package.name}'
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: identity.id }
        }
      }
    }
  }
  dependsOn: [hostAccess]

  resource settings 'config' = {
    name: 'appsettings'
    properties: union(variables, {
      AzureWebJobsStorage__blobServiceUri: host.properties.primaryEndpoints.blob
      AzureWebJobsStorage__queueServiceUri: host.properties.primaryEndpoints.queue
      AzureWebJobsStorage__tableServiceUri: host.properties.primaryEndpoints.table
      AzureWebJobsStorage__credential: 'managedidentity'
      AzureWebJobsStorage__clientId: identity.properties.clientId
      APPLICATIONINSIGHTS_CONNECTION_STRING: monitoring.outputs.connectionString
      AZURE_CLIENT_ID: identity.properties.clientId
      AZURE_STORAGE_ACCOUNT: storageAccount
      LAKEDROP_CONFIG: 'lakedrop.yaml'
      LAKEDROP_MEMORY_MB: string(instanceMemoryMB)
      LAKEDROP_SCHEDULE: schedule
    })
  }
}

var grants = concat(
  map(readContainers, container => { container: container, role: '2a2b9908-6ea1-4ae2-8e65-a410df84e7d1' }), // Storage Blob Data Reader
  map(writeContainers, container => { container: container, role: 'ba92f5b4-2d11-453d-a403-e96b0029c9fe' }) // Storage Blob Data Contributor
)
// A deployment takes 800 resources.
var grantsInOne = 400

module access 'access.bicep' = [
  for i in range(0, (length(grants) + grantsInOne - 1) / grantsInOne): {
    scope: resourceGroup(storageResourceGroup)
    name: '${name}-access-${unique}-${i}'
    params: {
      account: storageAccount
      principalId: identity.properties.principalId
      grants: take(skip(grants, grantsInOne * i), grantsInOne)
    }
  }
]

module secrets 'secrets.bicep' = [
  for (vault, i) in vaults: {
    scope: resourceGroup(vaultResourceGroups[?vault.name] ?? resourceGroup().name)
    name: '${name}-secrets-${unique}-${i}'
    params: { vault: vault.name, names: vault.secrets, principalId: identity.properties.principalId }
  }
]

module events 'events.bicep' = {
  scope: resourceGroup(storageResourceGroup)
  name: '${name}-events-${unique}'
  params: {
    name: 'lakedrop-${unique}'
    account: storageAccount
    deadLetters: { resourceId: host.id, blobContainerName: host::blobs::deadLetters.name }
    routes: map(subscribe ? subscriptions : [], route => {
      subscription: route
      destination: trigger == 'queue'
        ? {
            endpointType: 'StorageQueue'
            properties: { resourceId: host.id, queueName: '${queuePrefix}${route.function}' }
          }
        : {
            endpointType: 'AzureFunction'
            properties: { resourceId: '${app.id}/functions/${route.function}', maxEventsPerBatch: 1 }
          }
    })
  }
  dependsOn: [host::queues::queue]
}

output appName string = app.name
output hostAccount string = host.name
output principalId string = identity.properties.principalId
