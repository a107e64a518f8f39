package deliver

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
)

// checkControl refuses a file that is not what its control file says.
func (d *delivery) checkControl(ctx context.Context) error {
	vouched, err := d.Vouch(ctx, d.record)
	if err == nil && vouched.Refusal == "" && vouched.Rows != nil {
		vouched.Refusal, err = d.checkCount(ctx, *vouched.Rows)
	}
	if err == nil && vouched.Refusal != "" {
		return refusal(vouched.Refusal)
	}
	return err
}

func (d *delivery) checkCount(ctx context.Context, rows int64) (string, error) {
	release, err := d.Admit(ctx, d.record.Source.Size)
	if err != nil {
		return "", err
	}
	defer release()
	file, err := target.Input(ctx, d.Stores, d.record.Input())
	if err != nil {
		return "", err
	}
	result, err := convert.Records(ctx, file, d.record.Source.URL(), d.Format, func(convert.Record) error { return nil })
	if err != nil || result.Refusal != "" {
		return result.Refusal, err
	}
	return convert.Miscount(rows, result.RowsRead), nil
}
