// The functions' logs, and the alarms for dead letters and for a failing timer.

param name string
param location string
param hostAccount string
param alarmEmail string

resource workspace 'Microsoft.OperationalInsights/workspaces@2022-10-01' = {
  name: '${name}-logs'
  location: location
  properties: { sku: { name: 'PerGB2018' }, retentionInDays: 30 }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: name
  location: location
  kind: 'web'
  properties: { Application_Type: 'web', WorkspaceResourceId: workspace.id }
}

resource host 'Microsoft.Storage/storageAccounts@2023-01-01' existing = {
  name: hostAccount

  resource blobs 'blobServices' existing = {
    name: 'default'
  }

  resource queues 'queueServices' existing = {
    name: 'default'
  }
}

// Storage has no metric for one queue or container, so the alarm reads its log of writes.
resource queueWrites 'Microsoft.Insights/diagnosticSettings@2021-05-01-preview' = {
  scope: host::queues
  name: name
  properties: { workspaceId: workspace.id, logs: [{ category: 'StorageWrite', enabled: true }] }
}

resource blobWrites 'Microsoft.Insights/diagnosticSettings@2021-05-01-preview' = {
  scope: host::blobs
  name: name
  properties: { workspaceId: workspace.id, logs: [{ category: 'StorageWrite', enabled: true }] }
}

resource people 'Microsoft.Insights/actionGroups@2023-01-01' = {
  name: name
  location: 'global'
  properties: {
    enabled: true
    groupShortName: 'lakedrop'
    emailReceivers: empty(alarmEmail) ? [] : [{ name: 'operator', emailAddress: alarmEmail }]
  }
}

var alarms = loadJsonContent('common.json', 'alarms')

resource rules 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = [
  for alarm in alarms: {
    name: '${name}-${alarm.name}'
    location: location
    properties: {
      description: alarm.description
      enabled: true
      severity: 1
      scopes: [workspace.id]
      evaluationFrequency: 'PT15M'
      windowSize: 'PT1H'
      autoMitigate: true
      // The tables do not exist until their first line is logged.
      skipQueryValidation: true
      criteria: {
        allOf: [{ query: alarm.query, timeAggregation: 'Count', operator: 'GreaterThan', threshold: alarm.tolerated }]
      }
      actions: { actionGroups: [people.id] }
    }
  }
]

output connectionString string = insights.properties.ConnectionString
