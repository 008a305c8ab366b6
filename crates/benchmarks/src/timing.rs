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
        let mut sides: Vec<_> = [("ours", ours)]
            .into_iter()
            .chain(peers)
            .map(|(who, side)| (who, side, Vec::new()))
            .collect();
        for _ in 0..self.rounds {
            for (who, side, samples) in &mut sides {
                samples.push(side(self.budget).with_context(|| format!("{name}: {who}"))?);
            }
        }
        let mut medians = sides.into_iter().map(|(who, _, samples)| (who, median(samples) * 1e6));
        let (_, ours_us) = medians.next().context("no sides")?;
        let (peer, peer_us) = medians.min_by(|a, b| a.1.total_cmp(&b.1)).context("no peers")?;
        Ok(Row {
            name: name.into(),
            peer,
            ratio: peer_us / ours_us,
            target: Some(target),
            detail: format!("{ours_us:.1} µs against {peer_us:.1} µs"),
        })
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
