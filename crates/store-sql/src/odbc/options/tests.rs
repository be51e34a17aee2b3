use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn installed() -> Vec<DriverInfo> {
    let driver = |name: &str, open: &str| DriverInfo {
        description: name.to_owned(),
        attributes: HashMap::from([("CentralStores".to_owned(), open.to_owned())]),
    };
    let all = [("SQLite3", "no"), ("Open", "yes"), ("IBM DB2", ""), ("SnowflakeDSIIDriver", "")];
    all.map(|(name, open)| driver(name, open)).into()
}

fn spelled(settings: &StoreSettings) -> Result<String, String> {
    let options = Options::from_settings(settings).map_err(|fault| fault.to_string())?;
    Ok(options.with_driver(&installed())?.spell(&[]))
}

fn local(kind: &str, string: &str) -> Result<String, String> {
    spelled(&StoreSettings::new("s", kind, [("ConnectionString", string)]))
}

fn central(kind: &str, string: &str) -> Result<String, String> {
    let config = serde_json::from_value(json!({"connectionString": string})).unwrap();
    spelled(&StoreSettings::central("s", kind, &config, &["/srv/keys".into()]).unwrap())
}

#[test]
fn a_string_reaches_the_driver_without_our_own_keywords() {
    let string = " Driver = {A b} ;;PWD={x;y}}z};UID=a%40b;Flavour=standard;Max Pool Size=3;Connection Timeout=2";
    assert_eq!(local("odbc", string).unwrap(), "Driver={A b};PWD={x;y}}z};UID=a%40b;");
    let keys = [("ConnectionString", "DSN=a;Password=old;Fetch=1"), ("Password", "n+w")];
    let options = Options::from_settings(&StoreSettings::new("s", "odbc", keys)).unwrap();
    assert_eq!(options.attributes.spell(&[("fetch", "2")]), "DSN=a;PWD={n+w};fetch=2;");
    assert_eq!(options.identity(), "dsn=a");
    assert_eq!(options.attributes.conceal("bad n+w".to_owned()), "bad …");
}

#[test]
fn a_fault_of_a_string_quotes_nothing() {
    for (string, words) in [
        ("DSN=a;PWD=x;hunter2", "part 3"),
        ("DSN=a;PWD=x;hunter2;UID=b", "part 3"),
        ("DSN=a;PWD={hunter2", "open brace"),
        ("DSN=a;PWD={x}hunter2", "part 2"),
        ("Server=a;PWD=hunter2", "needs a ConnectionString"),
        ("DSN=a;Flavour=hunter2", "standard"),
    ] {
        let fault = local("odbc", string).unwrap_err();
        assert!(fault.contains(words) && !fault.contains("hunter2"), "{fault}");
    }
}

#[test]
fn db2_takes_the_strings_of_dotnet() {
    assert_eq!(
        local(
            "ibmdb2",
            "Server=db:50001;Database=shop;User ID=ann;Password='a;}b';Security=SSL;Pooling=true"
        )
        .unwrap(),
        "Driver={IBM DB2};Hostname=db;Port=50001;Protocol=TCPIP;Database=shop;UID=ann;PWD={a;}}b};Security=SSL;"
    );
    for (server, address) in
        [("db", "db;Port=50000"), ("[::1]:7", "::1;Port=7"), ("::1;Port=8", "::1;Port=8")]
    {
        let string = local("ibmdb2", &format!("Database=d;Server={server}")).unwrap();
        assert!(string.contains(&format!("Hostname={address};")), "{string}");
    }
    assert!(local("ibmdb2", "Server=db").unwrap_err().contains("no Database"));
    assert!(local("ibmdb2", "Server=db:x;Database=d").unwrap_err().contains("whole number"));
}

#[test]
fn snowflake_takes_the_strings_of_dotnet_and_the_keys_of_bevault() {
    assert_eq!(
        local("snowflake", "account=my_org.eu-west-1;user=ann;authenticator=snowflake_jwt;private_key_file=/k.p8;db=d").unwrap(),
        "Driver={SnowflakeDSIIDriver};Server=my-org.eu-west-1.snowflakecomputing.com;Account=my_org;Database=d;\
         UID=ann;Authenticator=snowflake_jwt;PRIV_KEY_FILE=/k.p8;"
    );
    let keys = [
        ("connectionString", ""),
        ("host", "h"),
        ("port", "443"),
        ("warehouse", "w"),
        ("username", "u"),
        ("password", " p"),
    ];
    assert_eq!(
        spelled(&StoreSettings::new("s", "snowflake", keys)).unwrap(),
        "Driver={SnowflakeDSIIDriver};Server=h;Port=443;Warehouse=w;UID=u;PWD={ p};"
    );
    for string in
        ["account=a;authenticator=externalbrowser", "account=a;insecuremode=true", "user=a"]
    {
        assert!(local("snowflake", string).is_err(), "{string}");
    }
}

#[test]
fn a_central_store_names_no_library_and_no_file() {
    assert_eq!(
        central("odbc", "Driver=open;Server=db;PWD={a;b};SSLCA=/srv/keys/ca.pem").unwrap(),
        "Driver={Open};Server=db;PWD={a;b};SSLCA=/srv/keys/ca.pem;"
    );
    assert!(central("ibmdb2", "Server=db;Database=d;UID=a;PWD=b").is_ok());
    assert!(central("snowflake", "account=a;user=a;password=b").is_ok());
    for (kind, string, words) in [
        ("odbc", "Driver=/tmp/x.so;PWD=a", "not a path"),
        ("odbc", "Driver=libx.so;PWD=a", "CentralStores=yes"),
        ("odbc", "Driver=SQLite3;Database=x;PWD=a", "CentralStores=yes"),
        ("odbc", "Driver=Open;Server=db", "needs a password"),
        ("odbc", "Driver=Open;PWD=a;Flavour=standard", "not among"),
        ("odbc", "DSN=mine;PWD=a", "not among"),
        ("odbc", "Driver=Open;PWD=a;FILEDSN=x", "not among"),
        ("odbc", "Driver=Open;PWD=a;SAVEFILE=x", "not among"),
        ("odbc", "Driver=Open;PWD=a;PLUGIN_DIR=x", "not among"),
        ("odbc", "Driver=Open;PWD=a;pqopt=x", "not among"),
        ("odbc", "Driver=Open;PWD=a;Server=/run/postgresql", "not a path"),
        ("odbc", "Driver=Open;PWD=a;SSLCA=/etc/x", "CentralFileRoots"),
        ("odbc", "Driver=Open;Token={a;PLUGIN_DIR=x}", "after a semicolon"),
        ("ibmdb2", "Server=db;Database=d;PWD=b;Driver=SQLite3", "not installed"),
        ("ibmdb2", "Server=db;Database=d;PWD=b;Authentication=KERBEROS", "not among"),
        ("snowflake", "account=a;private_key_file=/etc/x", "CentralFileRoots"),
        ("snowflake", "host=example.test;password=b", "own hosts"),
    ] {
        let fault = central(kind, string).unwrap_err();
        assert!(fault.contains(words), "{string}: {fault}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_password_stays_one_value(password in "[a;={} é+]{0,6}a[a;={} é+]{0,6}") {
        let keys = [("DSN", "d"), ("Password", &password), ("Port", "1")];
        let string = spelled(&StoreSettings::new("s", "odbc", keys)).unwrap();
        let again = StoreSettings::new("s", "odbc", [("ConnectionString", string)]);
        let attributes = Options::from_settings(&again).unwrap().attributes;
        prop_assert_eq!((attributes.get("pwd"), attributes.iter().count()), (Some(&*password), 3));
    }
}

#[test]
fn the_db2_library_with_short_lengths_is_refused() {
    assert!(local("odbc", "Driver=/opt/lib/libdb2.so").unwrap_err().contains("libdb2o.so"));
    let settings = StoreSettings::new("s", "ibmdb2", [("ConnectionString", "Server=h;Database=d")]);
    for (library, is_taken) in [("/opt/lib/libdb2.so.1", false), ("/opt/lib/libdb2o.so", true)] {
        let attributes = HashMap::from([("Driver".to_owned(), library.to_owned())]);
        let installed = [DriverInfo { description: "Db2".to_owned(), attributes }];
        let options = Options::from_settings(&settings).unwrap();
        assert_eq!(options.with_driver(&installed).is_ok(), is_taken, "{library}");
    }
}
