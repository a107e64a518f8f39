package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// reservedByLambda are the variables that hold the function's own credentials, and cannot be set.
var reservedByLambda = []string{"AWS_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}

// Refusal marks an error as a mistake in the configuration or the flags, which trying again will not mend.
func Refusal(err error) error {
	if _, marked := errors.AsType[*config.Error](err); marked || err == nil {
		return err
	}
	return &config.Error{Message: err.Error()}
}

// CheckCredentials refuses those that work on the user's machine and cannot in a function.
func (l Loaded) CheckCredentials(onLambda bool) error {
	for _, pl := range l.places {
		if pl.at.Scheme == store.S3 && pl.settings.Profile != "" {
			return fmt.Errorf("stores gives %s a profile, but a function has no AWS profiles: "+
				"give it role_arn, or access_key_id and secret_access_key", pl.at)
		}
	}
	for _, name := range l.Variables {
		if onLambda && slices.Contains(reservedByLambda, name) {
			return fmt.Errorf("the configuration refers to ${%s}, which Lambda keeps for the function's own role: "+
				"name the variable otherwise, such as PARTNER_%[1]s", name)
		}
	}
	return nil
}
