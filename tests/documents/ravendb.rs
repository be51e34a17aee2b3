//! `DocumentEtl` on a `ravendb` store.

use super::sources::Items;
use crate::support::*;

/// Makes each case a test on the stand-in and on the real server.
macro_rules! on_both {
    ($($case:ident),*) => {$(
        mod $case {
            use $crate::support::Raven;

            #[test]
            fn on_the_stand_in() {
                super::$case(&Raven::stand_in());
            }

            #[test]
            fn on_the_real_server() {
                Raven::real().inspect(super::$case);
            }
        }
    )*};
}
pub(super) use on_both;

on_both!(
    creates_updates_and_deletes_arrive_with_or_without_tombstones,
    attachments_and_loaded_documents_arrive,
    every_change_arrives_once_across_a_kill_in_a_batch
);

fn items(raven: &Raven) -> Items {
    let mut items = Items::from(json!({"ConnectionName": "raven"}));
    raven.add_to(&mut items.pair.sandbox, "raven");
    items
}

fn creates_updates_and_deletes_arrive_with_or_without_tombstones(raven: &Raven) {
    let items = items(raven);
    let notes = items.check(0, "")["notes"].to_string().to_lowercase();
    assert!(notes.contains("no collection orders"), "{notes}");
    for id in ["O/1-A", "O/2-A", "O/ÉΣ"] {
        raven.put("Orders", id, json!({"n": 1}));
    }
    raven.put("People", "P/1", json!({"n": 1}));
    items.check(3, "O/1-A=1 O/2-A=1 O/ÉΣ=1");
    items.check(0, "O/1-A=1 O/2-A=1 O/ÉΣ=1");
    raven.put("Orders", "O/1-A", json!({"n": 2}));
    raven.delete("O/ÉΣ");
    items.check(1, "O/1-A=2 O/2-A=1");
    raven.delete("O/2-A");
    raven.put("Orders", "O/3-A", json!({"n": 3}));
    raven.purge_tombstones();
    items.check(1, "O/1-A=2 O/3-A=3");
    raven.delete("O/1-A");
    raven.put("Orders", "o/1-a", json!({"n": 4}));
    items.check(1, "O/3-A=3 o/1-a=4");
}

fn attachments_and_loaded_documents_arrive(raven: &Raven) {
    let mut items = items(raven);
    items.script("loadToItems({ n: load(this.by).n, content: loadAttachment('A b.bin') })");
    raven.put("People", "P/1", json!({"n": "Ann"}));
    raven.put("Orders", "O/1", json!({"by": "p/1"}));
    raven.put("Orders", "O/2", json!({"by": "p/2"}));
    raven.attach("O/1", "A b.bin", &[0, 255]);
    items.check(2, "O/1=Ann O/2=");
    let contents = || items.target.sql("SELECT content FROM items ORDER BY id");
    assert_eq!(contents(), "\\x00ff\nNULL");
    raven.attach("O/2", "A b.bin", &[]);
    items.check(1, "O/1=Ann O/2=");
    assert_eq!(contents(), "\\x00ff\n\\x");
}

fn every_change_arrives_once_across_a_kill_in_a_batch(raven: &Raven) {
    let mut items = items(raven);
    items.task["BatchSize"] = 2.into();
    items.script("loadToItems({ n: this.n }); loadToLog({ n: this.n })");
    let log = json!({"TableName": "log", "DocumentIdColumn": "id", "InsertOnlyMode": true});
    items.task["SqlTables"].as_array_mut().unwrap().push(log);
    items.target.sql(
        "CREATE TABLE log (id text, n int);
         CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END';
         CREATE TRIGGER pause BEFORE INSERT ON items FOR EACH ROW WHEN (NEW.n = '7') EXECUTE FUNCTION pause()",
    );
    let put = |documents: &[(u8, u8)]| {
        raven.put_all(
            "Orders",
            documents.iter().map(|(id, n)| (format!("O/{id}"), json!({"n": n}))),
        );
    };
    put(&[(1, 1), (2, 2), (3, 3)]);
    items.check(3, "O/1=1 O/2=2 O/3=3");
    raven.delete("O/1");
    put(&[(2, 4), (4, 5), (5, 7), (6, 8)]);
    let mut holder = items.target.session();
    holder.sql("SELECT pg_advisory_lock(7)");
    let mut run = items.sandbox.start_call("DocumentEtl", &items.task);
    items.target.wait_for_backend("wait_event = 'advisory'");
    run.signal(Signal::SIGKILL);
    run.wait();
    drop(holder);
    items.target.wait_for_no_backend("true");
    assert_eq!(items.rows(), "O/2=4 O/3=3");
    raven.delete("O/3");
    raven.purge_tombstones();
    items.check(3, "O/2=4 O/4=5 O/5=7 O/6=8");
    assert_eq!(items.target.sql("SELECT array_agg(n ORDER BY n) FROM log"), "{1,2,3,4,5,7,8}");
}

#[test]
fn the_real_server_names_a_database_that_does_not_exist() {
    let Some(mut raven) = Raven::real() else { return };
    raven.name = "none".to_owned();
    let failure = items(&raven).call().failure();
    failure.assert("dFakto.SQL.ConnectionFailed", &["'none' does not exist", "Check Database"]);
}

#[test]
fn a_data_folder_that_is_put_back_is_noticed_after_its_etag_has_caught_up() {
    let raven = Raven::stand_in();
    let items = items(&raven);
    let put = |id: &str, n: u32| raven.put("Orders", id, json!({"n": n}));
    put("a", 1);
    let put_back = raven.back_up();
    put("a", 2);
    put("b", 2);
    items.check(2, "a=2 b=2");
    put_back();
    ["c", "b", "d"].into_iter().for_each(|id| put(id, 3));
    let notes = items.check(4, "a=1 b=3 c=3 d=3")["notes"].to_string();
    assert!(notes.contains("older copy"), "{notes}");

    // A plain restart leaves the last write, and reads only what follows.
    raven.back_up()();
    put("a", 4);
    assert!(!items.check(1, "a=4 b=3 c=3 d=3")["notes"].to_string().contains("older copy"));
}
