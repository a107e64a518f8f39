"""Works on the emulated AWS account that the environment leads to.

deploy TEMPLATE [NAME=VALUE...]   deploys a packed template, as `sam deploy` does
buckets NAME...                   makes buckets
mute BUCKET                       turns off its events
describe                          prints what is deployed, with each name replaced by what the thing is for
"""

import json
import re
import sys
import time
from pathlib import Path

import boto3


def deploy(path, *settings):
    text, s3, stacks = Path(path).read_text(encoding="utf-8"), boto3.client("s3"), boto3.client("cloudformation")
    s3.create_bucket(Bucket="code")
    zip_path = re.search(r"CodeUri: (\S+)", text)[1]
    s3.put_object(Bucket="code", Key="code.zip", Body=(Path(path).parent / zip_path).read_bytes())
    text = text.replace("CodeUri: " + zip_path, "CodeUri: s3://code/code.zip")
    # MiniStack leaves a number that comes from a parameter as text, and then cannot poll with it.
    for name in re.findall(r"MaximumConcurrency: !Ref (\w+)", text):
        text = text.replace("!Ref " + name, re.search(name + r":\n.*\n +Default: (\d+)", text)[1])
    s3.put_object(Bucket="code", Key="template.yaml", Body=text.encode())
    stacks.create_stack(
        StackName="lakedrop",
        TemplateURL=f"{s3.meta.endpoint_url}/code/template.yaml",
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
        Parameters=[dict(zip(["ParameterKey", "ParameterValue"], setting.split("=", 1))) for setting in settings],
    )
    for _ in range(1200):
        stack = stacks.describe_stacks(StackName="lakedrop")["Stacks"][0]
        if not stack["StackStatus"].endswith("IN_PROGRESS"):
            break
        time.sleep(0.1)
    if stack["StackStatus"] != "CREATE_COMPLETE":
        sys.exit(str([e.get("ResourceStatusReason") for e in stacks.describe_stack_events(StackName="lakedrop")["StackEvents"]]))
    print(json.dumps({output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}))


def buckets(*names):
    for name in names:
        boto3.client("s3").create_bucket(Bucket=name)


def mute(bucket):
    boto3.client("s3").put_bucket_notification_configuration(Bucket=bucket, NotificationConfiguration={})


def pick(source, keys):
    return {key: source.get(key) for key in keys.split()}


def describe():
    functions, iam, sqs, events, sns = (boto3.client(name) for name in ["lambda", "iam", "sqs", "events", "sns"])
    found, names = {}, {}
    for function in functions.list_functions()["Functions"]:
        job, name, role = function["Environment"]["Variables"]["LAKEDROP_FUNCTION"], function["FunctionName"], function["Role"].split("/")[-1]
        names |= {function["FunctionArn"]: "function " + job, name: job}
        mappings = functions.list_event_source_mappings(FunctionName=name)["EventSourceMappings"]
        names |= {mapping["EventSourceArn"]: "queue " + job for mapping in mappings}
        documents = [iam.get_role_policy(RoleName=role, PolicyName=policy)["PolicyDocument"] for policy in iam.list_role_policies(RoleName=role)["PolicyNames"]]
        for policy in iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]:
            documents.append(iam.get_policy_version(PolicyArn=policy["PolicyArn"], VersionId="v1")["PolicyVersion"]["Document"])
        found["function " + job] = pick(function, "Runtime Handler Architectures MemorySize Timeout Environment CodeSha256") | {
            "logs": function["LoggingConfig"]["LogGroup"],
            "polls": [pick(mapping, "EventSourceArn BatchSize FunctionResponseTypes ScalingConfig") for mapping in mappings],
            "trust": iam.get_role(RoleName=role)["Role"]["AssumeRolePolicyDocument"],
            "rights": [statement for document in documents for statement in document["Statement"]],
        }
        if job == "list":
            found["retries"] = [c["MaximumRetryAttempts"] for c in functions.list_function_event_invoke_configs(FunctionName=name)["FunctionEventInvokeConfigs"]]
            found["callers"] = [pick(s, "Principal Action Condition") for s in json.loads(functions.get_policy(FunctionName=name)["Policy"])["Statement"]]
    for url in sqs.list_queues()["QueueUrls"]:
        queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
        if queue["QueueArn"] not in names:
            names |= {queue["QueueArn"]: "queue dead", url.split("/")[-1]: "dead"}
        found[names[queue["QueueArn"]]] = pick(queue, "SqsManagedSseEnabled VisibilityTimeout MessageRetentionPeriod") | {
            key: json.loads(queue.get(key) or "null") for key in ["RedrivePolicy", "Policy"]
        }
    for rule in events.list_rules()["Rules"]:
        names[rule["Arn"]] = "rule " + (rule.get("ScheduleExpression") or json.dumps(json.loads(rule["EventPattern"]), sort_keys=True))
        found[names[rule["Arn"]]] = [pick(target, "Arn DeadLetterConfig") for target in events.list_targets_by_rule(Rule=rule["Name"])["Targets"]]
    for topic in sns.list_topics()["Topics"]:
        names[topic["TopicArn"]] = "topic"
        found["topic"] = [pick(s, "Protocol Endpoint") for s in sns.list_subscriptions_by_topic(TopicArn=topic["TopicArn"])["Subscriptions"]]
    for alarm in boto3.client("cloudwatch").describe_alarms()["MetricAlarms"]:
        keys = "AlarmDescription Namespace Dimensions Statistic Period EvaluationPeriods ComparisonOperator Threshold TreatMissingData AlarmActions"
        found["alarm " + alarm["MetricName"]] = pick(alarm, keys)
    for group in boto3.client("logs").describe_log_groups(logGroupNamePrefix="/lakedrop/")["logGroups"]:
        found["logs " + group["logGroupName"]] = group["retentionInDays"]

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return sorted(map(plain, value), key=lambda inner: json.dumps(inner, sort_keys=True))
        return names.get(value, value)

    print(json.dumps({key: json.dumps(plain(value), sort_keys=True) for key, value in found.items()}))


{"deploy": deploy, "buckets": buckets, "mute": mute, "describe": describe}[sys.argv[1]](*sys.argv[2:])
