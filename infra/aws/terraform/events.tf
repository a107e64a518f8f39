# Events come through EventBridge, since a bucket's own notifications can only be replaced as a
# whole, and may not overlap with anybody else's.

locals {
  rules  = { for rule in local.plan.rules : rule.name => rule }
  queues = merge(aws_sqs_queue.events, { dead = aws_sqs_queue.dead })
}

resource "aws_cloudwatch_event_rule" "created" {
  for_each = local.rules

  name          = "${var.name}-${each.key}"
  event_pattern = each.value.pattern
}

resource "aws_cloudwatch_event_target" "created" {
  for_each = local.rules

  rule      = aws_cloudwatch_event_rule.created[each.key].name
  target_id = each.value.function
  arn       = aws_sqs_queue.events[each.value.function].arn

  dead_letter_config {
    arn = aws_sqs_queue.dead.arn
  }

  depends_on = [aws_sqs_queue_policy.rules]
}

resource "aws_sqs_queue" "events" {
  for_each = local.queued

  name                       = "${var.name}-${each.key}"
  sqs_managed_sse_enabled    = true
  visibility_timeout_seconds = 960
  message_retention_seconds  = 345600
}

resource "aws_sqs_queue" "dead" {
  name                      = "${var.name}-dead-letters"
  sqs_managed_sse_enabled   = true
  message_retention_seconds = 1209600
}

resource "aws_sqs_queue_redrive_policy" "events" {
  for_each = local.queued

  queue_url      = aws_sqs_queue.events[each.key].url
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn, maxReceiveCount = 5 })
}

resource "aws_sqs_queue_policy" "rules" {
  for_each = toset(concat(keys(local.queued), ["dead"]))

  queue_url = local.queues[each.key].url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = local.queues[each.key].arn
      Condition = {
        ArnEquals = {
          "aws:SourceArn" = [for name, rule in local.rules : aws_cloudwatch_event_rule.created[name].arn if contains([rule.function, "dead"], each.key)]
        }
      }
    }]
  })
}
