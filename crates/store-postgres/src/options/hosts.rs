//! Lists of hosts: `a,b:5433,[::1]:5434,/run/postgresql`.

use settings::{Error, Value};

const DEFAULT_PORT: u16 = 5432;

/// Pairs each host with its own port, else with the one in `ports`: one for all, or one for each.
pub(super) fn parse(hosts: &Value, ports: Option<&Value>) -> Result<Vec<(String, u16)>, Error> {
    let entries: Vec<_> = hosts.text().split(',').map(str::trim).collect();
    let ports = match ports {
        Some(ports) => port_list(ports, entries.len())?,
        None => vec![DEFAULT_PORT],
    };
    let with_port = |(entry, &listed_port)| {
        let (host, own_port) = split_port(entry);
        if !is_host(host) {
            return Err(hosts.fault(
                "must be host names, IP addresses or socket folders, with commas between them",
            ));
        }
        Ok((
            host.to_owned(),
            own_port.map_or(Ok(listed_port), |text| port(&hosts.part("its port", text)))?,
        ))
    };
    entries.into_iter().zip(ports.iter().cycle()).map(with_port).collect()
}

/// Whether some host of the list is written with a port.
pub(super) fn has_own_port(hosts: &Value) -> bool {
    hosts.text().split(',').any(|entry| split_port(entry.trim()).1.is_some())
}

fn port_list(ports: &Value, hosts: usize) -> Result<Vec<u16>, Error> {
    match ports.text().split(',').collect::<Vec<_>>().as_slice() {
        [_] => Ok(vec![port(ports)?]),
        list if list.len() == hosts => {
            list.iter().map(|text| port(&ports.part("each port", *text))).collect()
        }
        _ => Err(ports.fault("must be one port, or one for each host")),
    }
}

fn port(value: &Value) -> Result<u16, Error> {
    if value.is_blank() { Ok(DEFAULT_PORT) } else { value.number(1..=u16::MAX) }
}

fn split_port(entry: &str) -> (&str, Option<&str>) {
    if let Some(bracketed) = entry.strip_prefix('[') {
        return match bracketed.split_once("]:") {
            Some((address, port)) => (address, Some(port)),
            None => (bracketed.strip_suffix(']').unwrap_or(entry), None),
        };
    }
    match entry.split_once(':') {
        // More colons make a bare IPv6 address.
        Some((host, port)) if !port.contains(':') => (host, Some(port)),
        _ => (entry, None),
    }
}

/// Errors show the host, so text that ran on into other keywords must not pass for one.
fn is_host(host: &str) -> bool {
    if host.starts_with('/') {
        return !host.contains('=');
    }
    !host.is_empty()
        && host.chars().all(|character| character.is_alphanumeric() || "-._:%".contains(character))
}
