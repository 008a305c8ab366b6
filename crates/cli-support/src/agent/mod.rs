//! What the programs share for agents: the options that describe a guard, and an MCP server over
//! standard input and output whose tools can ask the person.
//!
//! ```
//! use cli_support::agent::{Effect, Person, Refused, Server};
//! use crawlcheck_guard::{Action, Guard, Request};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Site {
//!     domain: String,
//! }
//!
//! async fn may_buy(guard: Guard, site: Site, person: Person) -> Result<serde_json::Value, Refused> {
//!     let request = Request::site(site.domain.parse()?, Action::Transact);
//!     person.confirming(&guard).check(&request).await?;
//!     Ok(serde_json::json!({ "proceed": true }))
//! }
//!
//! let server = Server::new("shop", "1.0", "Ask before buying.", Guard::builder().build()?)
//!     .tool("may_buy", "Asks whether to buy from a site.", Effect::Reads, may_buy);
//! // server.serve_stdio().await
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A call that the client cancels is not stopped, so that it can record what it has already sent.
//! A tool that changes something checks [`Person::has_cancelled`] before each step, and one with
//! nothing to record runs under [`Person::until_cancelled`].

mod call;
mod options;
mod person;
mod refused;
mod server;

pub use options::{Confirming, GuardOptions, Service, Store, hint, seconds};
pub use person::{Person, TIME_TO_ANSWER, detailed_question};
pub use refused::Refused;
pub use server::{Effect, Server};
