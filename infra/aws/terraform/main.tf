# lakedrop: four functions, their queues and a timer, for buckets that already exist.
# The module changes no bucket; "lakedrop attach" turns on their events.

terraform {
  required_version = ">= 1.7"

  required_providers {
    aws = {
      source  = "registry.terraform.io/hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

locals {
  # "lakedrop pack" works this out from the configuration.
  plan    = jsondecode(file("${path.module}/plan.json"))
  package = coalesce(var.package, "${path.module}/../../lakedrop-lambda.zip")
  unset   = setsubtract(local.plan.variables, nonsensitive(keys(var.variables)))

  queued = {
    # Each file gets the whole time limit, and one that runs out of memory fails alone.
    upload = { batch = 1, calls = var.maximum_uploads }
    # One call commits every waiting file of a table, so more calls would only race.
    deltalog = { batch = 10, calls = 2 }
    archive  = { batch = 10, calls = var.maximum_archives }
  }
  functions = toset(concat(keys(local.queued), ["list"]))
}

resource "aws_cloudwatch_log_group" "logs" {
  name              = "/lakedrop/${var.name}"
  retention_in_days = 90
}

resource "aws_lambda_function" "function" {
  for_each = local.functions

  function_name    = "${var.name}-${each.key}"
  role             = aws_iam_role.function[each.key].arn
  filename         = local.package
  source_code_hash = filebase64sha256(local.package)
  runtime          = "provided.al2023"
  handler          = "bootstrap"
  architectures    = [local.plan.architecture]
  memory_size      = var.memory_size
  timeout          = 900

  logging_config {
    log_format = "Text"
    log_group  = aws_cloudwatch_log_group.logs.name
  }

  environment {
    variables = merge(var.variables, { LAKEDROP_CONFIG = "lakedrop.yaml", LAKEDROP_FUNCTION = each.key })
  }

  dynamic "vpc_config" {
    for_each = length(var.subnet_ids) > 0 ? [true] : []

    content {
      subnet_ids         = var.subnet_ids
      security_group_ids = var.security_group_ids
    }
  }

  depends_on = [aws_iam_role_policy.stack, aws_iam_role_policy_attachment.planned]

  lifecycle {
    precondition {
      condition     = length(local.unset) == 0
      error_message = "The configuration refers to ${join(", ", local.unset)}: give a value in variables."
    }

    precondition {
      condition     = (length(var.subnet_ids) > 0) == (length(var.security_group_ids) > 0)
      error_message = "Give both subnet_ids and security_group_ids, or neither."
    }
  }
}

# Each function wakes the next through the bucket, which Lambda would take for a loop.
resource "aws_lambda_function_recursion_config" "function" {
  for_each = local.functions

  function_name  = aws_lambda_function.function[each.key].function_name
  recursive_loop = "Allow"
}

resource "aws_lambda_event_source_mapping" "queue" {
  for_each = local.queued

  function_name           = aws_lambda_function.function[each.key].arn
  event_source_arn        = aws_sqs_queue.events[each.key].arn
  batch_size              = each.value.batch
  function_response_types = ["ReportBatchItemFailures"]

  scaling_config {
    maximum_concurrency = each.value.calls
  }
}

resource "aws_cloudwatch_event_rule" "timer" {
  name                = "${var.name}-timer"
  schedule_expression = var.schedule
}

resource "aws_cloudwatch_event_target" "timer" {
  rule = aws_cloudwatch_event_rule.timer.name
  arn  = aws_lambda_function.function["list"].arn
}

resource "aws_lambda_permission" "timer" {
  function_name = aws_lambda_function.function["list"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.timer.arn
}

# The next tick is the retry.
resource "aws_lambda_function_event_invoke_config" "timer" {
  function_name          = aws_lambda_function.function["list"].function_name
  maximum_retry_attempts = 0
}
