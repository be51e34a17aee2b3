//! MariaDB and MySQL: the suite on each, and what is their own.

mod connections;
mod others;
mod reading;
mod tables;
mod writing;

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use super::{TestEngine, WRONG_PASSWORD};
use crate::support::*;

const SERVERS: [MyServer; 2] = [MyServer::MariaDb, MyServer::MySql];
const BY_INSERT: &str = ";AllowLoadLocalInfile=false";

pub(crate) fn engine(server: MyServer, keywords: &str) -> TestEngine {
    let db = MyDb::create(server);
    let connection_string = db.address.connection_string() + keywords;
    let is_mariadb = db.address.client.ends_with("mariadb");
    TestEngine {
        wrong_login: Some(connection_string.replace(&db.address.password, WRONG_PASSWORD)),
        quote: "`",
        has_transactional_ddl: false,
        changes: match is_mariadb {
            true => &["'-0'::float8"],
            false => &["'1.50'::jsonb"],
        },
        owner: Some(Box::new(db)),
        ..TestEngine::new("mysql", connection_string, "SELECT SLEEP(600)")
    }
}

mod on_mariadb {
    crate::engines::suite!(super::engine(super::MyServer::MariaDb, ""));
}

/// MySQL has `local_infile` off unless it is told otherwise.
mod on_mysql {
    crate::engines::suite!(super::engine(super::MyServer::MySql, super::BY_INSERT));
}

/// A sandbox with the stores `my` and `pg`.
struct Sides {
    sandbox: Sandbox,
    my: MyDb,
    pg: Db,
}

impl Sides {
    fn of(my: MyDb, keywords: &str) -> Self {
        let mut sides = Self { sandbox: Sandbox::create(), my, pg: Db::create(Cluster::New) };
        sides.sandbox.database("pg", &sides.pg);
        sides.add_store("my", &(sides.my.address.connection_string() + keywords));
        sides
    }

    fn on_each_server(test: impl Fn(Self)) {
        for server in SERVERS {
            println!("on {server:?}");
            test(Self::of(MyDb::create(server), ""));
        }
    }

    /// On each server, by `LOAD DATA` and by `INSERT`.
    fn on_each_path(test: impl Fn(Self)) {
        for (server, keywords) in
            SERVERS.iter().flat_map(|server| [(*server, ""), (*server, BY_INSERT)])
        {
            println!("on {server:?}{keywords}");
            test(Self::of(MyDb::create(server), keywords));
        }
    }

    fn add_store(&mut self, name: &str, connection_string: &str) {
        self.sandbox.store(name, "mysql", &[("Config__ConnectionString", connection_string)]);
    }

    fn is_mariadb(&self) -> bool {
        self.my.address.client.ends_with("mariadb")
    }

    /// A source or a destination is a store and then a table or a query. The destination has these keys too.
    fn input(from: &str, to: &str, keys: Value) -> Value {
        let place = |words: &str, mut keys: Value| {
            let (store, what) = words.split_once(' ').unwrap();
            keys["ConnectionName"] = store.into();
            match what.contains(' ') {
                true => keys["Query"] = json!({"Query": what}),
                false => keys["TableName"] = what.into(),
            }
            keys
        };
        json!({"Source": place(from, json!({})), "Destination": place(to, keys)})
    }

    #[track_caller]
    fn copy(&self, from: &str, to: &str, keys: Value) -> Outcome {
        self.sandbox.call("SQLBulkInsert", &Self::input(from, to, keys))
    }

    #[track_caller]
    fn script(&self, store: &str, sql: &str) -> Outcome {
        self.sandbox
            .call("SQLQuery", &json!({"ConnectionName": store, "Query": sql, "Type": "Reader"}))
    }

    /// How many of the database's statements start so.
    fn running(&self, start: &str) -> String {
        self.my.sql(&format!(
            "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '{start}%'"
        ))
    }
}

fn create() -> Value {
    json!({"CreateTable": true})
}

fn replace() -> Value {
    json!({"TruncateFirst": true})
}

fn with_rejects() -> Value {
    json!({"Rejects": {"FileToken": "file://files/bad.jsonl"}})
}

/// A client that stays connected, to hold a transaction or a lock.
struct Holder(Child);

impl Holder {
    fn start(db: &MyDb, script: &str) -> Self {
        let mut client =
            db.address.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(client.stdin.as_ref().unwrap(), "{script}; SELECT 1;").unwrap();
        client.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Self(client)
    }

    fn end(mut self, script: &str) {
        writeln!(self.0.stdin.take().unwrap(), "{script};").unwrap();
        assert!(self.0.wait().unwrap().success());
    }
}
