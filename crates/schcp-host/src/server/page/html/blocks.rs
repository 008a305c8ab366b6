//! Blocked time: the list, the form that adds to it, and one block.

use maud::{Markup, html};
use schcp_types::Block;

use super::fields::{optional, required, text};
use super::{Page, hidden, submit};
use crate::server::page::screen::Screen;
use crate::server::page::words::describe_block;

impl Page<'_> {
    pub(super) fn blocks(&self) -> Markup {
        let blocks = &self.view.blocks_to_come;
        html! {
            div .halves {
                section { h2 { "Block time" } (self.block_form()) }
                section {
                    h2 { "Blocks to come" }
                    @if blocks.is_empty() { p .quiet { "No time is blocked." } }
                    ul .rows {
                        @for block in blocks {
                            li { a .row href=(Screen::Block(block.id.clone()).link()) { span { (self.about(block)) } } }
                        }
                    }
                }
            }
        }
    }

    pub(super) fn block(&self, block: &Block) -> Markup {
        let mut inside: Vec<_> = self.view.bookings.iter().collect();
        inside.retain(|entry| block.covers(entry.booking.slot, &entry.resources));
        let fields = html! {
            (hidden("id", &block.id))
            (hidden("seen", describe_block(block, self.local)))
            div .actions {
                (submit("Unblock all of it", "primary"))
                a .button href=(Screen::Blocks.link()) { "Keep it" }
            }
        };
        html! {
            section .narrow {
                h2 { "Lift this block?" }
                ul .rows { li .row { span { (self.about(block)) } } }
                (self.form("unblock", &Screen::Blocks, fields))
            }
            @if !inside.is_empty() {
                section .narrow { h2 { "Booked in that time" } (self.rows(inside)) }
            }
        }
    }

    fn about(&self, block: &Block) -> Markup {
        html! {
            (describe_block(block, self.local))
            @if let Some(note) = &block.note { span .quiet dir="auto" { (note) } }
        }
    }

    fn block_form(&self) -> Markup {
        let draft = &self.draft;
        let resources = self.config().resources();
        let fields = html! {
            p .quiet { "Guests are not offered blocked time. For whole days, leave the times empty." }
            div .fields {
                (self.resource_choice("For", "Everyone", &resources))
                (required("First day", "date", "date", &draft.date))
                (optional("From", "time", "time", &draft.time))
                (optional("Last day, if later", "date", "last_date", &draft.last_date))
                (optional("Until", "time", "until", &draft.until))
                (text("Note, for you alone", "text", "note", &draft.note, 120))
            }
            div .actions { (submit("Block", "primary")) }
        };
        self.form("block", &Screen::Blocks, fields)
    }
}
