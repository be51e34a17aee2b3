//! Except for the texts of errors, the answers here are those of a RavenDB 7.2 server, or follow from them.

use std::process::Command;

use bytes::Bytes;
use scripts::{FaultKind, Host, HostFailed, Limits, Loaded};

use crate::support::{check, check_with, engine, engine_with, rows};

const ORDER: &str = r#"{
    "L": [{"P": "p/1"}, {"P": "p/9"}, {"P": "p/1"}], "O": {"P": "p/1"},
    "@metadata": {
        "@collection": "Orders", "@last-modified": "2020-01-02T03:04:05.0065000Z",
        "@attachments": [{"Name": "Photo.png", "Hash": "h", "ContentType": "image/png", "Size": 3}]
    }
}"#;

struct Shop;

impl Host for Shop {
    fn load(&mut self, ids: &[String]) -> Result<Vec<Option<Loaded>>, HostFailed> {
        let find = |id: &String| match id.to_lowercase().as_str() {
            "p/1" => Ok(Some(Loaded { id: "p/1".into(), json: r#"{"Name":"x"}"#.into() })),
            "p/2" => {
                Ok(Some(Loaded { id: "p/2".into(), json: r#"{"N":9007199254740993}"#.into() }))
            }
            "down" => Err(HostFailed("the server is down".into())),
            _ => Ok(None),
        };
        ids.iter().map(find).collect()
    }

    fn attachment(&mut self, id: &str, name: &str) -> Result<Option<Bytes>, HostFailed> {
        Ok(((id, name) == ("orders/1", "Photo.png")).then(|| Bytes::from_static(&[0, 255, 7])))
    }
}

#[test]
fn an_order_gives_a_row_for_each_line_and_one_with_its_total() {
    let mut engine = engine(
        "var order = { Id: id(this), Lines: this.Lines.length, Total: 0 };
         for (var i = 0; i < this.Lines.length; i++) {
             var line = this.Lines[i];
             order.Total += line.Price * line.Quantity;
             loadToLines({ Quantity: line.Quantity });
         }
         if (order.Total === 0) return;
         loadTo('sales.Orders', order);",
    );
    let order = r#"{"Lines": [{"Price": 1.5, "Quantity": 3}, {"Price": 2, "Quantity": 1}]}"#;
    assert_eq!(
        rows(&mut engine, order).unwrap(),
        [
            "0: Quantity=Integer(3)",
            "0: Quantity=Integer(1)",
            r#"1: Id=Text("orders/1") Lines=Integer(2) Total=Float(6.5)"#
        ]
    );
    let lines: Vec<_> =
        engine.run(0, "a", order.as_bytes()).unwrap().iter().map(|row| row.line()).collect();
    assert_eq!(lines, [5, 5, 8]);
    assert_eq!(rows(&mut engine, "{}").unwrap(), [""; 0]);
}

#[test]
fn documents_and_their_metadata() {
    check_with(
        || Shop,
        ORDER,
        r#"
        [id(this), id(this.O), id(null), id(load('P/1'))] -> ["orders/1",null,null,"p/1"]
        id('a') -> throws id() takes a document
        (delete this['@metadata'], id(this)) -> "orders/1"
        [this['@metadata']['@id'], getMetadata(this)['@collection'], metadataFor(this.O)] -> ["orders/1","Orders",{}]
        lastModified(this) -> 1577934245006.5
        lastModified(load('p/1')) -> undefined
        [load('p/9') === undefined, load('') === undefined, load(null) === null, load(undefined) === undefined] -> [true,true,true,true]
        load(['p/1', '', 'p/9', 'p/1']) -> [{"Name":"x"},null,null,{"Name":"x"}]
        load('p/9').Name -> null
        load('p/2').N + 2 -> 9007199254740995
        load(['p/1', null]) -> throws load() takes
        load(5) -> throws load() takes
        [loadPath(this, 'O.P'), loadPath(this, 'L[].P')] -> [{"Name":"x"},[{"Name":"x"},null]]
        [loadPath(this, 'X.P'), loadPath(this, 'X[].P')] -> [null,[]]
        getAttachments() -> [{"Name":"Photo.png","Hash":"h","ContentType":"image/png","Size":3}]
        [hasAttachment('photo.png'), hasAttachment('x'), loadAttachment('x')] -> [true,false,null]
        loadAttachment(null) -> throws takes a name
        'a' + loadAttachment('photo.png') -> throws whole value of a column
        put('a', {}) -> throws put() is not available
    "#,
    );
    check(
        "{}",
        r#"[this, this['@metadata'], getAttachments(), hasAttachment('a')] -> [{},{"@id":"orders/1"},[],false]"#,
    );
}

#[test]
fn a_loop_over_attachments_works_with_and_without_any() {
    let script = "var all = this['@metadata']['@attachments'];
        for (var i = 0; i < all.length; i++) loadToFiles({ Data: loadAttachment(all[i].Name.toUpperCase()) });";
    let mut engine = engine_with(script, Limits::default(), Shop);
    assert_eq!(rows(&mut engine, ORDER).unwrap(), ["0: Data=Bytes([0, 255, 7])"]);
    assert_eq!(rows(&mut engine, r#"{"@metadata": {}}"#).unwrap(), [""; 0]);
}

#[test]
fn a_script_cannot_catch_the_failure_of_a_lookup() {
    let script = "var name;\ntry { name = load('down').Name } catch (e) {}\nloadToT({ name })";
    let fault = rows(&mut engine_with(script, Limits::default(), Shop), "{}").unwrap_err();
    assert_eq!(
        (fault.kind, fault.to_string().as_str()),
        (FaultKind::Host, "line 2: the server is down")
    );
}

#[test]
fn helpers_for_texts_and_time_spans() {
    check(
        "{}",
        r#"
        [varchar('a'), nvarchar('a', 3)] -> [{"Type":"AnsiString","Value":"a","Size":50},{"Type":"String","Value":"a","Size":3}]
        varchar(null) -> throws varchar() takes text
        [startsWith('Abc', 'a'), endsWith('abC', 'c'), regex('Abc', '^a'), regex('abc', '\\d')] -> [true,true,true,false]
        startsWith(null, 'a') -> throws two texts
        [Raven_Min(1, 2), Raven_Max('a', 'B'), Raven_Min(null, 2), Raven_Max(undefined, 2), Raven_Max(true, false)] -> [1,"B",null,2,true]
        ['{0} {1} {2} {0}'.format('a', 2), Object.map({ a: 1, b: 2 }, (v, k) => k + v)] -> ["a 2 {2} a",["a1","b2"]]
        [90061001, 1000, -1500].map(x => convertJsTimeToTimeSpanString(x)) -> ["1.01:01:01.0010000","00:00:01","-00:00:01.5000000"]
        [[10000001], [1, 2, 3], [1, 2, 3, 4, 5]].map(x => convertToTimeSpanString(...x)) -> ["00:00:01.0000001","01:02:03","1.02:03:04.0050000"]
        compareDates('2020-01-02T00:00:00', '2020-01-01T00:00:00') -> "1.00:00:00"
        compareDates('2020-01-02T00:00:00.0000001Z', new Date(2020, 0, 2), 'GreaterThan') -> true
        compareDates('2020-01-02T00:00:00Z', '2020-01-02T00:00:00.0000000Z', 'Equal') -> false
        compareDates(null, new Date(0)) -> throws takes Dates
    "#,
    );
}

#[test]
fn dotnet_formats() {
    check(
        r#"{"D": "2020-01-02T15:04:05.1200000Z"}"#,
        r#"
        [...'dFgM'].map(f => toStringWithFormat(this.D, f)) -> ["01/02/2020","Thursday, 02 January 2020 15:04:05","01/02/2020 15:04","January 02"]
        [...'oru'].map(f => toStringWithFormat(this.D, f)) -> ["2020-01-02T15:04:05.1200000Z","Thu, 02 Jan 2020 15:04:05 GMT","2020-01-02 15:04:05Z"]
        toStringWithFormat(this.D, 'dddd ddd MMMM h:m:s tt fff FFFFFFF K zzz') -> "Thursday Thu January 3:4:5 PM 120 12 Z +00:00"
        toStringWithFormat(this.D, "yyyy'y'\\d y") -> "2020yd 20"
        [new Date(0), true, 1.5].map(x => toStringWithFormat(x)) -> ["01/01/1970 00:00:00","True","1.5"]
        ['N', 'N0', 'F1', '#,##0.00', '000000', '0.###'].map(f => toStringWithFormat(-1234.5, f)) -> ["-1,234.50","-1,234","-1234.5","-1,234.50","-001235","-1234.5"]
        [[2.5, 'F0'], [1.005, 'F2'], [1.005, '0.00'], [0.125, 'F2'], [0.5, '#.##']].map(x => toStringWithFormat(...x)) -> ["2","1.00","1.01","0.12",".5"]
        toStringWithFormat(5, 'C') -> throws format C is not supported
        toStringWithFormat(5, 'N', 'de-DE') -> throws no culture
        [new Date(0).toLocaleString(), (1234.5).toLocaleString()] -> ["1/1/1970, 12:00:00 AM","1,234.5"]
        new Date(0).toLocaleDateString('de') -> throws not supported
    "#,
    );
}

#[test]
fn local_time_is_utc() {
    const ZONE: &str = "NST3:30";
    if std::env::var("TZ").as_deref() != Ok(ZONE) {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output =
            again.env("TZ", ZONE).args(["--exact", "api::local_time_is_utc"]).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("ok. 1 passed"), "{report}");
    }
    check(
        "{}",
        r#"
        new Date(2020, 0, 2).toString() -> "Thu Jan 02 2020 00:00:00 GMT+0000 (Coordinated Universal Time)"
        new Date('2020-01-02T03:04:05.1234567') -> "2020-01-02T03:04:05.123Z"
        ['2020-01-02T03:00', '2020-01-02 03:00:00', 'Jan 2, 2020 3:00 AM', '2020-01-02T04:00:00+01:00', '2020-01-02 03:00:00Z', 'Thu, 02 Jan 2020 03:00:00 GMT', 'Jan 1 2020 22:00 EST'].map(x => Date.parse(x) - 1577934000000) -> [0,0,0,0,0,0,0]
        ['2020-01-02', '2020/01/02', '1/2/2020', '2020-1-2', 'January 2, 2020', String(new Date(2020, 0, 2))].map(x => new Date(x) - 1577923200000) -> [0,0,0,0,0,0]
        [new Date(0).getHours(), new Date(0).getDate(), new Date(0).getYear(), new Date(0).getTimezoneOffset(), new Date(0).setHours(1)] -> [0,1,70,0,3600000]
        [new Date(new Date(5)).getTime(), new Date(null).getTime(), String(new Date('no')), new Date() instanceof Date, new Date().constructor === Date] -> [5,0,"Invalid Date",true,true]
        new (class extends Date { year() { return this.getFullYear() } })(2020, 0, 1).year() -> 2020
    "#,
    );
}

#[test]
fn output_is_kept_for_one_document_and_is_bounded() {
    let mut engine = engine(
        "output('a', [1]); for (var i = 0; i < this.N; i++) console.log('x'.repeat(999)); loadToT({})",
    );
    assert_eq!(engine.run(0, "a", br#"{"N": 500}"#).unwrap().output().len(), 67);
    assert_eq!(engine.run(0, "a", b"{}").unwrap().output(), ["a [1]"]);
}
