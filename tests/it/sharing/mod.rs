//! Who runs on a shared cluster.

mod properties;
mod world;
