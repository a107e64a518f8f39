import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.time.*;
import java.util.*;
import org.apache.poi.hssf.usermodel.HSSFWorkbook;
import org.apache.poi.ss.usermodel.*;
import org.apache.poi.xssf.streaming.SXSSFWorkbook;
import org.apache.poi.xssf.usermodel.XSSFWorkbook;

/** Writes the workbooks that the file "cells" in a folder describes, in each of Apache POI's three ways. */
public class Seeded {
  public static void main(String[] args) throws Exception {
    Path folder = Path.of(args[0]);
    for (String writer : List.of("poi", "poi-streaming", "poi-xls")) {
      Path out = Files.createDirectory(folder.resolve(writer));
      for (String described : Files.readString(folder.resolve("cells")).split("(?m)^book\t")) {
        List<String> lines = described.lines().toList();
        // POI counts from 1900, and has no earlier day.
        if (!lines.isEmpty() && lines.get(0).endsWith("false") && !lines.get(0).startsWith("old")) {
          Workbook book = create(writer);
          fill(book, lines.subList(1, lines.size()));
          save(book, out, lines.get(0).split("\t")[0]);
        }
      }
      for (boolean calculated : List.of(false, true)) {
        Workbook book = create(writer);
        Sheet sheet = book.createSheet();
        Row header = sheet.createRow(0);
        header.createCell(0).setCellValue("n");
        header.createCell(1).setCellValue("twice");
        for (int i = 1; i <= 2; i++) {
          Row row = sheet.createRow(i);
          row.createCell(0).setCellValue(4 - 2 * i);
          row.createCell(1).setCellFormula("A" + (i + 1) + "*2");
        }
        if (calculated) {
          book.getCreationHelper().createFormulaEvaluator().evaluateAll();
        }
        save(book, out, calculated ? "calculated" : "formulas");
      }
    }
  }

  static Workbook create(String writer) {
    return writer.equals("poi") ? new XSSFWorkbook() : writer.equals("poi-xls") ? new HSSFWorkbook() : new SXSSFWorkbook();
  }

  static void save(Workbook book, Path folder, String name) throws Exception {
    try (book; var file = Files.newOutputStream(folder.resolve(name + (book instanceof HSSFWorkbook ? ".xls" : ".xlsx")))) {
      book.write(file);
    }
  }

  static void fill(Workbook book, List<String> lines) {
    Sheet sheet = book.createSheet();
    Map<String, CellStyle> styles = new HashMap<>();
    for (String line : lines) {
      String[] fields = line.split("\t");
      int number = Integer.parseInt(fields[0]);
      Row row = sheet.getRow(number) == null ? sheet.createRow(number) : sheet.getRow(number);
      Cell cell = row.createCell(Integer.parseInt(fields[1]));
      String text = new String(Base64.getDecoder().decode(fields[4]), StandardCharsets.UTF_8);
      switch (fields[2]) {
        case "text" -> cell.setCellValue(text);
        case "number" -> cell.setCellValue(Double.parseDouble(text));
        case "boolean" -> cell.setCellValue(text.equals("true"));
        case "date" -> cell.setCellValue(LocalDate.parse(text));
        case "timestamp" -> cell.setCellValue(LocalDateTime.parse(text));
        case "time" -> cell.setCellValue(DateUtil.convertTime(text));
        default -> cell.setCellValue(Long.parseLong(text) / 86400.0);
      }
      cell.setCellStyle(styles.computeIfAbsent(fields[3], shown -> {
        CellStyle style = book.createCellStyle();
        style.setDataFormat(book.createDataFormat().getFormat(shown));
        return style;
      }));
    }
  }
}
