//! Where executors go: the slot ledger, ranking, strategies, network cost and the verifier.
