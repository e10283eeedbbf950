//! Loopback ports that no other run of this harness will take.
//!
//! Asking the kernel for port 0 and closing it is a race, and a restarted server needs its port
//! back. So a TCP port is claimed by holding the UDP port of the same number until the process ends.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket},
    ops::Range,
};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Below the range from which Linux picks the ports of outgoing connections.
const PORTS: Range<u16> = 20_000..32_000;

/// A TCP port on 127.0.0.1 that is this process's from now on.
pub fn free_port() -> Result<u16> {
    Ok(free_address()?.port())
}

/// [`free_port`] as an address.
pub fn free_address() -> Result<SocketAddr> {
    claim(|| (Ipv4Addr::LOCALHOST, fastrand::u16(PORTS)).into())
}

/// The first of `candidate`'s addresses that is neither claimed nor listened on.
pub(crate) fn claim(candidate: impl FnMut() -> SocketAddr) -> Result<SocketAddr> {
    // Each claim holds a descriptor, and the usual soft limit is 1,024.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });

    let try_claim = |address| {
        let claim = UdpSocket::bind(address).ok()?;
        TcpListener::bind(address).ok()?;
        std::mem::forget(claim);
        Some(address)
    };
    std::iter::repeat_with(candidate).take(1000).find_map(try_claim).context("no port is free")
}
