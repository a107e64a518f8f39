"""Writes the tests' workbooks to a folder, with openpyxl and XlsxWriter. Its file "cells" describes the seeded ones."""

import sys
from base64 import b64decode
from datetime import date, datetime, time, timedelta
from pathlib import Path

import xlsxwriter
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

out = Path(sys.argv[1])


def values(name: str, mac: bool = False, iso: bool = False) -> None:
    book = Workbook(iso_dates=iso)
    if mac:
        book.epoch = CALENDAR_MAC_1904
    sheet = book.active
    sheet["A1"] = "Orders,\nJanuary"
    sheet.merge_cells("A1:H1")
    sheet.append([])
    sheet.append(["Code", "Day", "At", "Price", "Paid", "Note", "Clock", "Took"])
    sheet.append(["00123", date(2026, 1, 31), datetime(2026, 1, 31, 23, 59, 59, 250000), 0.1 + 0.2, True, 'a,"b"\nc', time(14, 30), timedelta(hours=36)])
    rich = CellRichText("Zoë ", TextBlock(InlineFont(b=True), "€"))
    sheet.append(["007", date(1999, 12, 31), datetime(2000, 1, 1), 1234567.891, False, rich])
    sheet.append(["1E5", None, None, 0.00001, None, "#1"])
    sheet["D4"].number_format = "0%"
    sheet["D5"].number_format = '#,##0 "days"'
    sheet["B5"].number_format = "[$-409]mmm\\-yy;@"
    sheet["K40"].number_format = "0.00"
    book.create_sheet("Empty")
    hidden = book.create_sheet("Lists")
    hidden.append(["x"])
    hidden.sheet_state = "hidden"
    book.save(out / name)


values("1900.xlsx")
values("1904.xlsx", mac=True)
values("iso.xlsx", iso=True)

book = Workbook()
sheet = book.active
sheet.append(["note", "n", "twice", "text"])
sheet.append(["two\nlines", 2, "=B2*2", '="n"&B2'])
sheet.append(["zero", 0, "=1/B3", '=""'])
sheet.append(["blank", 3, "=B4/10+0.6", '=""'])
book.save(out / "formulas.xlsx")

# Merging this way leaves the value in the hidden cell.
book = Workbook()
for row in (["region", "n"], ["North", 1], ["Old text", 2], [date(1900, 3, 1), 3]):
    book.active.append(row)
book.active.merged_cells.add("A2:A3")
book.save(out / "merged.xlsx")

book = Workbook()
book.active.title = "North"
book.active.append(["id"])
book.active.append([1])
south = book.create_sheet("South")
for row in (["id"], [2], ["TRL", 1]):
    south.append(row)
book.save(out / "sheets.xlsx")

READ = {
    "text": str,
    "number": float,
    "boolean": lambda text: text == "true",
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "time": time.fromisoformat,
    "seconds": lambda text: timedelta(seconds=int(text)),
}

books = []
for line in (out / "cells").read_text().splitlines():
    fields = line.split("\t")
    if fields[0] == "book":
        books.append((fields[1], fields[2] == "true", []))
    else:
        row, column, kind, shown, text = fields
        books[-1][2].append((int(row), int(column), READ[kind](b64decode(text).decode()), shown))

for name, mac, cells in books:
    for writer, iso in (("openpyxl", False), ("openpyxl-iso", True)):
        book = Workbook(iso_dates=iso)
        if mac:
            book.epoch = CALENDAR_MAC_1904
        for row, column, value, shown in cells:
            book.active.cell(row + 1, column + 1, value).number_format = shown
        (out / writer).mkdir(exist_ok=True)
        book.save(out / writer / f"{name}.xlsx")

    for writer, inline in (("xlsxwriter", False), ("xlsxwriter-inline", True)):
        (out / writer).mkdir(exist_ok=True)
        with xlsxwriter.Workbook(out / writer / f"{name}.xlsx", {"date_1904": mac, "constant_memory": inline}) as book:
            sheet = book.add_worksheet()
            formats = {shown: book.add_format({"num_format": shown}) for *_, shown in cells}
            for row, column, value, shown in cells:
                write = sheet.write_string if isinstance(value, str) else sheet.write
                write(row, column, value, formats[shown])

with xlsxwriter.Workbook(out / "xlsxwriter" / "formulas.xlsx") as book:
    sheet = book.add_worksheet()
    for row, cells in enumerate((["n", "twice"], [2, "=A2*2"], [0, "=A3*2"])):
        sheet.write_row(row, 0, cells)
