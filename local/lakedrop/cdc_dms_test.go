package main

import (
	"path/filepath"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	byID     = "mode: merge, keys: [id]"
	idAndV   = byID + ", columns: [{name: id, type: long}, {name: v, type: string}]"
	load1    = "LOAD00000001.csv"
	load2    = "LOAD00000002.csv"
	changes1 = "20250301-100000001.csv"
	changes2 = "20250301-100000002.csv"
	changes3 = "20250302-090000000.csv"
)

func TestDMSFilesWithAHeaderNeedNoColumns(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", byID)
	s.drop("awsdms_status/"+load1, "server,task\n")
	s.drop("awsdms_apply_exceptions.csv", "task,error\n")
	s.loads(changes1, "Op,at,id,op,sequence\n", "U,2025-03-01 09:59:58.000000,1, padded ,7\n", "D,2025-03-01 09:59:59.000000,2,,\n")
	s.loads(load1, "at,id,op,sequence\n", "2025-03-01 10:00:00.000000,1,a,1\n", "2025-03-01 10:00:00.000000,2,b,2\n",
		"2025-03-01 10:00:00.000000,3,NULL,NULL\n", "2025-03-01 10:00:00.000000,4,\"NULL\",4\n", "2025-03-01 10:00:00.000000,5,\\N,5\n")
	s.hasTypes("at:timestamp id:long op:string sequence:long _sequence:string")
	s.has("id op sequence", "1| padded |7", "3|~|~", "4|NULL|4", `5|\N|5`)
}

func TestDMSFilesThatWouldLoadWronglyAreRefused(t *testing.T) {
	for _, c := range []struct{ table, name, text, says string }{
		{byID, changes1, "I,1,a\n", "list the table's columns"},
		{byID, load1, "1,a\n2,b\n", "list the table's columns"},
		{idAndV, changes1, "I,2025-03-01 10:00:00.000000,1,a\n", "TimestampColumnName"},
		{idAndV, load1, "2025-03-01 10:00:00.000000,1,a\n", "TimestampColumnName"},
		{idAndV, changes1, "I,1\nD,2\n", "have 1 fields beside Op where the flow has 2"},
		{idAndV, load1, "I,1\nI,2\n", "the rows start with I"},
		{idAndV, changes1, "1,a\n", "no column Op"},
		{idAndV, changes1, "id,v\n1,a\n", "no column Op"},
		{idAndV, "orders.csv", "I,1,a\n", "none that DMS gives"},
		{idAndV, "CDC_TXN-20250301100000001.csv", "I,orders,shop,1,a\n", "PreserveTransactions"},
	} {
		newCDCSite(t, "cdc: dms", c.table).sends(ledger.Reject, c.says, c.name, c.text)
	}
}

func TestARowOfDMSWithAnUnknownOperationIsRejected(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV)
	e := s.sends(ledger.Partial, "no operation of DMS", changes1, "I,1,a\n", "X,2,b\n", ",3,c\n", "I,four,d\n", "I,5,e\n", "D,1,a\n")
	if e.RowsRejected != 3 {
		t.Errorf("%d rows were rejected", e.RowsRejected)
	}
	s.has("id v", "5|e")
}

func TestSkipWhenJudgesADeletionByItsKeyAlone(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV+", skip_when: v is null or id = 3")
	s.loads(load1, "1,a\n", "2,\n", "4,d\n")
	if e := s.loads(changes1, "D,1,\n", "D,3,\n"); e.RowsSkipped != 1 {
		t.Errorf("%d rows were skipped", e.RowsSkipped)
	}
	s.has("id v", "4|d")
}

func TestTwinsInDMSDateFoldersGoByTheirDay(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV)
	s.loads("2025/03/02/20250302-000001000.csv", "U,1,later\n")
	s.loads("2025/03/01/20250302-000001000.csv", "I,2,b\n", "I,1,earlier\n")
	s.has("id v", "1|later", "2|b")
}

func TestDMSFilesAsParquet(t *testing.T) {
	s, made := newCDCSite(t, "cdc: dms", byID), t.TempDir()
	testenv.Python(t, `
import sys, decimal, pyarrow, pyarrow.parquet
def write(name, **columns):
    columns["price"] = pyarrow.array([p and decimal.Decimal(p) for p in columns["price"]], pyarrow.decimal128(9, 2))
    pyarrow.parquet.write_table(pyarrow.table(columns), sys.argv[1] + "/" + name)
write("load", id=[1, 2, 3], price=["1.50", "2.50", "3.50"])
write("changes", Op=["U", "U", "D", "?", "I"], id=[1, 1, 2, 3, 4], price=["9.00", "8.00", None, "0.10", None])
`, made)
	s.sends(ledger.Partial, "no operation", "20250301-100000001.parquet", fileText(t, filepath.Join(made, "changes")))
	s.loads("LOAD00000001.parquet", fileText(t, filepath.Join(made, "load")))
	s.hasTypes("id:long price:decimal(9,2) _sequence:string")
	s.has("id price", "1|8.00", "3|3.50", "4|~")
}

// secondLoadOfDMS checks the rows with has, whatever the target.
func secondLoadOfDMS(s *cdcSite, has func(want ...string)) {
	s.loads(load1, "1,a\n", "2,a\n")
	s.loads(load2, "3,a\n")
	s.loads("LOAD00000003.csv", "4,a\n")
	s.loads(changes1, "U,3,old\n", "D,5,\n", "I,6,old\n")

	// The first part is as it was, and there is no third.
	s.sends(ledger.Duplicate, "", load1, "1,a\n", "2,a\n")
	restart := s.startsAgain("second full load", load2, "3,b\n", "5,b\n")
	s.loads(changes2, "U,1,new\n", "I,7,new\n")
	has("1|new", "2|a", "3|old", "4|a", "6|old", "7|new")

	s.do("replay", restart, "--restart", "--dry-run")
	has("1|new", "2|a", "3|old", "4|a", "6|old", "7|new")
	for range 2 {
		s.do("replay", restart, "--restart")
		has("1|new", "2|a", "3|b", "5|b", "7|new")
	}
	s.sends(ledger.Duplicate, "", changes1, "U,3,old\n", "D,5,\n", "I,6,old\n")
	s.sends(ledger.Duplicate, "", load2, "3,b\n", "5,b\n")
	s.loads(changes3, "D,2,\n")
	has("1|new", "3|b", "5|b", "7|new")
}

func TestASecondFullLoadOfDMSWaitsForARestart(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV)
	secondLoadOfDMS(s, func(want ...string) { t.Helper(); s.has("id v", want...) })
	s.startsAgain("second full load", load1, "9,c\n")
	s.clock = s.clock.AddDate(0, 0, -1)
	s.startsAgain("before the full load", "20250228-100000000.csv", "I,8,lost\n")
}

func TestARestartIsOnlyForAFileThatStartsItsFeedAgain(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV)
	first := s.loads(load1, "1,a\n")
	_, notes := runHere(t, 1, "replay", string(first.ID), "--restart", "-c", filepath.Join(s.dir, "lakedrop.yaml"))
	wantText(t, notes, "would remove all rows")

	s.do("replay", s.startsAgain("second full load", load1, "1,b\n", "2,b\n"), "--accept", "restart")
	s.has("id v", "1|b", "2|b")
}

func TestAFullLoadThatWasUndoneIsNoFirstOne(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV)
	s.do("undo", string(s.loads(load1, "1,a\n").ID))
	s.loads(load1, "2,b\n")
	s.has("id v", "2|b")
}
