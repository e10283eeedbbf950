//! Kubernetes' libraries for IP addresses and CIDRs.

use std::net::IpAddr;

use cel::{
    Env,
    common::{
        types::{Kind, Type},
        value::Val,
    },
};
use ipnet::IpNet;

use super::declare::{Declared, Library};
use crate::expression::cel::{
    opaque::{OpaqueType, unwrap, wrap},
    value::{Arguments, Outcome, flag, refusal, text, whole},
};

impl OpaqueType for IpAddr {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "net.IP");
}

impl OpaqueType for IpNet {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "net.CIDR");
}

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("ip", 1, |arguments| wrap(ip(&arguments)?)),
        ("isIP", 1, |arguments| flag(parse_address(text(&*arguments[0])?).is_some())),
        ("ip.isCanonical", 1, |arguments| {
            flag(ip(&arguments)?.to_string() == text(&*arguments[0])?)
        }),
        ("cidr", 1, |arguments| wrap(cidr(&arguments)?)),
        ("isCIDR", 1, |arguments| flag(parse_network(text(&*arguments[0])?).is_some())),
    ])?;
    env.opaque::<IpAddr>(&[
        ("family", 0, |arguments| whole(if ip(&arguments)?.is_ipv4() { 4 } else { 6 })),
        ("isUnspecified", 0, |arguments| flag(ip(&arguments)?.is_unspecified())),
        ("isLoopback", 0, |arguments| flag(ip(&arguments)?.is_loopback())),
        ("isLinkLocalUnicast", 0, |arguments| flag(is_link_local_unicast(ip(&arguments)?))),
        ("isLinkLocalMulticast", 0, |arguments| flag(is_link_local_multicast(ip(&arguments)?))),
        ("isGlobalUnicast", 0, |arguments| flag(is_global_unicast(ip(&arguments)?))),
    ])?;
    env.opaque::<IpNet>(&[
        ("containsIP", 1, |arguments| flag(cidr(&arguments)?.contains(&address(&*arguments[1])?))),
        ("containsCIDR", 1, |arguments| {
            flag(cidr(&arguments)?.contains(&network(&*arguments[1])?))
        }),
        ("ip", 0, |arguments| wrap(cidr(&arguments)?.addr())),
        ("masked", 0, |arguments| wrap(cidr(&arguments)?.trunc())),
        ("prefixLength", 0, |arguments| whole(cidr(&arguments)?.prefix_len())),
    ])
}

/// An IPv4 address that is spelt out within an IPv6 one is refused, as in Kubernetes.
fn parse_address(source: &str) -> Option<IpAddr> {
    let address: IpAddr = source.parse().ok()?;
    let canonical = address.to_canonical();
    (canonical == address || !source.contains('.')).then_some(canonical)
}

fn parse_network(source: &str) -> Option<IpNet> {
    let (address, length) = source.split_once('/')?;
    let address = address.parse().ok().filter(|it: &IpAddr| it.to_canonical() == *it)?;
    IpNet::new(address, length.parse().ok().filter(|it: &u8| it.to_string() == length)?).ok()
}

/// An address, or a string that holds one.
fn address(value: &dyn Val) -> Outcome<IpAddr> {
    let Ok(source) = text(value) else { return unwrap(value).copied() };
    parse_address(source).ok_or_else(|| refusal("a string is not an IP address"))
}

/// A CIDR, or a string that holds one.
fn network(value: &dyn Val) -> Outcome<IpNet> {
    let Ok(source) = text(value) else { return unwrap(value).copied() };
    parse_network(source).ok_or_else(|| refusal("a string is not a CIDR"))
}

fn ip(arguments: &Arguments) -> Outcome<IpAddr> {
    address(&*arguments[0])
}

fn cidr(arguments: &Arguments) -> Outcome<IpNet> {
    network(&*arguments[0])
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// Private addresses count as global, as in Go.
fn is_global_unicast(address: IpAddr) -> bool {
    !(address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || is_link_local_unicast(address)
        || matches!(address, IpAddr::V4(address) if address.is_broadcast()))
}
