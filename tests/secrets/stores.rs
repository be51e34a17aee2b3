//! Every type of store with its secret: right, wrong, at a closed port and badly written.
//!
//! Each address is whole and on loopback, so that no slip makes a host's name of a password.

use std::fs;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use xtask::loopback;

use super::search::{PASSWORD, Search, WRONG};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Works,
    /// It opens, and fails when it is used.
    Fails,
    /// Its settings are a fault.
    Refused,
}

pub(super) struct Planted {
    pub(super) name: String,
    pub(super) kind: &'static str,
    pub(super) config: Value,
    pub(super) fate: Fate,
}

impl Planted {
    pub(super) fn entry(&self) -> Value {
        json!({"Name": self.name, "Type": self.kind, "Config": self.config})
    }
}

pub(super) fn escaped(secret: &str) -> String {
    utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string()
}

/// The real servers, with the planted password where they let it be chosen.
pub(super) struct Servers {
    /// A superuser's.
    pub(super) role: Db,
    _postgres: Db,
    mysql: MyDb,
    s3: S3Bucket,
    sftp: SftpFolder,
    ftp: FtpFolder,
    gitlab: GitlabProject,
    /// The text of a key that [`PASSWORD`] opens.
    key: String,
    pub(super) closed_port: u16,
}

impl Servers {
    pub(super) fn start(search: &mut Search) -> Self {
        let postgres = Db::create(Cluster::Old);
        let mut role = postgres.create_role();
        postgres.sql(&format!("ALTER ROLE {} SUPERUSER PASSWORD '{PASSWORD}'", role.address.user));
        role.address.password = PASSWORD.to_owned();
        let mysql = MyDb::create(MyServer::MariaDb);
        let user = mysql.user("SELECT ON *").user;
        mysql.sql(&format!("ALTER USER {user} IDENTIFIED BY '{PASSWORD}'"));

        let sftp = SftpFolder::create();
        let public = sftp.make_key("client", &["-t", "ed25519", "-a", "1", "-N", PASSWORD]);
        fs::write(sftp.server.path("authorized_keys"), public).unwrap();
        let key = fs::read_to_string(sftp.server.path("client")).unwrap();
        let (s3, ftp, gitlab) = (S3Bucket::create(), FtpFolder::create(), GitlabProject::create());
        let s3_secret = config(s3.config(), json!({}))["secretKey"].take();
        let given = [&sftp.server.password, &ftp.server.password, &gitlab.token];
        given.into_iter().for_each(|secret| search.add(secret));
        search.add(s3_secret.as_str().unwrap());
        search.add(key.lines().nth(4).unwrap());
        let closed_port = loopback::free_port().unwrap();
        Self { role, _postgres: postgres, mysql, s3, sftp, ftp, gitlab, key, closed_port }
    }

    pub(super) fn stores(&self) -> Vec<Planted> {
        let all = self.databases().into_iter().chain(self.others()).enumerate();
        let planted = |(number, (kind, config, fate))| Planted {
            name: format!("{kind}-{number}"),
            kind,
            config,
            fate,
        };
        all.map(planted).collect()
    }

    fn databases(&self) -> Vec<(&'static str, Value, Fate)> {
        use Fate::*;
        let (pg, my, closed) = (&self.role.address, &self.mysql.address, self.closed_port);
        let driver = format!("{}/psqlodbcw.so", variable("TRANSLOAD_TEST_ODBC_DRIVERS"));
        let string = |text: String| json!({"ConnectionString": text});
        let mut stores = Vec::new();

        let (user, name) = (&pg.user, &pg.name);
        for (secret, port, fate) in
            [(PASSWORD, pg.port, Works), (WRONG, pg.port, Fails), (PASSWORD, closed, Fails)]
        {
            let url = format!("postgres://{user}:{}@127.0.0.1:{port}/{name}", escaped(secret));
            let libpq =
                format!("host=127.0.0.1 port={port} dbname={name} user={user} password='{secret}'");
            stores.extend([url, libpq].map(|text| ("postgresql", string(text), fate)));
        }

        // What goes before the user, with `PORT` for the port, and the port that listens.
        let in_postgres = format!("Server=127.0.0.1;Port=PORT;Database={name}");
        let kinds = [
            ("postgresql", in_postgres.clone(), user, Some(pg.port)),
            ("odbc", format!("Driver={driver};{in_postgres}"), user, Some(pg.port)),
            ("mysql", "Server=127.0.0.1;Port=PORT".to_owned(), &my.name, Some(my.port)),
            ("sqlserver", "Server=127.0.0.1,PORT".to_owned(), user, None),
            ("oracle", "Data Source=127.0.0.1:PORT/sales".to_owned(), user, None),
            ("ibmdb2", "Driver=/absent.so;Server=127.0.0.1:PORT;Database=a".to_owned(), user, None),
            ("snowflake", "Driver=/absent.so;Host=127.0.0.1;Port=PORT".to_owned(), user, None),
        ];
        for (kind, start, user, open) in kinds {
            let at = |port: u16| start.replace("PORT", &port.to_string());
            let mut logins = vec![(PASSWORD, closed, Fails)];
            logins.extend(open.iter().flat_map(|&at| [(PASSWORD, at, Works), (WRONG, at, Fails)]));
            for (secret, port, fate) in logins {
                let value = if kind == "odbc" { format!("{{{secret}}}") } else { secret.into() };
                let whole = string(format!("{};UID={user};PWD={value}", at(port)));
                let start = at(port);
                let pairs = start.split(';').map(|pair| pair.split_once('=').unwrap());
                let apart = Value::from_iter(pairs.chain([("UID", &**user), ("Password", secret)]));
                stores.extend([(kind, whole, fate), (kind, apart, fate)]);
            }
            let start = at(open.unwrap_or(closed));
            let (head, tail) = PASSWORD.split_once(' ').unwrap();
            for slip in [
                format!("UID={user} PWD={PASSWORD}"),
                format!("UID={user};PWD={head};{tail}"),
                format!("UID={user};PWD {PASSWORD}"),
            ] {
                stores.push((kind, string(format!("{start};{slip}")), Refused));
            }
        }

        let postgres = in_postgres.replace("PORT", &pg.port.to_string());
        let (head, _) = PASSWORD.split_once(' ').unwrap();
        let oracle = format!("Data Source=127.0.0.1:{closed}/sales");
        let slips = [
            ("postgresql", format!("{postgres};UID={user};Password='{PASSWORD}")),
            ("postgresql", format!("{postgres};UID={user};Root Certificate=/a PWD={PASSWORD}")),
            ("postgresql", format!("{postgres};UID={user};Timezone=UTC PWD={PASSWORD}")),
            ("postgresql", format!("postgres://{user}:{PASSWORD}@127.0.0.1:{closed}/{name}")),
            ("mysql", format!("mysql://ann:{head}@127.0.0.1:{closed}/shop?ssl-mode=required")),
            ("mysql", format!("Server=127.0.0.1;Port={closed};UID=a;SslCa=/a PWD={PASSWORD}")),
            ("sqlite", format!("Data Source=shop.db;Password={PASSWORD}")),
            ("sqlite", format!("Data Source=shop.db Password={PASSWORD}")),
            ("oracle", format!("Data Source=ann/{head}@127.0.0.1:{closed}/sales")),
            ("oracle", format!("{oracle};User Id=ann/{head}")),
            ("oracle", format!("{oracle};Wallet Password=a;{head}=b")),
            ("snowflake", format!("Host=127.0.0.1;Token=a;{head}=")),
        ];
        stores.extend(slips.map(|(kind, text)| (kind, string(text), Refused)));
        stores
    }

    fn others(&self) -> Vec<(&'static str, Value, Fate)> {
        use Fate::*;
        let closed = self.closed_port;
        let (url, login) = (format!("http://127.0.0.1:{closed}"), escaped(PASSWORD));
        let with_login = |scheme| format!("{scheme}://ann:{login}@127.0.0.1:{closed}");
        let s3 = |more| config(self.s3.config(), more);
        let sftp = |more| config(self.sftp.config(), more);
        let ftp = |more| config(self.ftp.config(&[]), more);
        let gitlab = |more| config(self.gitlab.config(&[]), more);
        let keyed = |key: &str, secret| {
            sftp(json!({"password": "", "PrivateKey": key, "KeyPassword": secret}))
        };
        // A key that has lost its first line is taken for the path of one.
        let (key, headless) = (&self.key, self.key.split_once('\n').unwrap().1);
        vec![
            ("s3", s3(json!({})), Works),
            ("s3", s3(json!({"secretKey": WRONG})), Fails),
            ("s3", s3(json!({"SessionToken": WRONG})), Fails),
            ("s3", s3(json!({"serviceUrl": url, "Timeout": 1})), Fails),
            ("s3", s3(json!({"serviceUrl": with_login("http")})), Refused),
            ("sftp", sftp(json!({})), Works),
            ("sftp", sftp(json!({"password": WRONG})), Fails),
            ("sftp", sftp(json!({"port": closed})), Fails),
            ("sftp", sftp(json!({"hostName": with_login("sftp")})), Refused),
            ("sftp", keyed(key, PASSWORD), Works),
            ("sftp", keyed(key, WRONG), Fails),
            ("sftp", keyed(headless, PASSWORD), Fails),
            ("ftp", ftp(json!({})), Works),
            ("ftp", ftp(json!({"Password": WRONG})), Fails),
            ("ftp", ftp(json!({"HostName": format!("127.0.0.1:{closed}")})), Fails),
            ("ftp", ftp(json!({"HostName": with_login("ftp")})), Refused),
            ("gitlab", gitlab(json!({})), Works),
            ("gitlab", gitlab(json!({"accessToken": escaped(WRONG)})), Fails),
            ("gitlab", gitlab(json!({"accessToken": format!("a\n{PASSWORD}")})), Refused),
            ("gitlab", gitlab(json!({"baseUri": url, "Timeout": 1})), Fails),
            ("gitlab", gitlab(json!({"baseUri": with_login("http")})), Refused),
            ("ravendb", json!({"Url": with_login("http"), "Database": "a"}), Refused),
            (
                "ravendb",
                json!({"Url": url.replace("http", "https"), "Database": "a", "ClientCertificate": key}),
                Refused,
            ),
        ]
    }
}

fn config(usual: Vec<(&str, String)>, more: Value) -> Value {
    let mut config = Value::from_iter(usual);
    config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    config
}
