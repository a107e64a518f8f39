// The event subscriptions on the existing account.

param name string
param account string
param deadLetters { resourceId: string, blobContainerName: string }

@description('Each has a subscription of the plan, and an Event Grid destination.')
param routes array

resource storage 'Microsoft.Storage/storageAccounts@2023-01-01' existing = {
  name: account
}

// Subscribing on the account itself uses its system topic if there is one, and makes it if not.
// One at a time, so that they do not race to make it.
@batchSize(1)
resource subscriptions 'Microsoft.EventGrid/eventSubscriptions@2022-06-15' = [
  for route in routes: {
    scope: storage
    name: '${name}-${route.subscription.name}'
    properties: {
      destination: route.destination
      eventDeliverySchema: 'EventGridSchema'
      deadLetterDestination: { endpointType: 'StorageBlob', properties: deadLetters }
      filter: {
        includedEventTypes: route.subscription.eventTypes
        advancedFilters: [
          { operatorType: route.subscription.operator, key: 'Subject', values: route.subscription.subjects }
        ]
      }
    }
  }
]
