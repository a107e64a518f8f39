output "log_group" {
  value = aws_cloudwatch_log_group.logs.name
}

output "dead_letter_queue" {
  value = aws_sqs_queue.dead.url
}

output "alarm_topic" {
  value = aws_sns_topic.alarms.arn
}

output "list_function" {
  value = aws_lambda_function.function["list"].function_name
}

output "roles" {
  description = "The name of each function's role, for rights of your own."
  value       = { for function, role in aws_iam_role.function : function => role.name }
}
