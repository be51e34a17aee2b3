use super::{Desk, EXCEL};
use crate::support::json;

#[test]
fn typed_cells_become_what_the_table_needs() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        save('a.xlsx', Data=[
            ['Code', 'Amount', 'Ratio', 'Day', 'At', 'Clock', 'Span', 'Done'],
            [(7, '000'), 111, 111, dt.date(2024, 2, 29), dt.datetime(2024, 2, 29, 23, 59, 59, 999000),
             dt.time(8, 20), dt.timedelta(hours=125, seconds=1), True],
            ['007', '1.234,5', '2,5', '03/04/2025', (45000.3333333333, 'yyyy-mm-dd hh:mm'), 0.75, None, 'false'],
            [111, 1.234, 1e300, 59, dt.date(1900, 3, 1), None, dt.time(1), 0],
            [dt.date(2024, 1, 2), 1234567890123456, None, None, None, None, None, None],
        ])
        edit('a.xlsx', SHEET, lambda xml: xml.replace(b'>111<', b'>0.30000000000000004<'))",
    );
    let source = json!({"FileToken": "file://files/a.xlsx", "CultureName": "de-DE"});
    let columns = "code text, amount numeric, ratio float8, day date, at timestamp, clock time, \
                   span interval, done boolean";
    desk.load_with(source, columns, json!({})).output();
    assert_eq!(
        desk.rows(),
        [
            r#"(007,0.3,0.30000000000000004,2024-02-29,"2024-02-29 23:59:59.999",08:20:00,125:00:01,t)"#,
            r#"(007,1234.5,2.5,2025-04-03,"2023-03-15 08:00:00",18:00:00,,f)"#,
            r#"(0.3,1.234,1e+300,1900-02-28,"1900-03-01 00:00:00",,01:00:00,f)"#,
            "(2024-01-02,1234567890123456,,,,,,)",
        ]
    );
}

#[test]
fn the_1904_epoch_counts_for_dates_and_plain_numbers() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        workbook = book(Data=[['a'], [366], [(366, 'yyyy-mm-dd')]])
        workbook.epoch = dt.datetime(1904, 1, 1)
        workbook.save('new.xlsx')
        import xlwt
        old = xlwt.Workbook()
        old.dates_1904 = True
        sheet = old.add_sheet('Data')
        sheet.write(1, 1, 'a')
        sheet.write(2, 1, 366)
        sheet.write(3, 1, 366, xlwt.easyxf(num_format_str='yyyy-mm-dd'))
        old.save('old.xls')",
    );
    for file in ["new.xlsx", "old.xls"] {
        desk.load(file, "a date").output();
        assert_eq!(desk.rows(), ["(1905-01-01)"; 2]);
    }
}

#[test]
fn a_table_is_found_below_titles_and_beside_empty_columns() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        header = [None, 'Name', 'Order ID']
        save('a.xlsx', Empty=[], Report=[['Orders of March'], [], header, [None, 'x', 1], [], header, [None, '=\"\"', 2]])
        edit('a.xlsx', 'xl/worksheets/sheet2.xml', lambda xml: xml.replace(b'<c r=\"B7\"', b'<c r=\"B7\" t=\"str\"'))
        save('bare.xlsx', Data=[[None, 1], [None, 2]])
        save('months.xlsx', Data=[['Sales'], [], [None, 1, 2], [None, 5, 6]])
        save('long.xlsx', Data=[['order_id', 'name']] + [[n, f'n{n}'] for n in range(30000)])",
    );
    let notes = desk.load("a.xlsx", "order_id int, name text").output()["notes"].to_string();
    assert_eq!(desk.rows(), ["(1,x)", "(2,)"]);
    for note in ["2 rows above the header", "1 empty row", "1 repeated header"] {
        assert!(notes.contains(note), "{notes}");
    }
    desk.load("bare.xlsx", "a int, b int").output();
    assert_eq!(desk.rows(), ["(,1)", "(,2)"]);
    let months = json!({"FileToken": "file://files/months.xlsx", "HeaderRow": 3});
    desk.load_with(months, "a int, b int", json!({})).output();
    assert_eq!(desk.rows(), ["(5,6)"]);
    desk.load("long.xlsx", "order_id int, name text").output();
    assert_eq!(
        desk.db.sql("SELECT count(DISTINCT name) FROM t WHERE name = 'n' || order_id"),
        "30000"
    );
}

#[test]
fn a_sheet_is_named_or_the_only_visible_one_with_data() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        workbook = book(Lists=[['a'], [1]], March=[['a'], [2]], Blank=[[' ']])
        workbook.save('two.xlsx')
        workbook['Lists'].sheet_state = 'hidden'
        workbook.save('one.xlsx')",
    );
    desk.load("one.xlsx", "a int").output();
    assert_eq!(desk.rows(), ["(2)"]);
    let failure = desk.load("two.xlsx", "a int").failure();
    failure.assert("Transload.InvalidInput", &["set Sheet", "'Lists', 'March'"]);
    let load = |sheet: &str| {
        let source = json!({"FileToken": "file://files/one.xlsx", "Sheet": sheet});
        desk.load_with(source, "a int", json!({}))
    };
    load("LISTS").output();
    assert_eq!(desk.rows(), ["(1)"]);
    load("April")
        .failure()
        .assert("Transload.InvalidInput", &["'April'", "'Lists' (hidden), 'March'"]);
}

#[test]
fn cells_without_a_sure_value_are_refused_with_their_place() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        save('a.xlsx', Data=[['n', 'd'], ['#N/A'], ['=1+1'], [111], [1.5], [dt.date(2024, 1, 1)], [1, 60], [1, 1.5],
                             [1, None, None, 'note'], [5]])
        edit('a.xlsx', SHEET, lambda xml: xml.replace(b'>111<', b'>1234567890123456789<'))",
    );
    let failure = desk.load("a.xlsx", "n bigint, d date").failure();
    failure
        .assert("Transload.BadData", &["a.xlsx, sheet 'Data', row 2, column n", "error of Excel"]);

    let rejects = json!({"Rejects": {"FileToken": "file://files/rejects.jsonl", "Max": 9}});
    let source = json!({"FileToken": "file://files/a.xlsx"});
    let output = desk.load_with(source, "n bigint, d date", rejects).output();
    assert_eq!(desk.rows(), ["(5,)"]);
    let file = output["rejectsToken"].as_str().unwrap().trim_start_matches("file://");
    let rejected = std::fs::read_to_string(desk.sandbox.path(file)).unwrap();
    let reasons = [
        "#N/A",
        "no saved result",
        "more than 15 digits",
        "fraction would be lost",
        "formatted as a date",
        "no date in Excel's calendar",
        "time of day would be lost",
        "column D is outside the table",
    ];
    assert_eq!(rejected.lines().count(), reasons.len());
    for (line, reason) in rejected.lines().zip(reasons) {
        assert!(line.contains(reason), "{line}");
    }
}

#[test]
fn bombs_and_damaged_workbooks_are_refused() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        def stating(name, part, size):
            save(name, Data=[['a'], [1]])
            edit(name, part, lambda xml: xml or b'<sst/>')
            content = bytearray(open(name, 'rb').read())
            at = content.rindex(part.encode()) - 22
            content[at:at + 4] = size.to_bytes(4, 'little')
            open(name, 'wb').write(content)
        stating('bomb.xlsx', SHEET, 1 << 30)
        stating('liar.xlsx', SHEET, 100)
        stating('strings.xlsx', 'xl/sharedStrings.xml', 300 << 20)
        save('order.xlsx', Data=[['a'], [1], [2]])
        open('cut.xlsx', 'wb').write(open('order.xlsx', 'rb').read()[:-100])
        edit('order.xlsx', SHEET, lambda xml: xml.replace(b'\"A3\"', b'\"A2\"'))
        open('text.xls', 'w').write('a\\n1\\n')",
    );
    desk.load("bomb.xlsx", "a int")
        .failure()
        .assert("Transload.FileFailed", &["decompression bomb"]);
    for (file, words) in [
        ("liar.xlsx", "damaged"),
        ("strings.xlsx", "sharedStrings.xml is over 256 MiB"),
        ("order.xlsx", "out of order"),
        ("cut.xlsx", "cut off"),
        ("text.xls", "set Format to Csv"),
    ] {
        let source =
            json!({"FileToken": format!("file://files/{file}"), "MaxCompressionRatio": 1_000_000});
        let outcome = desk.load_with(source, "a int", json!({}));
        outcome.failure().assert("Transload.BadData", &[file, words]);
    }
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        import bz2, lzma, struct, xlwt.CompoundDoc
        for name, part in [('a.xlsb', 'xl/workbook.bin'), ('a.ods', 'content.xml'), ('a.zip', 'a.csv')]:
            with zipfile.ZipFile(name, 'w') as archive:
                archive.writestr(part, 'a')
        open('a.csv.bz2', 'wb').write(bz2.compress(b'a'))
        open('a.csv.xz', 'wb').write(lzma.compress(b'a'))
        old = xlwt.Workbook()
        old.add_sheet('Data').write(0, 0, 'a')
        records = old.get_biff_data()
        file_pass = struct.pack('<HHH', 0x2f, 54, 1) + bytes(52)
        xlwt.CompoundDoc.XlsDoc().save('locked.xls', records[:20] + file_pass + records[20:])
        old.save('locked.xlsx')
        entry = lambda name: name.encode('utf-16le').ljust(64, bytes(1)) + struct.pack('<H', 2 * len(name) + 2)
        content = open('locked.xlsx', 'rb').read()
        open('locked.xlsx', 'wb').write(content.replace(entry('Workbook'), entry('EncryptedPackage')))",
    );
    for (file, words) in [
        ("a.xlsb", "Save it as xlsx"),
        ("a.ods", "Save it as xlsx"),
        ("locked.xls", "protected by a password"),
        ("locked.xlsx", "protected by a password"),
        ("a.zip", "packed with zip"),
        ("a.csv.bz2", "packed with bzip2"),
        ("a.csv.xz", "packed with xz"),
    ] {
        desk.load(file, "a int").failure().assert("Transload.BadData", &[file, words]);
    }
}

#[test]
fn an_xls_keeps_the_zeros_that_its_formats_show() {
    let desk = Desk::create();
    desk.python(
        EXCEL,
        "
        import xlwt
        old = xlwt.Workbook()
        padded = lambda code: xlwt.easyxf(num_format_str=code)
        old.add_sheet('Other').write(1, 2, 7, padded('00000000'))
        sheet = old.add_sheet('Data')
        for column, name in enumerate('abc'):
            sheet.write(0, column, name)
        for column, code in enumerate(['000', '[$€]0000', 'General']):
            sheet.write(1, column, 7, padded(code))
        sheet.write(2, 0, 7, padded('00'))
        sheet.write(2, 2, 12345678901, padded('000000000000'))
        old.save('old.xls')",
    );
    let source = json!({"FileToken": "file://files/old.xls", "Sheet": "Data"});
    desk.load_with(source, "a text, b text, c text", json!({})).output();
    assert_eq!(desk.rows(), ["(007,0007,7)", "(07,,012345678901)"]);
}

#[test]
fn a_sheet_that_ends_in_totals_has_to_say_what_they_are() {
    let mut desk = Desk::create();
    desk.python(
        EXCEL,
        "\n save('a.xlsx', Data=[['name', 'n'], ['a', 1], ['b', 2], [], ['Totaal', 3]])",
    );
    desk.load("a.xlsx", "name text, n int")
        .failure()
        .assert("Transload.BadData", &["row 5", "SkipTotals"]);
    let path = desk.sandbox.path("files/a.xlsx").display().to_string();
    desk.sandbox.store("book", "excel", &[("Config__Path", &path), ("Config__SkipTotals", "true")]);
    for source in [
        json!({"FileToken": "file://files/a.xlsx", "SkipTotals": true}),
        json!({"ConnectionName": "book", "TableName": "Data"}),
    ] {
        desk.load_with(source, "name text, n int", json!({})).output();
        assert_eq!(desk.rows(), ["(a,1)", "(b,2)"]);
    }
}
