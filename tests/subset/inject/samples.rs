//! A public sample database.

use std::fs;

use super::{counts, extract, inject};
use crate::migrate::assert_notes;
use crate::migrate::engines::{ENGINES, Engine, Stores};
use crate::support::{Cluster, Db, json, sample_data};

#[test]
fn sakila_with_its_circle_of_store_and_staff() {
    let Some(folder) = sample_data("sakila") else { return };
    let [schema, data] =
        ["postgres-sakila-schema.sql", "postgres-sakila-insert-data-using-copy.sql"]
            .map(|name| fs::read_to_string(folder.join(name)).unwrap());
    let mut stores = Stores::with_source(Engine::Postgres, &schema);
    stores.postgres[0].sql(&data);
    // The rules of payment would give rows of these dates other keys.
    stores.postgres[0].sql("UPDATE payment SET payment_date = '2007-02-03' WHERE customer_id = 1 AND payment_id % 2 = 0");
    let branches = json!([{"TableName": "payment", "Filter": "customer_id = 1"}]);
    let archived = extract(&stores.sandbox, &[], json!({"Branches": branches}));
    let rows = archived["rows"].as_u64().unwrap();

    let target = Db::create(Cluster::Old);
    target.sql(&schema);
    let role = target.create_role();
    let user = &role.address.user;
    target.sql(&format!("GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO {user}; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO {user}"));
    stores.sandbox.database("target", &role);
    let output = inject(&stores.sandbox, json!({"CreateTables": false})).output();
    assert_eq!(output["tables"], archived["tables"]);
    for table in ["store", "staff", "(SELECT * FROM payment WHERE customer_id = 1)"] {
        assert_eq!(target.checksum(table), stores.postgres[0].checksum(table), "{table}");
    }
    assert_eq!(target.sql("SELECT nextval('store_store_id_seq')"), "3");

    target.sql("DELETE FROM payment WHERE payment_id < 5; UPDATE staff SET active = false WHERE staff_id = 1");
    let update = inject(&stores.sandbox, json!({"OnConflict": "Update"}));
    assert_notes(&update.output(), &["public.staff: its triggers changed last_update in 1 rows"]);
    assert_eq!(counts(update)[0], 4);
    assert_eq!(
        target.sql("SELECT count(*), min(payment_id), max(payment_id) FROM payment"),
        "32|1|32"
    );

    for engine in ENGINES {
        let store = format!("{engine:?}");
        stores.add(&store, engine);
        assert_eq!(counts(inject(&stores.sandbox, json!({"ConnectionName": store}))), [rows, 0, 0]);
        let again =
            inject(&stores.sandbox, json!({"ConnectionName": store, "OnConflict": "Update"}));
        assert_eq!(counts(again), [0, 0, rows], "{engine:?}");
        assert_eq!(
            stores.scalar(
                &store,
                "SELECT COUNT(*) FROM store JOIN staff ON staff_id = manager_staff_id"
            ),
            2
        );
    }
}
