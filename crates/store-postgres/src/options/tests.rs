use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use secrecy::ExposeSecret;

use super::*;

fn from_keys(keys: &[(&str, &str)]) -> Result<Options, Error> {
    Options::from_settings(&StoreSettings::new("odoo", "postgresql", keys.iter().copied()))
}

fn from_string(text: &str) -> Result<Options, Error> {
    from_keys(&[("ConnectionString", text)])
}

fn password(options: &Options) -> Option<&str> {
    options.password.as_ref().map(ExposeSecret::expose_secret)
}

fn hosts(options: &Options) -> String {
    options.hosts.iter().map(|(host, port)| format!("{host} {port}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_password_completes_the_string_beside_it_but_not_a_later_one() {
    let beside = from_keys(&[("PWD", "007"), ("ConnectionString", "Host=db;Username=ann")]);
    assert_eq!(password(&beside.unwrap()), Some("007"));

    let folder = tempfile::tempdir().unwrap();
    let file = r#"{"Stores": {"Stores": [
        {"Name": "erp", "Type": "postgresql", "Config": {"Host": "live", "Password": "007"}}]}}"#;
    std::fs::write(folder.path().join("stores.json"), file).unwrap();
    let variables = [
        ("TRANSLOAD_DATA_DIR", "data"),
        ("DFAKTO_WORKERS_STORES__STORES__0__Config__ConnectionString", "Host=test;Username=ann"),
    ];
    let sources = settings::Sources {
        folder: folder.path().into(),
        stores_file: None,
        variables: variables.map(|(name, text)| (name.into(), text.into())).into(),
    };
    let stores = settings::WorkersSettings::load(&sources).unwrap().stores;
    assert_eq!(password(&Options::from_settings(&stores[0]).unwrap()), None);
}

#[test]
fn every_form_gives_the_same_login() {
    for options in [
        from_string("Server=db;Port=5433;User Id=ann;Password=007;Database=erp;"),
        from_string(
            "host=old; HOST = db:5433 ;uid=ann;PWD='007';DB=erp;Pooling=true;CommandTimeout=0",
        ),
        from_string("postgres://ann:007@db:5433/erp"),
        from_string(" PostgreSQL://db:1/erp?user=ann&password=%3007&port=5433 "),
        from_string("host=db port = 5433 user=ann password='007' dbname=erp"),
        from_keys(&[
            ("connectionString", " "),
            ("host", "db"),
            ("port", "5433"),
            ("userid", "ann"),
            ("password", "007"),
            ("dbname", "erp"),
        ]),
        from_keys(&[
            ("conninfo", "host=db:5433 user=ann password=007 dbname=erp"),
            ("host", "other"),
            ("password", "other"),
        ]),
    ] {
        let options = options.unwrap();
        assert_eq!(hosts(&options), "db 5433");
        assert_eq!(
            (options.user.as_str(), password(&options), options.database.as_str()),
            ("ann", Some("007"), "erp")
        );
        assert!(!format!("{options:?}").contains("007"));
    }
}

#[test]
fn defaults() {
    let options = from_string("Host=db;Username=ann;Password=;Keepalive=0").unwrap();
    assert_eq!(
        (hosts(&options).as_str(), options.database.as_str(), password(&options)),
        ("db 5432", "ann", None)
    );
    assert_eq!(
        (options.connect_timeout.as_secs(), options.keepalive.as_secs(), options.max_pool_size),
        (15, 30, 100)
    );
    assert_eq!(
        (options.ssl_mode, options.application_name.as_str()),
        (SslMode::Prefer, "transload")
    );
}

#[test]
fn session_and_pool_keywords() {
    let options = from_string(
        "Host=db;Username=ann;Timeout=3;MaxPoolSize=7;Keepalive=9;Application Name=night load;Search Path=a,b;\
         Timezone=Europe/Brussels;Options=-c work_mem=64MB;SSL Certificate=c.pem;SSL Key=k.pem;Root Certificate=r.pem",
    )
    .unwrap();
    assert_eq!(
        (options.connect_timeout.as_secs(), options.max_pool_size, options.keepalive.as_secs()),
        (3, 7, 9)
    );
    assert_eq!(options.application_name, "night load");
    let session =
        [options.search_path, options.timezone, options.server_options].map(Option::unwrap);
    assert_eq!(session, ["a,b", "Europe/Brussels", "-c work_mem=64MB"]);
    let files = [options.client_certificate, options.client_key, options.root_certificate]
        .map(Option::unwrap);
    assert_eq!(files, ["c.pem", "k.pem", "r.pem"].map(PathBuf::from));
}

#[test]
fn lists_sockets_and_ipv6() {
    for (text, expected) in [
        ("Host=a, b:2,[::1]:3,::2;Port=9;Username=u", "a 9, b 2, ::1 3, ::2 9"),
        ("host=a,b port=1,2 user=u", "a 1, b 2"),
        ("Host=/run/my pg;Username=u", "/run/my pg 5432"),
        ("postgres://u@a:1,[::1],b/d", "a 1, ::1 5432, b 5432"),
        ("postgres://u@[::1]/d", "::1 5432"),
        ("postgres://u@[::1]:7/d", "::1 7"),
        ("postgres://u@%2Frun%2Fpg:7/d", "/run/pg 7"),
        ("postgres://u@:7/d?host=/run/pg", "/run/pg 7"),
    ] {
        assert_eq!(hosts(&from_string(text).unwrap()), expected, "{text}");
    }
}

#[test]
fn ssl_modes() {
    for (keywords, expected) in [
        ("SSL Mode=Disable", SslMode::Disable),
        ("SslMode=allow", SslMode::Allow),
        ("SSL Mode=Require;Trust Server Certificate=true", SslMode::Require),
        ("ssl=true", SslMode::Require),
        ("SSL Mode=VerifyCA", SslMode::VerifyCa),
        ("sslmode=require;sslrootcert=ca.pem", SslMode::VerifyCa),
        ("sslmode=verify-full", SslMode::VerifyFull),
        ("sslrootcert=system", SslMode::VerifyFull),
        ("Integrated Security=False;Channel Binding=Prefer", SslMode::Prefer),
    ] {
        assert_eq!(
            from_string(&format!("Host=db;Username=u;{keywords}")).unwrap().ssl_mode,
            expected,
            "{keywords}"
        );
    }
}

#[test]
fn unquoted_passwords_do_not_change_the_form() {
    for (text, expected) in [
        ("Password=a b=c;Host=db;Username=u", "a b=c"),
        ("host=db;username=u;password=a b=c", "a b=c"),
        ("host=db user=u password=a;b", "a;b"),
        ("postgres://u:a@b:#+c@db", "a@b:#+c"),
    ] {
        assert_eq!(password(&from_string(text).unwrap()), Some(expected), "{text}");
    }
}

#[test]
fn faults_name_the_cause_and_never_the_password() {
    for (text, expected) in [
        ("Hots=db;Password=hunter2", "'Hots' is unknown; did you mean Host?"),
        ("Host=db;Password=x;hunter2=y", "the keyword after Password is unknown"),
        ("Host=db;Password=hunter2;Databse=erp", "did you mean Database?"),
        ("Host=db;Username=u Password=hunter2", "a semicolon is missing"),
        ("Username=u;Host=db Password=hunter2", "Host: runs on into the password"),
        ("Username=u;Host=db hunter2", "Host: must be host names"),
        ("Host=db;Username=u;Port=hunter2", "Port: must be a whole number from 1 to 65535"),
        ("Username=u;Password=hunter2", "has no Host"),
        ("Host=db;Password=hunter2", "has no Username"),
        ("Host=db;Username=u;SSL Mode=hunter2", "must be Disable"),
        ("Host=db;Username=u;SSL Key=k.pem", "needs SSL Certificate"),
        ("Host=db;SSL Password=hunter2", "SSL Password: is not supported"),
        (
            "Host=db;Channel Binding=Always;Username=u",
            "Channel Binding: must be Disable, Prefer or",
        ),
        ("Host=a,b;Target Session Attributes=primary", "is supported only as one of: any"),
        ("host=a,b,c port=1,2 user=u", "one for each host"),
        ("host=db password=x hunter2", "part 3"),
        ("host=db password='hunter2", "never closed"),
        ("postgres://u:12/hunter2@db/erp", "%2F"),
        ("postgres://u:12?hunter2=x@db/erp", "is unknown"),
        ("mysql://u:hunter2@db/erp?a=b", "is unknown"),
    ] {
        let fault = from_string(text).unwrap_err().to_string();
        assert!(fault.starts_with("store 'odoo', ConnectionString"), "{fault}");
        assert!(fault.contains(expected) && !fault.contains("hunter2"), "{text}: {fault}");
    }
}

#[test]
fn faults_of_separate_keys() {
    let fault = |keys| from_keys(keys).unwrap_err().to_string();
    assert!(
        fault(&[("connectionString", "")]).contains("needs Config.ConnectionString or Config.Host")
    );
    assert!(fault(&[("ConectionString", "Host=db")]).contains("did you mean ConnectionString?"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_password_survives_every_form(secret in r#"[a0é密 ;='"\\@:/?#%&,+]{1,12}"#) {
        for text in [
            format!("password='{}';host=db;username=u", secret.replace('\'', "''")),
            format!("Host=db;Username=u;Password=\"{}\"", secret.replace('"', "\"\"")),
            format!("password='{}' host=db user=u", secret.replace('\\', r"\\").replace('\'', r"\'")),
            format!("postgres://u:{}@db", utf8_percent_encode(&secret, NON_ALPHANUMERIC)),
        ] {
            let options = from_string(&text).unwrap();
            prop_assert_eq!(password(&options), Some(secret.as_str()), "{}", text);
        }
    }

    #[test]
    fn an_unquoted_password_is_never_shown(secret in r#"([ ;='"\\@:/?%&]|ZZ){1,8}"#) {
        for text in [
            format!("Host=db;Username=u;Password={secret}"),
            format!("host=db user=u password={secret}"),
            format!("postgres://u:{secret}@db/erp"),
        ] {
            let shown = format!("{:?}", from_string(&text));
            prop_assert!(!shown.contains("ZZ"), "{text}: {shown}");
        }
    }
}
