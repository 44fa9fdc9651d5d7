//! Finds the few moves that admit a topology when free capacity is only in fragments.

mod offer;

pub use offer::{MakeRoom, WorkerMove};
