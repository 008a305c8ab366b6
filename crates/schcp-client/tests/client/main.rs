//! The client at real hosts in this process, through networks and hosts that misbehave.

mod agreement;
mod allowances;
mod dishonest;
mod false_receipts;
#[cfg(feature = "guard")]
mod guarded;
mod lies;
mod lists;
mod lost_answers;
mod mandates;
mod model;
mod network;
mod other_ids;
mod pages;
mod principal;
mod retries;
mod second_tries;
mod shop;
mod taking_in;
mod webhooks;
