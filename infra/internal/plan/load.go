package plan

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
)

// unsetHost marks what stands in for a secret that this machine does not have.
const unsetHost = "unset.invalid"

// Loaded is a configuration file with its plan.
type Loaded struct {
	Plan
	Config *config.Config
	// Variables are those that the file refers to, which the functions will need.
	Variables []string
}

// Load reads a configuration. Only the variables that decide where files lie have to be set.
func Load(path string) (Loaded, error) {
	var used, unset []string
	cfg, err := config.LoadWith(path, func(r config.Reference) (string, error) {
		if r.Kind == config.Variable {
			used = append(used, r.Name)
			if value, set := os.LookupEnv(r.Name); set {
				return value, nil
			}
			unset = append(unset, r.Name)
		}
		return "https://" + unsetHost, nil // A URL will do for a webhook and for a password.
	})
	advice := fmt.Sprintf("of the variables %s, set those that are not secrets", strings.Join(distinct(unset), ", "))
	if err != nil && len(unset) > 0 {
		return Loaded{}, fmt.Errorf("%w (%s)", err, advice)
	}
	if err != nil {
		return Loaded{}, err
	}
	p := placesOf(cfg)
	if slices.ContainsFunc(p.places, func(pl place) bool { return strings.Contains(pl.at.String(), unsetHost) }) {
		return Loaded{}, fmt.Errorf("%s: a folder's URL depends on a variable that is not set: %s", path, advice)
	}
	return Loaded{Plan: p, Config: cfg, Variables: distinct(used)}, p.checkWork()
}
