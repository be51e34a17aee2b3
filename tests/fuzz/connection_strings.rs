//! The connection string of each type of database. Opening a store connects to nothing.

use proptest::prelude::*;
use proptest::sample::select;
use settings::StoreSettings;
use stores::{Driver, Store};

use super::{damaged, ends, seeded};

const ORACLE: &str = "User Id=ann;Data Source=(DESCRIPTION=(RETRY_COUNT=2)(ADDRESS_LIST=(ADDRESS=\
    (PROTOCOL=tcps)(HOST=db)(PORT=2484)))(CONNECT_DATA=(SERVICE_NAME=s))(SECURITY=\
    (MY_WALLET_DIRECTORY=\"/w\")));Wallet Password=SECRET;Password=a";

/// Valid strings, with `SECRET` in the place of one.
const SAMPLES: [(Driver, &[&str]); 8] = [
    (
        ("postgresql", store_postgres::open),
        &[
            "Host=a,[::1]:5433;Username=\"ann\";Password=SECRET;SSL Mode=Require;Timeout=5;MaxPoolSize=9",
            "host=a,b port=1,2 user='a\\'b' password=SECRET options='-c a=b' keepalives_idle=30",
            "postgres://ann%40x:SECRET@a:5432,b:5433/erp?sslmode=verify-full&connect_timeout=5",
        ],
    ),
    (
        ("mysql", store_sql::mysql::open),
        &["Server=a,[::1];Port=3306;Uid=ann;Pwd=SECRET;SslMode=Required;Connection Timeout=5"],
    ),
    (("sqlite", store_sql::sqlite::open), &["Data Source='a;b.db';Mode=ReadOnly;Max Pool Size=3"]),
    (
        ("sqlserver", store_sql::sqlserver::open),
        &["Server=tcp:a\\b,1433;User ID=ann;Password=SECRET;Encrypt=Strict;Connect Timeout=5"],
    ),
    (
        ("oracle", store_sql::oracle::open),
        &[
            "Data Source=tcps://a,[::1]:2484/s:dedicated/i?sdu=8192&expire_time=2&retry_delay=1&\
             connect_timeout=3;User Id=ann;Password=SECRET;Connection Timeout=5;Call Timeout=9",
            ORACLE,
        ],
    ),
    (("odbc", store_sql::odbc::open), &["Driver={A }}b};UID=ann;PWD=SECRET;Connection Timeout=5"]),
    (("ibmdb2", store_sql::odbc::open), &["Server=a:50000;Database=d;UID=ann;PWD=SECRET"]),
    (
        ("snowflake", store_sql::odbc::open),
        &[
            "account=a_b.eu;user=ann;authenticator=oauth;token=SECRET;port=443",
            "account=a;user=ann;private_key_file=/k;private_key_pwd=SECRET;connection_timeout=5",
        ],
    ),
];

fn open(driver: Driver, text: &str) -> Result<(), String> {
    let settings = StoreSettings::new("store", driver.0, [("ConnectionString", text)]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _context = runtime.enter();
    Store::open(&settings, &[driver]).map(drop).map_err(|fault| fault.to_string())
}

fn all() -> Vec<(Driver, &'static str)> {
    let each =
        |(driver, texts): (Driver, &'static [&str])| texts.iter().map(move |text| (driver, *text));
    SAMPLES.into_iter().flat_map(each).collect()
}

#[test]
fn the_samples_are_valid() {
    all().into_iter().for_each(|(driver, text)| assert_eq!(open(driver, text), Ok(()), "{text}"));
}

fn any_damaged() -> impl Strategy<Value = (Driver, String)> {
    prop::strategy::Union::new(SAMPLES.map(|(driver, texts)| (Just(driver), damaged(texts))))
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_string_opens_or_is_refused_with_its_place((driver, text) in any_damaged()) {
        ends(move || {
            let fault = open(driver, &text).err();
            assert!(fault.as_ref().is_none_or(|fault| fault.contains("store 'store'")), "{fault:?}");
        });
    }

    #[test]
    fn no_fault_shows_a_secret_that_lacks_its_quotes(
        (driver, text) in select(all()),
        secret in r#"([ ;='"\\@:/?%&{}]|ZZ|;ZZ=){1,6}"#,
    ) {
        let fault = open(driver, &text.replace("SECRET", &secret)).err().unwrap_or_default();
        prop_assert!(!fault.contains("ZZ"), "{fault}");
    }
}
