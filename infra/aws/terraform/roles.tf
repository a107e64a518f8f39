locals {
  policies = { for policy in local.plan.policies : policy.name => policy }
}

resource "aws_iam_role" "function" {
  for_each = local.functions

  name = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "stack" {
  for_each = local.functions

  name = "stack"
  role = aws_iam_role.function[each.key].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [for statement in [
      {
        Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
        Resource = ["${aws_cloudwatch_log_group.logs.arn}:*"]
      },
      {
        Action   = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
        Resource = [for function, queue in aws_sqs_queue.events : queue.arn if function == each.key]
      },
      {
        Action   = ["kms:Decrypt", "kms:GenerateDataKey"]
        Resource = var.kms_key_arns
      },
      # Lambda makes the network interfaces as this role, and takes no narrower resource.
      {
        Action = [
          "ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
          "ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
        ]
        Resource = length(var.subnet_ids) > 0 ? ["*"] : []
      },
    ] : merge(statement, { Effect = "Allow" }) if length(statement.Resource) > 0]
  })
}

resource "aws_iam_policy" "planned" {
  for_each = local.policies

  name   = "${var.name}-${each.key}"
  policy = jsonencode(each.value.document)
}

resource "aws_iam_role_policy_attachment" "planned" {
  for_each = local.policies

  role       = aws_iam_role.function[each.value.function].name
  policy_arn = aws_iam_policy.planned[each.key].arn
}
