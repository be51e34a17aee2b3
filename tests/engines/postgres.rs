//! PostgreSQL, which the suite was written from.

use super::{TestEngine, WRONG_PASSWORD, suite};
use crate::support::{Cluster, Db};

pub(crate) fn engine() -> TestEngine {
    let db = Db::create(Cluster::Old);
    let connection_string = db.address.connection_string() + ";Timezone=UTC";
    TestEngine {
        wrong_login: Some(connection_string.replace(&db.address.password, WRONG_PASSWORD)),
        owner: Some(Box::new(db)),
        ..TestEngine::new("postgresql", connection_string, "SELECT pg_sleep(600)")
    }
}

suite!(engine());
