package doctor

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/foresee"
	"github.com/lakedrop/lakedrop/shared/flow"
)

// foreseen lists the questions that a flow's history shows it would be asked. None of them is a fault: the flow is doing what it should.
func foreseen(ctx context.Context, f *flow.Flow) (findings []Finding) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	forecasts, err := foresee.Questions(limited, f)
	for _, q := range forecasts {
		findings = append(findings, Finding{
			Flow: f.Name, Check: "question", OK: true, Question: q.Key,
			Detail: fmt.Sprintf("a file like %s (%s) may now be rejected: %s", q.File, q.ID, q.Evidence),
			Fix:    "if it was right to load that file as it did, keep that result with " + q.Keep,
		})
	}
	switch {
	case err == nil:
	case limited.Err() != nil:
		findings = append(findings, Finding{Flow: f.Name, Check: "history", OK: true, Detail: fmt.Sprintf("not all of it was searched for questions within %v", patience)})
	default:
		findings = append(findings, Finding{Flow: f.Name, Check: "history", Detail: err.Error(), Fix: "see that the work area and the archive can be read"})
	}
	return findings
}
