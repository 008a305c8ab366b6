//! CPU time per call, with the sides taking turns so that noise falls on all alike.

use std::fmt;
use std::hint::black_box;
use std::time::Duration;

use anyhow::Context;
use cpu_time::ProcessTime;
use serde::Serialize;

/// Runs for about the given time, and returns CPU seconds per call.
pub(crate) type Side<'a> = Box<dyn FnMut(Duration) -> anyhow::Result<f64> + 'a>;

/// A side that runs in this process. `call` must fail if its result is wrong.
pub(crate) fn side<'a, T>(mut call: impl FnMut() -> anyhow::Result<T> + 'a) -> Side<'a> {
    Box::new(move |budget| {
        black_box(call()?);
        let (start, mut calls) = (ProcessTime::now(), 0_u32);
        loop {
            // Growing batches keep the clock's own cost out of the figure.
            for _ in 0..=calls / 4 {
                black_box(call()?);
                calls += 1;
            }
            let elapsed = start.elapsed();
            if elapsed >= budget {
                return Ok(elapsed.as_secs_f64() / f64::from(calls));
            }
        }
    })
}

pub(crate) const FLOOR: &str = "the floor";

/// One `verify_strict` of the bytes that are signed, under a key that is already decoded.
pub(crate) fn floor(message: &[u8]) -> Side<'_> {
    let key = canonical_jose::PrivateKey::from_seed(&[1; 32]);
    let signature = key.sign(message);
    side(move || Ok(key.public_key().verify(message, &signature)?))
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub(crate) struct Timer {
    pub(crate) rounds: usize,
    pub(crate) budget: Duration,
}

impl Timer {
    pub(crate) const FULL: Self = Self { rounds: 7, budget: Duration::from_millis(200) };
    pub(crate) const SMOKE: Self = Self { rounds: 1, budget: Duration::ZERO };

    /// Many short turns, since the machine drifts within a long one. For quick calls in this process.
    pub(crate) fn finer(&self) -> Self {
        Self { rounds: self.rounds * 20, budget: self.budget / 10 }
    }

    /// `full`, or `token` where the run only shows that things work.
    pub(crate) fn size(&self, full: u32, token: u32) -> u32 {
        if self.budget.is_zero() { token } else { full }
    }

    /// Our median against that of the fastest peer.
    pub(crate) fn compare<'a>(
        &self,
        name: &str,
        target: f64,
        ours: Side<'a>,
        peers: impl IntoIterator<Item = (&'static str, Side<'a>)>,
    ) -> anyhow::Result<Row> {
        let rows = self.against_each(
            name,
            ours,
            peers.into_iter().map(|(peer, side)| (peer, target, side)),
        )?;
        rows.into_iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio)).context("no peers")
    }

    /// Our median against each peer's, with a target for each.
    pub(crate) fn against_each<'a>(
        &self,
        name: &str,
        ours: Side<'a>,
        peers: impl IntoIterator<Item = (&'static str, impl Into<Option<f64>>, Side<'a>)>,
    ) -> anyhow::Result<Vec<Row>> {
        let peers = peers.into_iter().map(|(who, target, side)| (who, target.into(), side));
        let all = [("ours", None, ours)].into_iter().chain(peers);
        let mut sides: Vec<_> =
            all.map(|(who, target, side)| (who, target, side, Vec::new())).collect();
        for _ in 0..self.rounds {
            for (who, _, side, samples) in &mut sides {
                samples.push(side(self.budget).with_context(|| format!("{name}: {who}"))?);
            }
        }
        let mut medians =
            sides.into_iter().map(|(who, target, _, samples)| (who, target, median(samples) * 1e6));
        let (.., ours_us) = medians.next().context("no sides")?;
        let row = |(peer, target, peer_us): (_, _, f64)| Row {
            name: name.into(),
            peer,
            ratio: peer_us / ours_us,
            target,
            detail: format!("{ours_us:.1} µs against {peer_us:.1} µs"),
        };
        Ok(medians.map(row).collect())
    }
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) peer: &'static str,
    /// Higher is better.
    pub(crate) ratio: f64,
    pub(crate) target: Option<f64>,
    pub(crate) detail: String,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, peer, ratio, target, detail } = self;
        let verdict = target.map_or("no target".into(), |target| {
            format!("target {target:.2}x, {}", if *ratio >= target { "met" } else { "MISSED" })
        });
        write!(f, "{name:<30}{ratio:>7.2}x {peer} ({verdict}): {detail}")
    }
}
