//! Simulated annealing over a board, budgeted in steps.

use super::board::{Board, Exchange};
use super::propose::Proposer;
use crate::placement::dice::Dice;

/// The number of temperatures passed through. A power of two, so that the ratio between them
/// comes from square roots, which are the same on every machine.
const STAGES: u32 = 64;
/// The exchanges priced to find the scale of losses.
const SAMPLES: usize = 200;
/// The last temperature, as a multiple of a small loss.
const LAST_HEAT: f32 = 0.1;
/// Two nodes try trading all their workers once in this many steps.
const TRADE_EVERY: u64 = 64;

/// `heat` is the first temperature, as a multiple of a typical loss.
pub(super) fn anneal(board: &mut Board<'_>, dice: &mut Dice, steps: u64, heat: f32) {
    let proposer = Proposer::new(board);
    let mut exchange = Exchange::default();
    let (small, typical) = sample_losses(board, &proposer, dice);
    let mut temperature = typical * heat;
    let last = (small * LAST_HEAT).min(temperature * 0.5);
    let cooling = (0..STAGES.ilog2()).fold(last / temperature, |ratio, _| ratio.sqrt());
    for stage in 0..STAGES {
        let now = if stage + 2 < STAGES { temperature } else { 0.0 };
        for step in 0..steps / u64::from(STAGES) {
            if step % TRADE_EVERY == 0 {
                let sites = [(); 2].map(|()| dice.below(board.sketch.sites().len()));
                if sites[0] != sites[1] && board.gain_of_trading(sites) >= -now * dice.exponential()
                {
                    board.trade(sites);
                }
            }
            if proposer.draw(board, dice, &mut exchange)
                && board.gain(&exchange) >= -now * dice.exponential()
            {
                board.commit(&exchange);
            }
        }
        temperature *= cooling;
    }
}

/// A small and a typical loss among the exchanges that could be made now.
fn sample_losses(board: &mut Board<'_>, proposer: &Proposer, dice: &mut Dice) -> (f32, f32) {
    let mut exchange = Exchange::default();
    let mut losses = Vec::with_capacity(SAMPLES);
    for _ in 0..SAMPLES {
        if proposer.draw(board, dice, &mut exchange) {
            losses.push(board.gain(&exchange).abs());
        }
    }
    // Anything above the cost of a tuple that changes rack is a broken preference.
    losses.retain(|loss| (1e-9..4.0).contains(loss));
    losses.sort_unstable_by(f32::total_cmp);
    let quantile =
        |percent: usize| losses.get(losses.len() * percent / 100).copied().unwrap_or(0.01);
    (quantile(15), quantile(60))
}
