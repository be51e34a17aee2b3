//! What `DocumentEtl` writes, whatever the source.

mod beside;
mod changes;
mod faults;
mod from_ravendb;
mod options;
mod runs;
mod scripts;
mod sharing;

use std::ops::Deref;

use crate::engines::{self, Bench, TestEngine};
use crate::support::*;

const ORDERS: &str = "var total = 0;
for (const line of this.Lines) {
    total += line.Price * line.Quantity;
    loadToOrder_Lines({ Product: line.Product, Quantity: line.Quantity });
}
loadToOrders({ Total: total, Country: this.Country });";

/// The script names the child first.
const ORDER_TABLES: &str = "
    CREATE TABLE orders (id VARCHAR(40) PRIMARY KEY, total DECIMAL(10,2), country VARCHAR(10));
    CREATE TABLE order_lines (
        order_id VARCHAR(40) NOT NULL, product VARCHAR(10), quantity INTEGER CHECK (quantity > 0),
        FOREIGN KEY (order_id) REFERENCES orders (id))";

/// Makes each case a test on PostgreSQL, MariaDB and SQLite.
macro_rules! on_each_engine {
    ($($case:ident),+ $(,)?) => {
        $(mod $case {
            use $crate::documents::etl::Etl;

            #[test]
            fn postgresql() {
                super::$case(Etl::on_postgresql());
            }

            #[test]
            fn mariadb() {
                super::$case(Etl::on_mariadb());
            }

            #[test]
            fn sqlite() {
                super::$case(Etl::on($crate::engines::sqlite::engine()));
            }
        })+
    };
}
use on_each_engine;

/// A task that reads the file `documents.jsonl` and writes a database of its own.
struct Etl {
    bench: Bench,
    task: Value,
}

impl Deref for Etl {
    type Target = Bench;

    fn deref(&self) -> &Bench {
        &self.bench
    }
}

impl Etl {
    fn on(engine: TestEngine) -> Self {
        let task = json!({
            "Name": "Orders to SQL", "ConnectionStringName": "engine",
            "Source": {"FileToken": "file://files/documents.jsonl"}
        });
        Self { bench: Bench::new(engine), task }
    }

    fn on_postgresql() -> Self {
        Self::on(engines::postgres::engine())
    }

    fn on_mariadb() -> Self {
        Self::on(engines::mysql::engine(MyServer::MariaDb, ""))
    }

    /// Writes the database `reference`, in which a test can hold locks.
    fn with_sessions() -> Self {
        let mut etl = Self::on(engines::sqlite::engine());
        etl.task["ConnectionStringName"] = "reference".into();
        etl
    }

    /// With the tables and the script of orders.
    fn with_orders(mut self) -> Self {
        match self.task["ConnectionStringName"] == "engine" {
            true => self.sql(ORDER_TABLES),
            false => self.reference.sql(ORDER_TABLES),
        };
        self.task["SqlTables"] = json!([
            {"TableName": "order_lines", "DocumentIdColumn": "Order_Id"},
            {"TableName": "Orders", "DocumentIdColumn": "Id"}
        ]);
        self.script(ORDERS);
        self
    }

    /// With the table `items`, which has an `id` and these columns.
    fn with_items(mut self, columns: &str, script: &str) -> Self {
        self.sql(&format!("CREATE TABLE items (id VARCHAR(40), {columns})"));
        self.task["SqlTables"] = json!([{"TableName": "items", "DocumentIdColumn": "id"}]);
        self.script(script);
        self
    }

    fn script(&mut self, script: &str) {
        self.task["Transforms"] = json!([transform("Main", script)]);
    }

    /// Replaces the file. Each document is of the collection `Orders`, unless it has metadata of its own.
    fn documents(&self, documents: &[(&str, Value)]) {
        let line = |(id, document): &(&str, Value)| {
            let mut document = document.clone();
            if document["@metadata"].is_null() {
                document["@metadata"] = json!({"@collection": "Orders"});
            }
            document["@metadata"]["@id"] = (*id).into();
            format!("{document}\n")
        };
        self.sandbox.file("documents.jsonl", documents.iter().map(line).collect::<String>());
    }

    /// The task with these keys too.
    fn input(&self, keys: Value) -> Value {
        let mut task = self.task.clone();
        task.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        task
    }

    #[track_caller]
    fn call(&self, keys: Value) -> Outcome {
        self.sandbox.call("DocumentEtl", &self.input(keys))
    }

    /// Runs the task, and gives its `documents`, `rows` and `deleted`.
    #[track_caller]
    fn run(&self) -> [u64; 3] {
        counts(&self.call(json!({})).output())
    }

    #[track_caller]
    fn items(&self) -> String {
        self.sql("SELECT * FROM items ORDER BY 1, 2")
    }

    #[track_caller]
    fn lines(&self) -> String {
        self.sql("SELECT * FROM order_lines ORDER BY 1, 2")
    }

    /// The ids of the orders, with their totals in cents.
    #[track_caller]
    fn totals(&self) -> String {
        self.sql("SELECT id, CAST(round(total * 100) AS INTEGER) AS cents FROM orders ORDER BY 1")
    }
}

fn transform(name: &str, script: &str) -> Value {
    json!({"Name": name, "Collections": ["Orders"], "Script": script})
}

fn counts(output: &Value) -> [u64; 3] {
    ["documents", "rows", "deleted"].map(|key| output[key].as_u64().unwrap())
}

/// An order with these quantities of products that cost 1.10.
fn order(lines: &[(&str, i64)]) -> Value {
    let line = |(product, quantity): &(&str, i64)| json!({"Product": product, "Quantity": quantity, "Price": 1.1});
    json!({"Country": "France", "Lines": lines.iter().map(line).collect::<Vec<_>>()})
}

fn named(name: &str) -> Value {
    json!({"Name": name})
}

const NAMES: (&str, &str) = ("name VARCHAR(20)", "loadToItems({ Name: this.Name })");
