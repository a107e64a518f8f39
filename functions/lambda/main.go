// Command lambda runs the handler named by LAKEDROP_FUNCTION on AWS Lambda.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/internal/app"
	"github.com/lakedrop/lakedrop/shared/metrics"
)

// version is set by the linker in a release.
var version = "devel"

func main() {
	log := app.NewLog()
	f, err := open(log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	log.Info("ready", "function", f.name, "version", version)
	lambda.StartHandlerFunc(f.invoke)
}

func open(log *slog.Logger) (function, error) {
	name := dispatch.Function(os.Getenv("LAKEDROP_FUNCTION"))
	if !slices.Contains(app.Functions, name) {
		return function{}, fmt.Errorf("LAKEDROP_FUNCTION is %q: set it to one of %v", name, app.Functions)
	}
	if lambdacontext.MemoryLimitInMB <= 0 {
		return function{}, errors.New("AWS_LAMBDA_FUNCTION_MEMORY_SIZE is not set: this program runs only in Lambda or its emulator")
	}
	handle, err := app.Open(context.Background(), lambdacontext.MemoryLimitInMB, log, metrics.Embedded)
	return function{name: name, handle: handle, log: log}, err
}
