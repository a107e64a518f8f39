AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: >-
  lakedrop: four functions, their queues and a timer, for buckets that already exist.
  The stack changes no bucket; "go run ./infra/attach" turns on their events.

Parameters:
  # `go run ./infra/pack` works these out from the configuration.
  Architecture:
    Type: String
    AllowedValues: [x86_64, arm64]
  WorkBucket:
    Type: String
    Description: The bucket of the work area.
  WorkPrefix:
    Type: String
    AllowedPattern: "^([A-Za-z0-9_.-]+/)*$"
    Description: The work area's folder, with its final slash.
  Watched:
    Type: String
    Description: Each bucket with the key prefixes in it that wake upload, as a@in/+raw/%b@out/.
  BucketArns:
    Type: CommaDelimitedList
    Description: Every bucket that the configuration names.
  SourceArns:
    Type: CommaDelimitedList
    Description: Objects in sources.
  ArchivedSourceArns:
    Type: CommaDelimitedList
    Description: Objects in sources whose flow moves them to an archive.
  TableArns:
    Type: CommaDelimitedList
    Description: Objects in tables.
  CopyArns:
    Type: CommaDelimitedList
    Description: Objects in the targets of copy flows.
  ArchiveArns:
    Type: CommaDelimitedList
    Description: Objects in archives.
  ListingArns:
    Type: CommaDelimitedList
    Description: Objects in the folders that keep listings.
  AssumedRoleArns:
    Type: CommaDelimitedList
    Description: Each role_arn under stores.
  StoreKeyArns:
    Type: CommaDelimitedList
    Description: Each kms_key under stores.

  # These are yours to choose.
  AlarmEmail:
    Type: String
    Default: ""
    Description: Who is told about dead letters and a failing timer.
  KmsKeyArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Customer-managed keys that encrypt the buckets.
  MemorySize:
    Type: Number
    Default: 1769
    MinValue: 512
    MaxValue: 10240
    Description: Megabytes for each function. Every 1,769 bring one core.
  # With two for deltalog and the timer, these defaults fit the 10 that a new account may run at once.
  MaximumUploads:
    Type: Number
    Default: 5
    MinValue: 2
    MaxValue: 1000
    Description: Files that are read at once.
  MaximumArchives:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
    Description: Calls that archive files at once.
  Schedule:
    Type: String
    AllowedPattern: '^(rate|cron)\(.+\)$'
    ConstraintDescription: must be a whole expression. For SAM, quote it twice, as 'Schedule="rate(1 minute)"'
    Default: rate(5 minutes)
    Description: How often sources are listed and unfinished work is swept.

Conditions:
  HasWatched: !Not [!Equals [!Ref Watched, ""]]
  HasSources: !Not [!Equals [!Join ["", !Ref SourceArns], ""]]
  HasArchivedSources: !Not [!Equals [!Join ["", !Ref ArchivedSourceArns], ""]]
  HasTables: !Not [!Equals [!Join ["", !Ref TableArns], ""]]
  HasCopies: !Not [!Equals [!Join ["", !Ref CopyArns], ""]]
  HasArchives: !Not [!Equals [!Join ["", !Ref ArchiveArns], ""]]
  HasListings: !Not [!Equals [!Join ["", !Ref ListingArns], ""]]
  HasKmsKeys: !Not [!Equals [!Join ["", !Ref KmsKeyArns], ""]]
  HasStoreKeys: !Not [!Equals [!Join ["", !Ref StoreKeyArns], ""]]
  HasAssumedRoles: !Not [!Equals [!Join ["", !Ref AssumedRoleArns], ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    CodeUri: ../../dist/lakedrop-lambda.zip
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemorySize
    Timeout: 900
    # Each function wakes the next through the bucket, which Lambda would take for a loop.
    RecursiveLoop: Allow
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        # Add here each variable that the configuration refers to.
        LAKEDROP_CONFIG: lakedrop.yaml

Resources:
  UploadFunction:
    Type: AWS::Serverless::Function
    DependsOn: CommonPolicy
    Properties:
      Role: !GetAtt UploadRole.Arn
      Environment:
        Variables:
          LAKEDROP_FUNCTION: upload
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt UploadQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            # Each file gets the whole time limit, and one that runs out of memory fails alone.
            BatchSize: 1
            ScalingConfig:
              MaximumConcurrency: !Ref MaximumUploads

  DeltalogFunction:
    Type: AWS::Serverless::Function
    DependsOn: CommonPolicy
    Properties:
      Role: !GetAtt DeltalogRole.Arn
      Environment:
        Variables:
          LAKEDROP_FUNCTION: deltalog
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt DeltalogQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            BatchSize: 10
            # One call commits every waiting file of a table, so more calls would only race.
            ScalingConfig:
              MaximumConcurrency: 2

  ArchiveFunction:
    Type: AWS::Serverless::Function
    DependsOn: CommonPolicy
    Properties:
      Role: !GetAtt ArchiveRole.Arn
      Environment:
        Variables:
          LAKEDROP_FUNCTION: archive
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ArchiveQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            BatchSize: 10
            ScalingConfig:
              MaximumConcurrency: !Ref MaximumArchives

  ListFunction:
    Type: AWS::Serverless::Function
    DependsOn: CommonPolicy
    Properties:
      Role: !GetAtt ListRole.Arn
      Environment:
        Variables:
          LAKEDROP_FUNCTION: list
      # The next tick is the retry.
      EventInvokeConfig:
        MaximumRetryAttempts: 0
      Events:
        Timer:
          Type: Schedule
          Properties:
            Schedule: !Ref Schedule

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /lakedrop/${AWS::StackName}
      RetentionInDays: 90

  # Events come through EventBridge, since a bucket's own notifications can only be replaced as a
  # whole, and may not overlap with anybody else's.
  SourceRule:
    Type: AWS::Events::Rule
    Condition: HasWatched
    Properties:
      EventPattern: !Sub
        # Each bucket has only its own prefixes. $or needs two branches, and no bucket is named "-".
        - '{"source":["aws.s3"],"detail-type":["Object Created"],"detail":{"$or":[{"bucket":{"name":["-"]}},{"bucket":{"name":["${Branches}"}]}}]}}'
        - Branches: !Join
            - '"}]}},{"bucket":{"name":["'
            - !Split
              - "%"
              - !Join
                - '"]},"object":{"key":[{"prefix":"'
                - !Split ["@", !Join ['"},{"prefix":"', !Split ["+", !Ref Watched]]]
      Targets:
        - Id: upload
          Arn: !GetAtt UploadQueue.Arn
          DeadLetterConfig:
            Arn: !GetAtt DeadLetters.Arn

  ListedRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created]
        detail:
          bucket:
            name: [!Ref WorkBucket]
          object:
            key:
              - prefix: !Sub ${WorkPrefix}v1/listed/
      Targets:
        - Id: upload
          Arn: !GetAtt UploadQueue.Arn
          DeadLetterConfig:
            Arn: !GetAtt DeadLetters.Arn

  StagedRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created]
        detail:
          bucket:
            name: [!Ref WorkBucket]
          object:
            key:
              - prefix: !Sub ${WorkPrefix}v1/staged/
      Targets:
        - Id: deltalog
          Arn: !GetAtt DeltalogQueue.Arn
          DeadLetterConfig:
            Arn: !GetAtt DeadLetters.Arn

  SettledRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created]
        detail:
          bucket:
            name: [!Ref WorkBucket]
          object:
            key:
              - prefix: !Sub ${WorkPrefix}v1/settled/
      Targets:
        - Id: archive
          Arn: !GetAtt ArchiveQueue.Arn
          DeadLetterConfig:
            Arn: !GetAtt DeadLetters.Arn

  UploadQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  DeltalogQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  ArchiveQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  DeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  UploadQueuePolicy:
    Type: AWS::SQS::QueueInlinePolicy
    Properties:
      Queue: !Ref UploadQueue
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt UploadQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ListedRule.Arn
                  - !If [HasWatched, !GetAtt SourceRule.Arn, !Ref AWS::NoValue]

  DeltalogQueuePolicy:
    Type: AWS::SQS::QueueInlinePolicy
    Properties:
      Queue: !Ref DeltalogQueue
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeltalogQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt StagedRule.Arn

  ArchiveQueuePolicy:
    Type: AWS::SQS::QueueInlinePolicy
    Properties:
      Queue: !Ref ArchiveQueue
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt ArchiveQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt SettledRule.Arn

  DeadLettersPolicy:
    Type: AWS::SQS::QueueInlinePolicy
    Properties:
      Queue: !Ref DeadLetters
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ListedRule.Arn
                  - !GetAtt StagedRule.Arn
                  - !GetAtt SettledRule.Arn
                  - !If [HasWatched, !GetAtt SourceRule.Arn, !Ref AWS::NoValue]

  Alarms:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref Alarms
      Protocol: email
      Endpoint: !Ref AlarmEmail

  DeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An event failed five times. "lakedrop status" names the file and the cause.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - Name: QueueName
          Value: !GetAtt DeadLetters.QueueName
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  TimerAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The timer failed twice in an hour, so files whose events were lost may be waiting.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions:
        - Name: FunctionName
          Value: !Ref ListFunction
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  UploadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: queue
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt UploadQueue.Arn

  DeltalogRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: queue
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt DeltalogQueue.Arn

  ArchiveRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: queue
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt ArchiveQueue.Arn

  ListRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole

  # ListRole is in every policy, since the timer runs any step whose events do not arrive.
  CommonPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Roles: [!Ref UploadRole, !Ref DeltalogRole, !Ref ArchiveRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn
          # Without this S3 answers 403 for a missing key, and a 403 is never taken for "absent".
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !Ref BucketArns
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Sub arn:${AWS::Partition}:s3:::${WorkBucket}/${WorkPrefix}*
          - !If
            - HasKmsKeys
            - Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: !Ref KmsKeyArns
            - !Ref AWS::NoValue
          - !If
            - HasStoreKeys
            - Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: !Ref StoreKeyArns
            - !Ref AWS::NoValue
          - !If
            - HasAssumedRoles
            - Effect: Allow
              Action: sts:AssumeRole
              Resource: !Ref AssumedRoleArns
            - !Ref AWS::NoValue

  # Before an ordered merge, deltalog looks for older files and their control files.
  ReadSourcesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasSources
    Properties:
      Roles: [!Ref UploadRole, !Ref DeltalogRole, !Ref ArchiveRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject]
            Resource: !Ref SourceArns

  EmptySourcesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasArchivedSources
    Properties:
      Roles: [!Ref ArchiveRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:DeleteObject]
            Resource: !Ref ArchivedSourceArns

  TablesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasTables
    Properties:
      Roles: [!Ref UploadRole, !Ref DeltalogRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Ref TableArns

  CopiesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasCopies
    Properties:
      Roles: [!Ref UploadRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Ref CopyArns

  ArchivesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasArchives
    Properties:
      Roles: [!Ref ArchiveRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:AbortMultipartUpload]
            Resource: !Ref ArchiveArns

  # A replay whose table changed under it is read again by upload, from the archive. A file is compared with the last of its name.
  ReadArchivesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasArchives
    Properties:
      Roles: [!Ref UploadRole, !Ref DeltalogRole, !Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject]
            Resource: !Ref ArchiveArns

  ListingsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasListings
    Properties:
      Roles: [!Ref ListRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:AbortMultipartUpload]
            Resource: !Ref ListingArns

Outputs:
  LogGroup:
    Value: !Ref Logs
  DeadLetterQueue:
    Value: !Ref DeadLetters
  AlarmTopic:
    Value: !Ref Alarms
  ListFunction:
    Value: !Ref ListFunction
