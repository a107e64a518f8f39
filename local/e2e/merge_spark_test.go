package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// randomFeed makes change files for a table that is keyed by id and shop, and keeps what it should hold.
type randomFeed struct {
	*rand.Rand
	files int
	// rows has each key's sequence and its row, which is empty once it is deleted, and values all lines so far as SQL, each with its file and line.
	rows   map[string]feedRow
	values [][]string
}

type feedRow struct {
	at   int
	text string
}

func (f *randomFeed) next() string {
	f.files++
	csv, winners, deletes := "id,shop,at,region,amount,op\n", map[string]feedRow{}, map[string]bool{}
	var values []string
	for line := range 1 + f.IntN(40) {
		id, shop, at := f.IntN(15), []string{"a", "b"}[f.IntN(2)], f.files+f.IntN(3)
		region, amount, op := []string{"north", "south", "east"}[f.IntN(3)], fmt.Sprintf("%d.%02d", f.files, line), []string{"I", "U", "U", "D"}[f.IntN(4)]
		csv += fmt.Sprintf("%d,%s,%d,%s,%s,%s\n", id, shop, at, region, amount, op)
		values = append(values, fmt.Sprintf("(%d, '%s', %d, '%s', %s, '%s', %d)", id, shop, at, region, amount, op, line))
		if key := fmt.Sprint(id, "|", shop); at >= winners[key].at {
			winners[key], deletes[key] = feedRow{at, fmt.Sprint(key, "|", at, "|", region, "|", amount)}, op == "D"
		}
	}
	for key, row := range winners {
		switch {
		case row.at < f.rows[key].at:
		case deletes[key]:
			f.rows[key] = feedRow{at: row.at}
		default:
			f.rows[key] = row
		}
	}
	f.values = append(f.values, values)
	return csv
}

func (f *randomFeed) table() (rows []string) {
	for row := range maps.Values(f.rows) {
		if row.text != "" {
			rows = append(rows, row.text)
		}
	}
	return inOrder(rows)
}

func inOrder(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

func TestMergesEqualAMapAndSparksOwnAlsoThroughKills(t *testing.T) {
	s, feed := diskSite(t), &randomFeed{Rand: rand.New(rand.NewPCG(16, 0)), rows: map[string]feedRow{}}
	s.flow(fromLanding, toArchive, `table: {url: @/lake, mode: merge, keys: [id, shop], `+byOp+`, partition_by: [region], columns: [{name: id, type: long},`+
		`{name: shop, type: string}, {name: at, type: long}, {name: region, type: string}, {name: amount, type: "decimal(8,2)"}, {name: op, type: string, store: false}]}`)
	line, random := s.commandLine(), rand.New(rand.NewPCG(1, 2))
	send := func() {
		text := feed.next()
		s.sendText(fmt.Sprintf("%d.csv", feed.files), feed.files, text)
	}
	send()
	began := time.Now()
	_, err := execute(command(line, "run"))
	must(t, err)
	span := 3 * time.Since(began)

	const earlyFiles = 3
	for feed.files < earlyFiles {
		send()
	}
	_, err = execute(command(line, "run"))
	must(t, err)
	early := feed.table()
	var killed int64
	for killed < kills(t) {
		send()
		killed += startDoomed(t, 2, line, random, span)()
	}
	_, err = execute(command(line, "run"))
	must(t, err)
	t.Logf("%d kills, %d files", killed, feed.files)
	const all = "id, shop, at, region, amount"
	url := s.root.URL("lake")
	equal(t, "delta-rs", inOrder(query(t, url, "select "+all+" from t")), feed.table()...)
	equal(t, "rejected", s.files("archive/reject"))
	s.quiet()

	spark := testenv.Spark(t)
	own := spark.Table(t.TempDir())
	spark.SQL("CREATE TABLE " + own + " (id LONG, shop STRING, at LONG, region STRING, amount DECIMAL(8,2), op STRING) USING delta")
	// Spark remembers a deletion only as a row.
	for _, values := range feed.values {
		spark.SQL(`MERGE INTO ` + own + ` t USING (SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY id, shop ORDER BY at DESC, line DESC) AS n
			FROM VALUES ` + strings.Join(values, ", ") + ` AS v(` + all + `, op, line)) WHERE n = 1) s ON t.id = s.id AND t.shop = s.shop
			WHEN MATCHED AND s.at >= t.at THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`)
	}
	equal(t, "Spark's MERGE", inOrder(spark.SQL("SELECT "+all+" FROM "+own+" WHERE op <> 'D'")), feed.table()...)
	equal(t, "ours in Spark", inOrder(spark.SQL("SELECT "+all+" FROM "+spark.Table(url))), feed.table()...)
	// Each file is one commit.
	equal(t, "an early version", inOrder(spark.SQL(fmt.Sprintf("SELECT %s FROM %s VERSION AS OF %d", all, spark.Table(url), earlyFiles-1))), early...)
}

func TestMergeIntoSparksTableWithVectorsMappingFeedAndRowIDs(t *testing.T) {
	for _, mode := range []string{"name", "id"} {
		t.Run(mode, func(t *testing.T) {
			s, spark := diskSite(t), testenv.Spark(t)
			url := s.root.URL("lake")
			table := spark.Table(url)
			spark.SQL(`CREATE TABLE ` + table + ` (id LONG, label STRING, region STRING, more STRUCT<tags: ARRAY<LONG>, seen: TIMESTAMP>) USING delta PARTITIONED BY (region)
				TBLPROPERTIES ('delta.enableDeletionVectors' = true, 'delta.enableChangeDataFeed' = true, 'delta.enableRowTracking' = true, 'delta.columnMapping.mode' = '` + mode + `')`)
			spark.SQL(`INSERT INTO ` + table + ` SELECT id, 'old' AS label, IF(id < 5, 'north', 'south') AS region,
				named_struct('tags', array(id, NULL), 'seen', TIMESTAMP'2024-01-02 03:04:05.000006') AS more FROM range(1, 7, 1, 1)`)
			spark.SQL("DELETE FROM " + table + " WHERE id = 2")
			spark.SQL("ALTER TABLE " + table + " RENAME COLUMN label TO name")
			contains(t, s.get("lake/_delta_log/00000000000000000002.json"), `"deletionVector"`)

			const tracked = "SELECT id, _metadata.row_id, _metadata.row_commit_version FROM "
			before := spark.SQL(tracked + table + " ORDER BY id")

			s.flow(fromLanding, toArchive, `table: {url: @/lake, mode: merge, keys: [id], delete_when: "op = 'D'", columns: [{name: id, type: long}, {name: op, type: string, store: false}]}`)
			s.sendText("1.csv", 1, "id,name,region,op\n1,moved,south,U\n2,again,north,I\n3,,,D\n")
			merged := s.run(ledger.Processed)[0]
			equal(t, "counts", counts(merged), 3, 1, 1, 1)
			const cells = "SELECT id, name, region, more.tags[0], size(more.tags), date_format(more.seen, 'ss.SSSSSS')"
			row := func(id int, name, region string) string {
				return fmt.Sprintf("%d|%s|%s|%d|2|05.000006", id, name, region, id)
			}
			const again = "2|again|north|NULL|-1|NULL"
			stayed := []string{row(4, "old", "north"), row(5, "old", "south"), row(6, "old", "south")}
			equal(t, "rows", spark.SQL(cells+" FROM "+table+" ORDER BY id"), append([]string{row(1, "moved", "south"), again}, stayed...)...)
			// The updated row keeps its id and takes the new version, and the copied one keeps both.
			equal(t, "row ids", spark.SQL(tracked+table+" WHERE id IN (1, 4) ORDER BY id"), strings.TrimSuffix(before[0], "1")+"4", before[2])

			s.ask(ledger.Undone, merged.ID, undo)
			equal(t, "row ids after the undo", spark.SQL(tracked+table+" ORDER BY id"), before...)
			equal(t, "feed", spark.SQL(cells+", _commit_version, _change_type FROM table_changes_by_path('"+url+"', 4) ORDER BY _commit_version, id, _change_type"),
				row(1, "moved", "south")+"|4|update_postimage", row(1, "old", "north")+"|4|update_preimage", again+"|4|insert", row(3, "old", "north")+"|4|delete",
				row(1, "moved", "south")+"|5|delete", row(1, "old", "north")+"|5|insert", again+"|5|delete", row(3, "old", "north")+"|5|insert")
			contains(t, strings.Join(spark.SQL("DESCRIBE HISTORY "+table+" LIMIT 2"), "\n"), "|RESTORE|", "|MERGE|", "numTargetRowsUpdated")
		})
	}
}
