variable "resource_group" {
  description = "The existing resource group to deploy to."
  type        = string
}

variable "name" {
  description = "Starts the name of every resource."
  type        = string
  default     = "lakedrop"

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9-]{2,23}$", var.name))
    error_message = "The name has 3 to 24 letters, digits and hyphens."
  }
}

variable "location" {
  description = "By default that of the resource group."
  type        = string
  default     = null
}

variable "storage_resource_group" {
  description = "The resource group of the existing storage account, if it is another."
  type        = string
  default     = null
}

variable "vault_resource_groups" {
  description = "The resource group of each key vault that lies in another, by the name of the vault."
  type        = map(string)
  default     = {}
}

variable "alarm_email" {
  description = "Who is told about dead letters and a failing timer."
  type        = string
  default     = ""
}

variable "instance_memory_mb" {
  description = "Megabytes for each instance. Every 2,048 bring one core."
  type        = number
  default     = 2048

  validation {
    condition     = contains([512, 2048, 4096], var.instance_memory_mb)
    error_message = "An instance has 512, 2048 or 4096 megabytes."
  }
}

variable "maximum_instances" {
  description = "From 1 to 1000."
  type        = number
  default     = 40
}

variable "schedule" {
  description = "How often sources are listed and unfinished work is swept: NCRONTAB, in UTC."
  type        = string
  default     = "0 */5 * * * *"
}

variable "subnet_id" {
  description = "The subnet for the app to join, delegated to Microsoft.App/environments."
  type        = string
  default     = ""
}

variable "variables" {
  description = "The variables that the configuration refers to, as names and values."
  type        = map(string)
  default     = {}
  sensitive   = true

  validation {
    condition     = !anytrue([for value in values(var.variables) : startswith(value, "@Microsoft.KeyVault")])
    error_message = "The provider cannot have the app's identity follow a Key Vault reference. Write $${azure-secret:URL} in the configuration."
  }
}

variable "subscribe" {
  description = "False leaves out the event subscriptions. Event Grid triggers need that until the code is deployed."
  type        = bool
  default     = true
}
