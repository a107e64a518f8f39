package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// patternSize is what EventBridge allows a rule's pattern.
	patternSize = 2048
	// mostSourceRules can all be named in the 8,192 bytes of a queue's policy.
	mostSourceRules = 40
	// mostVariables fit a template's 200 parameters, and leave each some of Lambda's 4 KB of environment.
	mostVariables = 100
)

// Stack is the part of a deployment to AWS that follows from the configuration. The template is
// written from it, and the Terraform module reads it as plan.json.
type Stack struct {
	Architecture string   `json:"architecture"`
	Rules        []Rule   `json:"rules"`
	Policies     []Policy `json:"policies"`
	// Variables have to be given a value at deployment.
	Variables []string `json:"variables"`

	// Outside has the folders that the stack grants nothing on.
	Outside []string `json:"-"`
	// Widened has the ARNs that stand for several folders, which IAM has no room to name.
	Widened []string `json:"-"`
}

// Rule is an EventBridge rule, which sends the events of new objects to a function's queue.
type Rule struct {
	Name     string            `json:"name"`
	Function dispatch.Function `json:"function"`
	Pattern  string            `json:"pattern"`
	// Prefixes are what the pattern matches, as bucket/key.
	Prefixes []string `json:"-"`
}

func inS3(at store.Location) bool { return at.Scheme == store.S3 }

// AWS plans a stack for one of Go's architectures, in a partition such as aws or aws-us-gov.
func (l Loaded) AWS(arch, partition string) (s Stack, err error) {
	s.Architecture = strings.Replace(arch, "amd64", "x86_64", 1)
	s.Variables = slices.DeleteFunc(distinct(slices.Clone(l.Variables)), setByTheStack)
	if len(s.Variables) > mostVariables {
		return Stack{}, fmt.Errorf("the configuration refers to %d variables, and a function has room for %d: write ${aws-secret:NAME} for the secrets among them",
			len(s.Variables), mostVariables)
	}
	inside, outside := l.split(inS3)
	s.Outside = outside
	if s.Rules, err = inside.rules(); err != nil {
		return Stack{}, err
	}
	arn := func(rest string) string { return "arn:" + partition + ":" + rest }
	others := l.otherRights(arn)
	for _, function := range []dispatch.Function{dispatch.Upload, dispatch.Deltalog, dispatch.Archive, dispatch.List} {
		policies, widened, err := inside.policiesOf(function, others, arn("s3:::"))
		if err != nil {
			return Stack{}, err
		}
		s.Policies, s.Widened = append(s.Policies, policies...), distinct(append(s.Widened, widened...))
	}
	return s, nil
}

func setByTheStack(variable string) bool {
	return strings.HasPrefix(variable, "AWS_LAMBDA_") ||
		slices.Contains([]string{"AWS_REGION", "AWS_DEFAULT_REGION", "LAKEDROP_CONFIG", "LAKEDROP_FUNCTION"}, variable)
}

// rules shortens the sources' prefixes if there is no room for them. That lets in events which
// belong to no flow, and keeps out none.
func (p Plan) rules() (rules []Rule, err error) {
	fit := func(prefixes []string) bool { return len(byPattern(prefixes)) <= mostSourceRules }
	sources := shorten(p.spell(filter, watched...), fit)
	if !fit(sources) {
		return nil, errors.New("EventBridge's rules have no room for so many buckets: " + divide)
	}
	routes := p.markerRoutes()
	for i, prefixes := range byPattern(sources) {
		routes = append(routes, route{fmt.Sprint("source", i+1), dispatch.Upload, prefixes})
	}
	for _, r := range routes {
		rules = append(rules, Rule{Name: r.name, Function: r.function, Pattern: pattern(r.prefixes), Prefixes: r.prefixes})
	}
	return rules, nil
}

// byPattern divides sorted prefixes into groups that each fit one pattern.
func byPattern(prefixes []string) (groups [][]string) {
	for len(prefixes) > 0 {
		// No prefix takes fewer than 14 characters.
		most := min(len(prefixes), patternSize/14)
		n := max(1, sort.Search(most, func(i int) bool { return len(pattern(prefixes[:i+1])) > patternSize }))
		groups, prefixes = append(groups, prefixes[:n]), prefixes[n:]
	}
	return groups
}

type keyPrefix struct {
	Prefix string `json:"prefix"`
}

// match is the detail of a pattern: one bucket with its own prefixes, or a choice of such.
type match struct {
	Bucket map[string][]string    `json:"bucket,omitempty"`
	Object map[string][]keyPrefix `json:"object,omitempty"`
	Or     []match                `json:"$or,omitempty"`
}

func pattern(prefixes []string) string {
	var buckets []match
	for _, prefix := range prefixes {
		name, key, _ := strings.Cut(prefix, "/")
		if len(buckets) == 0 || buckets[len(buckets)-1].Bucket["name"][0] != name {
			buckets = append(buckets, match{Bucket: map[string][]string{"name": {name}}, Object: map[string][]keyPrefix{}})
		}
		if object := buckets[len(buckets)-1].Object; key != "" {
			object["key"] = append(object["key"], keyPrefix{key})
		}
	}
	detail := match{Or: buckets}
	if len(buckets) == 1 {
		detail = buckets[0]
	}
	text, _ := json.Marshal(detail) // Strings only.
	return `{"source":["aws.s3"],"detail-type":["Object Created"],"detail":` + string(text) + "}"
}
