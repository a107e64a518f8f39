package convert

import (
	"errors"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestOnlyAKeyThatATableHasAlreadyMayBeShort(t *testing.T) {
	const file = "email\n" + fox + "\n"
	short := configured(t, "", "columns: [{name: email, type: string, hash_key: key}]")
	for _, settings := range [][]setting{{short}, {short, existing("id long")}} {
		_, err := Run(t.Context(), jobFor(t, file, settings...))
		if _, blocked := errors.AsType[*config.Error](err); !blocked || !strings.Contains(err.Error(), "16 bytes") {
			t.Errorf("got %v", err)
		}
	}
	// The example of HMAC-SHA256 that most references give.
	loadText(t, file, short, func(j *Job) { j.Layout = &schema.Layout{Fields: j.Settings.Fields} }).
		wantRows(t, "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8")
}

func TestAnUnstoredColumnThatIsNotPrivateHidesNothing(t *testing.T) {
	got := loadText(t, "id,op\n1,I\nx,D\n", configured(t, "", "columns: [{name: id, type: long}, {name: op, type: string, store: false, private: false}]"))
	if got.wantRows(t, "1"); len(got.rejects) != 1 || got.rejects[0].Raw != "x,D" || len(got.Layout.Private) > 0 {
		t.Errorf("got %+v", got)
	}
}
