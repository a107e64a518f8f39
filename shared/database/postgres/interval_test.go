package postgres

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

func randomInterval(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	number := func() string {
		return pick("", "", "-", "+") + pick("0", "1", "2", "12", "24", "60", "010", "1000") + pick("", "", "", ".5", ".25", ".1", ".333", ".000001", ".0000005")
	}
	var terms []string
	iso := random.IntN(3) == 0
	names := []string{" years ", " mons ", " weeks ", " days ", "h ", " min ", " s ", " ms "}
	if iso {
		names = []string{"Y", "M", "W", "D", "T", "H", "M", "S"}
	}
	for _, name := range names {
		if name == "T" {
			terms = append(terms, name)
		} else if random.IntN(4) == 0 {
			terms = append(terms, number()+name)
		}
	}
	if iso {
		return "P" + strings.TrimSuffix(strings.Join(terms, ""), "T")
	}
	return strings.Join(terms, "") + pick("", "", "", "ago", "1-2", "-1-0", "02:00", "-24:00:00", "3 00:01:00", "+00:00:01.50", number())
}

// What passes the check has to reach a column of the server as the months and the time that were counted.
func TestIntervalsAgreeWithTheServer(t *testing.T) {
	db, random := testenv.PostgreSQL(t), rand.New(rand.NewPCG(1, 2))
	query := func(statements string) string {
		rows, err := db.Query(t.Context(), statements)
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
	// A text that the server refuses rejects its file, and alters nothing.
	query(`CREATE FUNCTION stored(t text, kind text) RETURNS interval LANGUAGE plpgsql AS
		'DECLARE v interval; BEGIN EXECUTE format(''SELECT %L::%s'', t, kind) INTO v; RETURN v; EXCEPTION WHEN data_exception THEN RETURN NULL; END'`)
	for i, kind := range []string{"", "(2)", " year", " month", " day", " day to hour", " minute", " minute to second(0)"} {
		var modifier int
		if _, err := fmt.Sscan(query(fmt.Sprintf("CREATE TABLE t%d (v interval%s); SELECT atttypmod FROM pg_attribute WHERE attrelid = 't%[1]d'::regclass AND attnum = 1", i, kind)), &modifier); err != nil {
			t.Fatal(err)
		}
		check := intervalOf(modifier)
		var passed []string
		for range 2000 {
			text := randomInterval(random)
			if s := (span{}); check(text) == "" && s.read(strings.TrimSpace(text)) {
				if strings.HasSuffix(text, "ago") {
					s.months.Neg(&s.months)
					s.micros.Neg(&s.micros)
				}
				passed = append(passed, fmt.Sprintf("('%s', %s, %s)", text, s.months.RatString(), s.micros.RatString()))
			}
		}
		wrong := query(`SELECT t, v FROM (VALUES ` + strings.Join(passed, ",") + `) c (t, months, micros), stored(t, 'interval` + kind + `') v
			WHERE 12 * extract(year FROM v) + extract(month FROM v) <> months OR extract(epoch FROM v - date_trunc('month', v)) * 1000000 <> micros`)
		if len(passed) < 30 || wrong != "" {
			t.Errorf("interval%s: %d passed, and these are altered:\n%s", kind, len(passed), wrong)
		}
	}
}
