//! How many URLs are fetched at once.
//!
//! A URL that hangs holds only a socket, so many may be open. What is scarce is the memory for
//! large bodies. One host gets only a part of each, and calendars that are failing have a lane
//! of their own, so neither can keep the others waiting. After a restart nobody knows yet which
//! are failing, so a fetch that turns out slow makes way for those behind it.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::CalendarError;

/// A body up to this size is read without room of its own.
pub(super) const SMALL_BODY: usize = 1 << 20;
/// How long a fetch may keep others waiting for its place in the server's healthy lane.
const PATIENCE: Duration = Duration::from_secs(2);

/// What is known of how a calendar's server answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Healthy,
    /// It has just had to make way.
    Slow,
    Failing,
}

pub(super) struct Lanes {
    healthy: Lane,
    failing: Lane,
}

pub(super) struct ServerLanes {
    lanes: Lanes,
    slow_fetches: Semaphore,
}

struct Lane {
    fetches: Semaphore,
    large_bodies: Semaphore,
}

impl Lanes {
    pub(super) fn for_host() -> Self {
        Self { healthy: Lane::new(32, 2), failing: Lane::new(32, 1) }
    }

    fn lane(&self, pace: Pace) -> &Lane {
        if pace == Pace::Failing { &self.failing } else { &self.healthy }
    }
}

impl ServerLanes {
    pub(super) fn new() -> Self {
        let lanes = Lanes { healthy: Lane::new(128, 6), failing: Lane::new(64, 2) };
        Self { lanes, slow_fetches: Semaphore::new(128) }
    }
}

impl Lane {
    fn new(fetches: usize, large_bodies: usize) -> Self {
        Self { fetches: Semaphore::new(fetches), large_bodies: Semaphore::new(large_bodies) }
    }
}

/// Leave to fetch one calendar, until it is dropped. The default is under no limit.
#[derive(Default)]
pub(super) struct Turn<'a> {
    permits: Vec<SemaphorePermit<'a>>,
    /// Where room for a large body is still to be asked for.
    lanes: Vec<&'a Lane>,
    healthy_place: Option<HealthyPlace<'a>>,
}

/// A place in the server's healthy lane, which is only lent.
struct HealthyPlace<'a> {
    server: &'a ServerLanes,
    lent_until: Instant,
    _permit: Option<SemaphorePermit<'a>>,
}

impl<'a> Turn<'a> {
    /// The host's permit comes first, so that its queue takes up nothing of the server's.
    pub(super) async fn wait(host: &'a Lanes, server: &'a ServerLanes, pace: Pace) -> Self {
        let host_lane = host.lane(pace);
        let server_lane = server.lanes.lane(pace);
        let mut turn = Self { lanes: vec![host_lane, server_lane], ..Self::default() };
        turn.permits.extend(host_lane.fetches.acquire().await);
        match pace {
            Pace::Healthy => {
                let _permit = server_lane.fetches.acquire().await.ok();
                let lent_until = Instant::now() + PATIENCE;
                turn.healthy_place = Some(HealthyPlace { server, lent_until, _permit });
            }
            Pace::Slow => turn.permits.extend(server.slow_fetches.acquire().await),
            Pace::Failing => turn.permits.extend(server_lane.fetches.acquire().await),
        }
        turn
    }

    pub(super) async fn wait_for_room(&mut self) -> Result<(), CalendarError> {
        for lane in std::mem::take(&mut self.lanes) {
            let room = self.wait_on(lane.large_bodies.acquire()).await?;
            self.permits.extend(room);
        }
        Ok(())
    }

    /// Waits for one `step` of the fetch. If that keeps others waiting, it goes on among the slow
    /// fetches or, with no place there, ends with an error that [`CalendarError::made_way`] made.
    pub(super) async fn wait_on<T>(
        &mut self,
        step: impl Future<Output = T>,
    ) -> Result<T, CalendarError> {
        let mut step = pin!(step);
        while let Some(place) = &mut self.healthy_place {
            if let Ok(output) = timeout_at(place.lent_until, &mut step).await {
                return Ok(output);
            }
            let server = place.server;
            if server.lanes.healthy.fetches.available_permits() > 0 {
                place.lent_until = Instant::now() + PATIENCE;
                continue;
            }
            let slow_place = server.slow_fetches.try_acquire();
            self.permits.push(slow_place.map_err(|_| CalendarError::made_way())?);
            self.healthy_place = None;
        }
        Ok(step.await)
    }
}
