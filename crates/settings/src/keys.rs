//! Every key outside a store. The reference in the manual and the warnings of misspelt keys come from these lists.

use self::Fallback::{Text, Words};
use crate::{endpoint, login, oidc, states, workers};

/// A setting of one of the daemons.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// Its levels, with colons between them.
    pub path: &'static str,
    /// What holds without it.
    pub default: Fallback,
    /// What it does, in Markdown, with links from `docs/`.
    pub meaning: &'static str,
}

/// What holds without a key.
#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    /// The same as with this value.
    Text(&'static str),
    /// What no one value spells.
    Words(&'static str),
}

const NONE: Fallback = Words("None");
const GENERATED: Fallback = Words("Generated at first start");

const fn key(path: &'static str, default: Fallback, meaning: &'static str) -> Key {
    Key { path, default, meaning }
}

impl Key {
    /// The keys of the workers, and of every command but `states`.
    pub const OF_WORKERS: &[Self] = &[
        key(
            endpoint::SERVICE_URL,
            Text("http://127.0.0.1:5500"),
            "The orchestrator. Empty means [AWS](aws.md) in `AwsRegion`",
        ),
        key(endpoint::ACCESS_KEY, Words("The generated one"), "The key that signs requests"),
        key(endpoint::SECRET_KEY, Words("The generated one"), "Its secret"),
        key(endpoint::SESSION_TOKEN, NONE, "Goes with a temporary pair"),
        key(
            endpoint::USE_AWS_CREDENTIALS,
            Words("Whether `ServiceUrl` is empty"),
            "Without a given pair, signs with [AWS's usual credentials](aws.md#credentials)",
        ),
        key(
            endpoint::REGION,
            Text("eu-west-1"),
            "The region that requests are signed for. With AWS's credentials, \
             [its variables](aws.md#the-endpoint) come before the default",
        ),
        key(
            workers::ENVIRONMENT_NAME,
            Text("Production"),
            "Starts activity names: `Production-SQLBulkInsert`",
        ),
        key(workers::MAX_CONCURRENCY, Text("5"), "Tasks at once per activity, up to 1000"),
        key(workers::HEARTBEAT_DELAY, Text("5"), "Seconds between heartbeats"),
        key(workers::REGISTER_RETRY_DELAY, Text("5"), "Seconds between attempts to register"),
        key(workers::DRAIN_SECONDS, Text("25"), "How long running tasks may go on after SIGTERM"),
        key(
            workers::ROOT_CERTIFICATE,
            Words("The system's"),
            "The only authorities to trust for the orchestrator's [certificate](settings.md#tls)",
        ),
        key(
            workers::IGNORE_CERTIFICATES,
            Text("false"),
            "Turns off all checks of the orchestrator's certificate",
        ),
        key(
            workers::SPECIFIC_ERRORS,
            Text("false"),
            "Fails tasks under the most specific error name, not beVault's",
        ),
        key(
            workers::STORE_SYNC,
            Text("true"),
            "Takes [central stores](central-stores.md) from the orchestrator, and reports on all stores",
        ),
        key(
            workers::CENTRAL_FILE_ROOTS,
            NONE,
            "The only folders whose files [a central store may name](central-stores.md#who-is-trusted), \
             as in `/srv/in:/srv/out`",
        ),
        key(
            workers::ALLOW_LINK_LOCAL,
            Text("false"),
            "Lets `Http` reach [link-local and metadata addresses](http.md#the-network)",
        ),
        key(
            workers::LISTEN,
            Text("127.0.0.1:5501"),
            "Serves [health, metrics and the list of activities](workers.md#http)",
        ),
        key(
            workers::STORE_CONFIG_FILE,
            Text("stores.json"),
            "The file of [stores](settings.md#stores). `--stores` wins over it",
        ),
    ];

    /// The keys of the orchestrator.
    pub const OF_STATES: &[Self] = &[
        key(states::LISTEN, Text("127.0.0.1:5500"), "Serves the API and the pages"),
        key(states::CERTIFICATE, NONE, "Serves them over [TLS](settings.md#tls)"),
        key(states::CERTIFICATE_KEY, NONE, "The private key of that certificate"),
        key(
            login::PUBLIC_URL,
            NONE,
            "The address that browsers use, without a path. Set it behind a proxy that ends TLS, \
             and for a provider",
        ),
        key(states::ACCESS_KEY, GENERATED, "The key that clients sign with"),
        key(states::SECRET_KEY, GENERATED, "Its secret"),
        key(
            states::STORES_KEY,
            GENERATED,
            "64 hexadecimal digits that [encrypt central stores](central-stores.md#the-key)",
        ),
        key(
            states::DATABASE,
            Words("`states.db` in the data folder"),
            "The SQLite file, or a PostgreSQL connection string: see \
             [the database](orchestrator.md#the-database)",
        ),
        key(
            states::MACHINES,
            NONE,
            "A [folder of machines and schedules](schedules.md#the-folder) to load at start",
        ),
        key(
            states::LEASE_SECONDS,
            Text("20"),
            "The least silence after which [a worker counts as gone](workers.md#when-a-worker-goes)",
        ),
        key(
            states::MAX_PAYLOAD_BYTES,
            Text("8388608"),
            "The largest input or output, up to 256 MiB",
        ),
        key(states::MAX_HISTORY_EVENTS, Text("2000000"), "The longest history of an execution"),
        key(
            states::RETENTION_DAYS,
            Text("90"),
            "For how long an ended execution is [kept](orchestrator.md#retention); 0 keeps all",
        ),
        key(
            states::COUNT_LIMIT,
            Text("0"),
            "How many ended executions each machine keeps; 0 keeps all",
        ),
        key(
            login::PASSWORD,
            Words("Generated, unless there is a provider"),
            "[The password](login.md#the-password) of the pages: 12 to 1,000 characters. \
             White space around it is ignored",
        ),
        key(login::SESSION_HOURS, Text("12"), "For how long a login holds, up to 720"),
        key(
            oidc::ISSUER,
            NONE,
            "The issuer of an [OpenID provider](login.md#teams-openid-connect). \
             It must be `https`, except on loopback",
        ),
        key(oidc::CLIENT_ID, NONE, "The registration there"),
        key(oidc::CLIENT_SECRET, NONE, "Its secret. A public client has none"),
        key(
            oidc::SCOPES,
            Text("profile email"),
            "Asked for beside `openid`. Some providers give groups only for the scope `groups`",
        ),
        key(
            oidc::ROLES_CLAIM,
            Text("groups"),
            "A claim's name, or a path such as `realm_access.roles`",
        ),
        key(
            oidc::OPERATORS,
            NONE,
            "The values of that claim that may change things. This or `Viewers` is needed",
        ),
        key(oidc::VIEWERS, NONE, "The values of that claim that may look"),
        key(
            oidc::ROOT_CERTIFICATE,
            NONE,
            "A private authority to trust beside the system's: a PEM file or PEM text",
        ),
        key(
            login::METRICS_TOKEN,
            NONE,
            "The bearer token that [may read `/metrics`](metrics.md#access)",
        ),
        key(login::METRICS_PUBLIC, Text("false"), "Lets whoever reaches the port read them"),
    ];
}
