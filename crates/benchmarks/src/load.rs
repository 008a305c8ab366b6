//! Guests that keep asking, and how long they wait.

use std::fmt;
use std::sync::LazyLock;
use std::time::Instant;

use chrono::{NaiveTime, Utc};
use futures_util::future::try_join_all;
use schcp_client::Agent;
use schcp_types::{Duration, Timestamp};

pub(crate) const GUESTS: u32 = 64;

/// A midnight in UTC, which is in the host's night, two days from now.
pub(crate) fn soon() -> Timestamp {
    static SOON: LazyLock<Timestamp> = LazyLock::new(|| {
        Timestamp::from(Utc::now().date_naive().and_time(NaiveTime::MIN).and_utc())
            + Duration::days(2)
    });
    *SOON
}

/// Each guest repeats `call`, one at a time, for `lasting`.
pub(crate) async fn drive<'a, F: Future<Output = anyhow::Result<()>>>(
    lasting: std::time::Duration,
    guests: &'a [Agent],
    call: impl Fn(&'a Agent) -> F,
) -> anyhow::Result<Latencies> {
    let started = Instant::now();
    let repeat = async |guest| {
        let mut seconds = Vec::new();
        while seconds.is_empty() || started.elapsed() < lasting {
            let sent = Instant::now();
            call(guest).await?;
            seconds.push(sent.elapsed().as_secs_f64());
        }
        anyhow::Ok(seconds)
    };
    let mut seconds = try_join_all(guests.iter().map(repeat)).await?.concat();
    seconds.sort_by(f64::total_cmp);
    Ok(Latencies { seconds, elapsed: started.elapsed().as_secs_f64() })
}

pub(crate) struct Latencies {
    seconds: Vec<f64>,
    elapsed: f64,
}

impl Latencies {
    pub(crate) fn count(&self) -> usize {
        self.seconds.len()
    }

    pub(crate) fn per_second(&self) -> f64 {
        self.seconds.len() as f64 / self.elapsed
    }

    /// In milliseconds.
    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        self.seconds[self.seconds.len() * percent / 100] * 1e3
    }
}

impl fmt::Display for Latencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.0}/s, p50 {:.2} ms, p99 {:.2} ms",
            self.per_second(),
            self.percentile(50),
            self.percentile(99)
        )
    }
}
