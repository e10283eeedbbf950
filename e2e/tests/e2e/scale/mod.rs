//! Cost follows the rows: counts of connections, requests, reconciles and threads, at a small size.

mod limits;
mod rights;
mod tenants;
mod watches;
