//! Checks one service: its times, its resources and its price.

use schcp_types::{Duration, Length, Line, List, Money, PlaceKind, Service};
use toml::Spanned;

use super::needs::needs;
use super::values::{DAY, MINUTE, TEN_YEARS, optional_within, within};
use crate::config::file::ServiceFile;
use crate::config::mistake::{Mistake, mistake};
use crate::config::{Price, Resource, ServiceConfig, USUAL_KEEP};

pub(super) fn service(
    file: ServiceFile,
    resources: &[Resource],
    default_place: PlaceKind,
) -> Result<ServiceConfig, Mistake> {
    let takes = time_taken(&file)?;
    let horizon = optional_within(&file.horizon, MINUTE..=TEN_YEARS)?;
    let horizon = horizon.unwrap_or(Duration::days(365));
    let step = optional_within(&file.step, MINUTE..=DAY)?;
    let buffer_before = optional_within(&file.buffer_before, Duration::ZERO..=DAY)?;
    let buffer = optional_within(&file.buffer, Duration::ZERO..=DAY)?;
    let needs = needs(&file, resources)?;
    let price = price(&file)?;
    let min_notice = optional_within(&file.min_notice, Duration::ZERO..=horizon)?;

    Ok(ServiceConfig {
        takes,
        step: step.unwrap_or(takes),
        buffer_before: buffer_before.unwrap_or_default(),
        buffer: buffer.unwrap_or_default(),
        needs,
        price,
        public: Service {
            min_notice,
            horizon: Some(horizon),
            id: file.id.into_inner(),
            name: file.name,
            description: file.description,
            duration: file.duration.into_inner(),
            location: file.location.unwrap_or(default_place),
            price: file.price.map(|price| price.into_inner().0),
        },
    })
}

/// How long a booking occupies its resource: its duration, or `keep` if that is open.
fn time_taken(file: &ServiceFile) -> Result<Duration, Mistake> {
    match (*file.duration.get_ref(), &file.keep) {
        (Length::Fixed(length), None) => {
            within(&Spanned::new(file.duration.span(), length), MINUTE..=DAY)
        }
        (Length::Fixed(_), Some(keep)) => {
            Err(mistake(keep, "keep is only for duration = \"open\"; use buffer here"))
        }
        (Length::Open, Some(keep)) => within(keep, MINUTE..=DAY),
        (Length::Open, None) => Ok(USUAL_KEEP),
    }
}

/// The price, then the fees, then each tax on their sum.
fn price(file: &ServiceFile) -> Result<Option<Price>, Mistake> {
    let Some(price) = &file.price else {
        if !file.fees.is_empty() || !file.taxes.is_empty() {
            return Err(mistake(&file.id, "this service has fees or taxes, so give it a price"));
        }
        return Ok(None);
    };
    let sum = |lines: &[Line]| {
        Money::sum(lines.iter().map(|line| line.amount)).map_err(|cause| mistake(price, cause))
    };

    let mut lines = Vec::with_capacity(1 + file.fees.len() + file.taxes.len());
    lines.push(Line { label: file.name.clone(), amount: price.get_ref().0 });
    for fee in &file.fees {
        lines.push(Line { label: fee.label.clone(), amount: fee.amount.0 });
    }
    let subtotal = sum(&lines)?;
    for tax in &file.taxes {
        let amount = subtotal.percent(tax.percent).map_err(|cause| mistake(price, cause))?;
        lines.push(Line { label: tax.label.clone(), amount });
    }
    let total = sum(&lines)?;
    let Ok(lines) = List::try_from(lines) else {
        return Err(mistake(price, "at most 9 fees and taxes fit in an offer"));
    };
    Ok(Some(Price { total, lines }))
}
