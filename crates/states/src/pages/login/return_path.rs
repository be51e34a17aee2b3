//! Where a visitor goes after the login.

use url::form_urlencoded::byte_serialize;

use super::form;

/// It has to fit into a cookie, also when encoded.
const MAX_BYTES: usize = 1200;
const FIELD: &str = "next";

/// An address on this site.
pub(super) struct ReturnPath(String);

impl ReturnPath {
    /// Home, unless `path` is safe. Browsers read `//host`, `/\host` and `/<tab>/host` as another site.
    pub(super) fn new(path: Option<&str>) -> Self {
        let is_safe = |path: &&str| {
            path.len() <= MAX_BYTES
                && path.starts_with('/')
                && !path.starts_with("//")
                && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        };
        Self(path.filter(is_safe).unwrap_or("/").to_owned())
    }

    /// The one that [`Self::after`] put into a query.
    pub(super) fn of_query(query: Option<&str>) -> Self {
        Self::new(form::field(query.unwrap_or_default().as_bytes(), FIELD).as_deref())
    }

    /// `address`, with a query that leads on to this path.
    pub(super) fn after(&self, address: &str) -> String {
        if self.0 == "/" {
            return address.to_owned();
        }
        format!("{address}?{FIELD}={}", String::from_iter(byte_serialize(self.0.as_bytes())))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use url::Url;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_path_stays_on_the_site_and_survives_a_query(text in "/?[/\\\\\t\n .:@?#%&+aé]{0,8}") {
            let site = Url::parse("https://site.example/login").unwrap();
            let path = ReturnPath::new(Some(&text));
            prop_assert_eq!(site.join(path.as_str()).unwrap().origin(), site.origin());
            let login = site.join(&path.after("/login")).unwrap();
            prop_assert_eq!(ReturnPath::of_query(login.query()).0, path.0);
        }
    }
}
