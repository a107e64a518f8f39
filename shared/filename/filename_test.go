package filename

import "testing"

func TestDatesOrderNames(t *testing.T) {
	for _, pair := range [][2]string{
		{"c_20260401.csv", "c_20260408.csv"}, {"c-2025-12-31.csv", "c-2026-01-01.csv"}, {"2026/4/9/c.csv", "2026/4/10/c.csv"},
		{"year=2026/month=03/day=31/c.csv", "year=2026/month=04/day=01/c.csv"}, {"c_20260401_0900.csv", "c_20260401_1730.csv"},
		{"c_20260401093000.csv", "c_20260401100000.csv"}, {"c 2026-04-01T09-30-00.csv", "c 2026-04-01T10-00-00.csv"},
		{"c_31.01.2026.csv", "c_01.02.2026.csv"}, {"c_12-31-2025.csv", "c_01-01-2026.csv"}, {"c_31012026.csv", "c_01022026.csv"},
		{"c_01-02-2026.csv", "c_01-03-2026.csv"}, {"c_30Apr2026.csv", "c_1May2026.csv"}, {"c April 30, 2026.csv", "c May 1, 2026.csv"},
		{"c_2026-W09.csv", "c_2026-W10.csv"}, {"c_202612.csv", "c_202701.csv"}, {"c_2026-03.csv", "c_2026-04.csv"},
		{"c_Dec_2025.csv", "c_Jan_2026.csv"}, {"c_12-2025.csv", "c_01-2026.csv"}, {"20269999_20260401.csv", "20269999_20260402.csv"},
	} {
		older, newer := Date(pair[0]), Date(pair[1])
		if !older.Contradicts(newer, 1) || !newer.Contradicts(older, -1) || older.Contradicts(newer, -1) {
			t.Errorf("%q is not found to be the older of %q: %+v, %+v", pair[0], pair[1], older, newer)
		}
	}
}

func TestOtherNamesContradictNothing(t *testing.T) {
	for _, pair := range [][2]string{
		{"a.csv", "b.csv"}, {"v2.csv", "v10.csv"}, {"eu_20260401.csv", "us_20260402.csv"}, {"c_07-03-2026.csv", "c_04-04-2026.csv"},
		{"order_120260401.csv", "order_120260402.csv"}, {"c_20260401.csv", "c_20260401.csv"}, {"", "c_20260401.csv"},
	} {
		if a, b := Date(pair[0]), Date(pair[1]); a.Contradicts(b, 1) || a.Contradicts(b, -1) {
			t.Errorf("%q has an order", pair)
		}
	}
}

func TestParts(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"part-00000.csv", "part-00001.csv"}: true, {"part-00000-9f1c-c000.snappy.parquet", "part-00003-9f1c-c001.snappy.parquet"}: true,
		{"venue_0000_part_00", "venue_0001_part_00"}: true, {"c_20260401_part1.csv", "c_20260401_part2.csv"}: true, {"c 1 of 3.csv", "c 2 of 3.csv"}: true,
		{"out/000000_0", "out/000001_0"}: true, {"data_0_0_0.csv.gz", "data_0_1_0.csv.gz"}: true, {"c-000000000000.csv", "c-000000000001.csv"}: true,
		{"SalesPart1.csv", "SalesPart2.csv"}: true, {"part-m-00000", "part-m-00001"}: true,

		{"part-00000.csv", "part-00000.csv"}: false, {"c_v1.csv", "c_v2.csv"}: false, {"snapshot_0001.csv", "snapshot_0002.csv"}: false,
		{"20260401/part-00000.csv", "20260402/part-00001.csv"}: false, {"counterpart1.csv", "counterpart2.csv"}: false,
		{"part_20260401.csv", "part_20260402.csv"}: false, {"c_2026_04_01_0.csv", "c_2026_04_02_0.csv"}: false, {"c_01_04_26.csv", "c_02_04_26.csv"}: false,
	} {
		if got := Parts(pair[0], pair[1]); got != want {
			t.Errorf("Parts(%q) = %t", pair, got)
		}
	}
}
