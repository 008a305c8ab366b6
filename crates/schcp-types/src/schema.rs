//! The JSON Schema, generated from the types.

use schemars::generate::SchemaSettings;
use schemars::{Schema, json_schema};

use crate::*;

/// The JSON Schema (draft 2020-12), with every body and kind of claims under `$defs`.
pub fn json_schema() -> Schema {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    macro_rules! define {
        ($($type:ty),+) => {$(generator.subschema_for::<$type>();)+};
    }
    define!(DiscoveryDocument, OperatorDocument, Refusal, Webhook);
    define!(MandateClaims, OfferClaims, ReceiptClaims, MeetingClaims, AcceptanceClaims, RuleClaims);
    define!(
        AvailabilityRequest,
        Availability,
        HoldRequest,
        Hold,
        ConfirmRequest,
        BookingReply,
        CancelRequest
    );
    define!(
        ChangeOfferRequest,
        Proposal,
        ChangeRequest,
        AcceptRequest,
        CommitRequest,
        ReviseRequest
    );
    define!(ListRequest, ListReply, ListClaims, RevokeRequest, RevokeReply, RevocationClaims);
    json_schema!({
        "$schema": generator.settings().meta_schema,
        "title": "SchCP v0.4",
        "description": "Validate against one of the definitions, such as #/$defs/Hold. \
            Rules that compare two values, or need a table of currencies or zones, are in the specification.",
        "$defs": generator.take_definitions(true),
    })
}
