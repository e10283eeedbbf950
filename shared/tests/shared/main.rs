//! Tests of the crate through its public interface.

#![cfg(test)]

mod generated;
mod profiles;
