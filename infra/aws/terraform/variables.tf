variable "name" {
  description = "Starts the name of every resource. Roles are named for the whole account, so give each Region its own."
  type        = string
  default     = "lakedrop"

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{1,40}$", var.name))
    error_message = "The name has up to 40 letters, digits, hyphens and underscores."
  }
}

variable "package" {
  description = "The path of lakedrop-lambda.zip, if it does not lie where pack wrote it."
  type        = string
  default     = null
}

variable "variables" {
  description = "The functions' environment, with each variable that the configuration refers to."
  type        = map(string)
  default     = {}
  sensitive   = true
}

variable "alarm_email" {
  description = "Who is told about dead letters and a failing timer."
  type        = string
  default     = ""
}

variable "kms_key_arns" {
  description = "Customer-managed keys that encrypt the buckets."
  type        = list(string)
  default     = []
}

variable "memory_size" {
  description = "Megabytes for each function. Every 1,769 bring one core."
  type        = number
  default     = 1769

  validation {
    condition     = var.memory_size >= 512 && var.memory_size <= 10240
    error_message = "A function takes from 512 to 10240 megabytes."
  }
}

# With two for deltalog and the timer, these defaults fit the 10 that a new account may run at once.
variable "maximum_uploads" {
  description = "Files that are read at once, from 2 to 1000."
  type        = number
  default     = 5
}

variable "maximum_archives" {
  description = "Calls that archive files at once, from 2 to 1000."
  type        = number
  default     = 2
}

variable "schedule" {
  description = "How often sources are listed and unfinished work is swept."
  type        = string
  default     = "rate(5 minutes)"
}

variable "subnet_ids" {
  description = "Subnets of a private network for the functions to join. They need a route to S3."
  type        = list(string)
  default     = []
}

variable "security_group_ids" {
  description = "The functions' security groups in that network."
  type        = list(string)
  default     = []
}
