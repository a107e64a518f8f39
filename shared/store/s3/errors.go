package s3

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/lakedrop/lakedrop/shared/store"
)

const conflict = "ConditionalRequestConflict"

func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

const (
	keyAdvice = "check access_key_id and secret_access_key under stores, or the AWS credentials of the environment"
	readRight = "s3:GetObject and s3:ListBucket, and kms:Decrypt if a KMS key encrypts the bucket"
	putRight  = "s3:PutObject, and kms:GenerateDataKey and kms:Decrypt if a KMS key encrypts the bucket; " +
		"if its policy demands an encryption header, set sse and kms_key under stores"
)

// rights are what each operation needs. S3 seldom says which one is missing.
var rights = map[string]string{
	"HeadObject": readRight, "GetObject": readRight, "ListObjectsV2": "s3:ListBucket",
	"PutObject": putRight, "CreateMultipartUpload": putRight, "UploadPart": putRight, "CompleteMultipartUpload": putRight,
	"UploadPartCopy": "s3:GetObject on the source, and " + putRight,
	"DeleteObject":   "s3:DeleteObject and s3:GetObject", "DeleteObjects": "s3:DeleteObject", "AbortMultipartUpload": "s3:AbortMultipartUpload",
}

// denials are the codes whose cause is not a missing right.
var denials = map[string]string{
	"InvalidAccessKeyId": keyAdvice, "SignatureDoesNotMatch": keyAdvice, "InvalidToken": keyAdvice,
	"ExpiredToken":         "the AWS credentials have expired",
	"RequestTimeTooSkewed": "this machine's clock is wrong",
	"InvalidObjectState":   "the object is in an archival storage class: restore it",
}

// explain classifies the errors that mean the same in every call, and names the setting or the right.
func explain(err error) error {
	dial, _ := errors.AsType[*net.OpError](err)
	switch name := code(err); {
	case errors.Is(err, store.ErrDenied):
		return err
	case denials[name] != "":
		return fmt.Errorf("%w: %s: %w", store.ErrDenied, denials[name], err)
	case strings.HasPrefix(name, "KMS."):
		return fmt.Errorf("%w: check kms_key under stores, and that the key is enabled and in the bucket's region: %w", store.ErrDenied, err)
	case name == "NotImplemented" && strings.Contains(strings.ToLower(err.Error()), "encryption"):
		return fmt.Errorf("this store does not take the encryption header: check sse and kms_key under stores: %w", err)
	case status(err) == http.StatusForbidden:
		call, _ := errors.AsType[*smithy.OperationError](err)
		return fmt.Errorf("%w: this needs %s; for a Requester Pays bucket, set requester_pays under stores: %w", store.ErrDenied, rights[call.OperationName], err)
	case status(err) == http.StatusMovedPermanently, name == "AuthorizationHeaderMalformed", name == "IllegalLocationConstraintException":
		return fmt.Errorf("the bucket is in another region: set region under stores, or AWS_REGION: %w", err)
	case name == "NoSuchBucket":
		return fmt.Errorf("the bucket does not exist: create it, or correct the URL or endpoint under stores: %w", err)
	case dial != nil && dial.Op == "dial":
		return fmt.Errorf("the server cannot be reached: check endpoint and region under stores, and the network: %w", err)
	}
	return err
}

// explainRead classifies the error of a call that reads a given version.
func explainRead(err error) error {
	switch {
	case code(err) == "NoSuchKey":
		return store.ErrNotFound
	case status(err) == http.StatusPreconditionFailed:
		return store.ErrChanged
	}
	return explain(err)
}
