package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/dispatch"
)

const (
	// policySize is what IAM allows a managed policy, without white space.
	policySize = 6144
	// mostPolicies leaves the owner one of the 10 that a role may have.
	mostPolicies = 9
)

// Policy is one of the managed policies of a function's role.
type Policy struct {
	Name     string            `json:"name"`
	Function dispatch.Function `json:"function"`
	Document Document          `json:"document"`
}

// Document is a policy in IAM's terms.
type Document struct {
	Version   string
	Statement []Statement
}

// Statement allows actions on resources.
type Statement struct {
	Effect           string
	Action, Resource []string
}

// policiesOf names each folder if IAM has room for that. Otherwise it also returns the ARNs that stand for several.
func (p Plan) policiesOf(function dispatch.Function, others []right, s3 string) (policies []Policy, widened []string, err error) {
	var fixed []Statement
	for _, r := range others {
		if holds(function, r.holders) {
			fixed = append(fixed, Statement{Action: r.actions, Resource: r.resources})
		}
	}
	exact := p.grantsOf(function)
	grants := outermostGrants(exact)
	for {
		statements := slices.Clone(fixed)
		for _, g := range grants {
			statements = append(statements, Statement{Action: g.actions, Resource: []string{s3 + g.pattern()}})
		}
		documents := fill(statements)
		if len(documents) <= mostPolicies {
			for i, document := range documents {
				policies = append(policies, Policy{Name: fmt.Sprint(function, i+1), Function: function, Document: document})
			}
			break
		}
		excess := 0
		for _, document := range documents[mostPolicies:] {
			excess += jsonSize(document)
		}
		fewer := widen(grants, exact, excess, len(s3+`"",`))
		if len(fewer) == len(grants) {
			return nil, nil, fmt.Errorf("IAM has no room for all the buckets, keys, roles and secrets of the function %s: %s", function, divide)
		}
		grants = fewer
	}
	for _, g := range grants {
		if g.hidden > 0 {
			widened = append(widened, s3+g.pattern())
		}
	}
	return policies, widened, nil
}

// grantsOf has every folder, in order, with all that a function may do there, which may be nothing.
func (p Plan) grantsOf(function dispatch.Function) (grants []grant) {
	actions := map[string][]string{}
	for _, pl := range p.places {
		folder := pl.at.Bucket + "/" + strings.Map(forARN, pl.at.Prefix())
		held := actions[folder]
		for _, r := range folderRights {
			if r.use == pl.use && holds(function, r.holders) {
				held = append(held, r.actions...)
			}
		}
		actions[folder] = distinct(held)
	}
	for _, folder := range slices.Sorted(maps.Keys(actions)) {
		grants = append(grants, grant{actions: actions[folder], head: folder})
	}
	return grants
}

// forARN puts IAM's wildcard for one character in place of any that a policy or a template would give a meaning to.
func forARN(r rune) rune {
	if odd(r) && r != '=' {
		return '?'
	}
	return r
}

// outermostGrants groups grants by their actions, and drops those that allow nothing more.
func outermostGrants(exact []grant) (kept []grant) {
	sorted := slices.Clone(exact)
	slices.SortStableFunc(sorted, func(a, b grant) int { return slices.Compare(a.actions, b.actions) })
	var last grant
	for _, g := range sorted {
		if len(g.actions) > 0 && (!slices.Equal(g.actions, last.actions) || !strings.HasPrefix(g.head, last.head)) {
			kept, last = append(kept, g), g
		}
	}
	return kept
}

// fill puts the statements' resources in as few documents as will hold them in that order.
func fill(statements []Statement) (documents []Document) {
	const version = "2012-10-17"
	room := 0
	for _, s := range statements {
		for _, resource := range s.Resource {
			alone := Statement{Effect: "Allow", Action: s.Action, Resource: []string{resource}}
			if len(documents) > 0 {
				open := &documents[len(documents)-1]
				last := &open.Statement[len(open.Statement)-1]
				if size := jsonSize(resource) + 1; slices.Equal(last.Action, s.Action) && size <= room {
					last.Resource, room = append(last.Resource, resource), room-size
					continue
				}
				if size := jsonSize(alone) + 1; size <= room {
					open.Statement, room = append(open.Statement, alone), room-size
					continue
				}
			}
			document := Document{Version: version, Statement: []Statement{alone}}
			documents, room = append(documents, document), policySize-jsonSize(document)
		}
	}
	return documents
}

func jsonSize[T string | Statement | Document](value T) int {
	text, _ := json.Marshal(value) // Strings only.
	return len(text)
}
