//! Published by `scheduler`. It is here because the cluster file can name one.

use super::keywords;

keywords! {
    /// What a rebalance is for.
    #[derive(Default)]
    pub enum Goal {
        /// Lower the network cost.
        #[default]
        Traffic = "traffic",
        /// Cool the nodes that are measured to be hot, and even out the utilisation of the rest.
        Balance = "balance",
        /// Use fewer nodes, workers and racks.
        Pack = "pack",
    }
}
