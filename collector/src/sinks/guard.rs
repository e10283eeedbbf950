//! Which addresses a sink may reach.
//!
//! Whoever edits a sink chooses where the collector connects, from inside the cluster and beside
//! the node's metadata service. Private addresses are allowed: most sinks have one.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use kollect_shared::policy::Policy;

use super::SinkError;

/// The metadata services that are not on a link-local address.
const METADATA: [IpAddr; 9] = [
    // Alibaba Cloud, Azure's WireServer and Oracle Cloud.
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    // EC2, EKS Pod Identity, Google Cloud, Oracle Cloud, Akamai and Scaleway.
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42)),
];

/// Refuses link-local and metadata addresses, and loopback unless the policy allows local sinks.
pub fn check(ip: IpAddr, policy: &Policy) -> Result<(), SinkError> {
    let ip = destination(ip);
    let (link_local, this_host) = match ip {
        IpAddr::V4(ip) => (ip.is_link_local(), ip.is_loopback() || ip.octets()[0] == 0),
        IpAddr::V6(ip) => (ip.is_unicast_link_local(), ip.is_loopback() || ip.is_unspecified()),
    };
    if link_local || METADATA.contains(&ip) {
        Err(SinkError::refused(format!(
            "{ip} is a link-local or cloud metadata address, which no sink may use"
        )))
    } else if this_host {
        check_local("a loopback address", policy)
    } else {
        Ok(())
    }
}

/// Refuses `what`, which is on the collector's own host, unless the policy allows local sinks.
pub fn check_local(what: &str, policy: &Policy) -> Result<(), SinkError> {
    if policy.allow_local_sinks {
        return Ok(());
    }
    Err(SinkError::refused(format!("{what} needs the collector's flag --allow-local-sinks")))
}

/// The addresses of `host`, if every one of them passes [`check`]. There is at least one.
///
/// Connect to these rather than to the name, which may resolve differently a second time.
pub async fn resolve(host: &str, port: u16, policy: &Policy) -> Result<Vec<SocketAddr>, SinkError> {
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    let addresses: Vec<_> = tokio::net::lookup_host((bare, port))
        .await
        .map_err(|error| SinkError::transient(format!("cannot resolve {host}: {error}")))?
        .collect();
    if addresses.is_empty() {
        return Err(SinkError::transient(format!("{host} has no address")));
    }
    addresses.iter().try_for_each(|address| check(address.ip(), policy))?;
    Ok(addresses)
}

/// Where packets end up: mapped and NAT64 addresses are IPv4 addresses in another spelling.
fn destination(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            let [.., a, b, c, d] = v6.octets();
            Ipv4Addr::new(a, b, c, d).into()
        }
        _ => ip.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the address passes without and with `--allow-local-sinks`.
    fn verdicts(ip: &str) -> [bool; 2] {
        [false, true].map(|allow_local_sinks| {
            check(ip.parse().unwrap(), &Policy { allow_local_sinks, ..Policy::default() }).is_ok()
        })
    }

    #[test]
    fn metadata_addresses_are_refused_in_every_spelling() {
        for ip in [
            "169.254.169.254",
            "169.254.170.2",
            "::ffff:169.254.169.254",
            "64:ff9b::169.254.169.254",
            "fe80::1",
            "fd00:ec2::254",
            "100.100.100.200",
            "::ffff:168.63.129.16",
        ] {
            assert_eq!(verdicts(ip), [false, false], "{ip}");
        }
    }

    #[test]
    fn the_own_host_needs_the_flag() {
        for ip in ["127.0.0.1", "127.96.0.1", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"] {
            assert_eq!(verdicts(ip), [false, true], "{ip}");
        }
    }

    #[test]
    fn private_and_public_addresses_pass() {
        for ip in ["10.0.0.1", "192.168.1.1", "100.64.0.1", "203.0.113.7", "fd12::1", "2001:db8::1"]
        {
            assert_eq!(verdicts(ip), [true, true], "{ip}");
        }
    }
}
