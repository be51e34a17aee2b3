//! libpq's two forms of connection string: URLs and `host=a dbname=b`.
//!
//! No fault quotes the text, since any piece of a malformed string may belong to the password.

use percent_encoding::percent_decode_str;

type Pairs = Vec<(String, String)>;

const ESCAPE_HINT: &str =
    "is not a valid URL; in a user or password write / as %2F, ? as %3F, @ as %40 and % as %25";

/// What follows `postgres://` or `postgresql://`.
pub(super) fn after_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    ["postgres", "postgresql"]
        .iter()
        .any(|known| scheme.eq_ignore_ascii_case(known))
        .then_some(rest)
}

/// Reads `user:password@host:port,host:port/database?keyword=value`, which URL libraries refuse
/// for its list of hosts.
pub(super) fn parse_url(url: &str) -> Result<Pairs, &'static str> {
    let (address, parameters) = url.split_once('?').unwrap_or((url, ""));
    let (authority, database) = address.split_once('/').unwrap_or((address, ""));
    if database.contains('@') {
        return Err(ESCAPE_HINT);
    }
    let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    // A lone port is a keyword like any other, so that the parameters can override host or port.
    let (hosts, port) = match hosts.rsplit_once(':') {
        Some((host, port)) if !hosts.contains(',') && !port.ends_with(']') => (host, port),
        _ => (hosts, ""),
    };
    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", hosts),
        ("port", port),
        ("dbname", database),
    ];
    pairs.retain(|(_, value)| !value.is_empty());
    for parameter in parameters.split('&').filter(|parameter| !parameter.is_empty()) {
        pairs.push(parameter.split_once('=').ok_or(ESCAPE_HINT)?);
    }
    let decode =
        |text| percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| ESCAPE_HINT);
    pairs.into_iter().map(|(keyword, value)| Ok((decode(keyword)?, decode(value)?))).collect()
}

/// Whether spaces part the pairs, as in libpq, and not semicolons, as in .NET.
pub(super) fn is_conninfo(text: &str) -> bool {
    let mut rest = text;
    let Some(keyword) = take_keyword(&mut rest) else { return false };
    let quoted = rest.starts_with('\'');
    let Some(value) = take_value(&mut rest) else { return false };
    // libpq's keywords are in lower case; `Password=a b=c;Host=d` is .NET.
    let looks_like_dot_net = text.contains(';')
        && (keyword.contains(char::is_uppercase) || (!quoted && value.contains(';')));
    !looks_like_dot_net && take_keyword(&mut rest).is_some()
}

/// Reads `host=a password='b c\'d'`.
pub(super) fn parse_conninfo(mut rest: &str) -> Result<Pairs, String> {
    let mut pairs = Pairs::new();
    while !rest.trim_start().is_empty() {
        let fault = |cause| format!("part {} of the connection string {cause}", pairs.len() + 1);
        let keyword = take_keyword(&mut rest).ok_or_else(|| {
            fault("is not keyword=value; put a value that holds a space in single quotes")
        })?;
        let value =
            take_value(&mut rest).ok_or_else(|| fault("has a quote that is never closed"))?;
        pairs.push((keyword.to_owned(), value));
    }
    Ok(pairs)
}

fn take_keyword<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (keyword, after) = rest.split_once('=')?;
    *rest = after.trim_start();
    let is_word = |word: &&str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    Some(keyword.trim()).filter(is_word)
}

/// Gives `None` for a quote that is never closed.
fn take_value(rest: &mut &str) -> Option<String> {
    let quoted = rest.starts_with('\'');
    let mut characters = rest[usize::from(quoted)..].chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            None if quoted => return None,
            None => break,
            Some('\'') if quoted => break,
            Some(space) if !quoted && space.is_ascii_whitespace() => break,
            Some('\\') => value.extend(characters.next()),
            Some(character) => value.push(character),
        }
    }
    *rest = characters.as_str();
    Some(value)
}
