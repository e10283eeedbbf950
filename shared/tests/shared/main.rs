//! Tests of the crate through its public interface.

#![cfg(test)]

mod generated;
mod imports;
mod profiles;
