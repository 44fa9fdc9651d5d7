//! Wakes the planner. Any number of calls while it is busy lead to one more pass.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct Summons {
    call: Mutex<Call>,
    bell: Condvar,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Call {
    #[default]
    None,
    /// The world or the cluster file may have changed.
    Look,
    /// An agent has reported a failure.
    Listen,
}

impl Summons {
    pub fn call(&self) {
        self.raise(Call::Look);
    }

    pub fn call_to_listen(&self) {
        self.raise(Call::Listen);
    }

    fn raise(&self, call: Call) {
        let mut held = self.call.lock();
        *held = call.max(*held);
        self.bell.notify_one();
    }

    pub fn wait(&self, at_most: Duration) -> Call {
        let mut call = self.call.lock();
        self.bell.wait_while_for(&mut call, |call| *call == Call::None, at_most);
        std::mem::take(&mut call)
    }
}
