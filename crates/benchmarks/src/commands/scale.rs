//! How much there is of everything.

#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) rounds: u32,
    pub(super) times_slow_steps: bool,
    /// The shop's members of staff.
    pub(super) staff: u32,
    /// Other guests' bookings at the shop, all in one week.
    pub(super) bookings: u32,
    /// The person's own bookings there.
    pub(super) saved: u32,
    /// Requests that wait for an owner, and also blocks and contacts.
    pub(super) entries: u32,
    /// The length of a search for free time.
    pub(super) days: u16,
    /// The members of a meeting.
    pub(super) members: u32,
    /// The events in an iCalendar file.
    pub(super) events: u32,
    pub(super) revoked: u32,
    pub(super) receipts: u32,
    /// The tools of an MCP server.
    pub(super) tools: u32,
    pub(super) page_kilobytes: u32,
    pub(super) download_megabytes: u32,
}

impl Scale {
    pub(super) const USUAL: Self = Self {
        rounds: 5,
        times_slow_steps: true,
        staff: 5,
        bookings: 150,
        saved: 20,
        entries: 10,
        days: 7,
        members: 3,
        events: 1_000,
        revoked: 2_000,
        receipts: 100,
        tools: 50,
        page_kilobytes: 100,
        download_megabytes: 10,
    };

    pub(super) const LARGE: Self = Self::USUAL.tenfold();

    /// Only enough to show that every step works.
    pub(super) const TOKEN: Self = Self {
        rounds: 1,
        times_slow_steps: false,
        staff: 2,
        bookings: 3,
        saved: 1,
        entries: 1,
        days: 7,
        members: 2,
        events: 200,
        revoked: 3,
        receipts: 3,
        tools: 3,
        page_kilobytes: 30,
        download_megabytes: 1,
    };

    const fn tenfold(self) -> Self {
        Self {
            rounds: self.rounds,
            times_slow_steps: false,
            staff: self.staff * 10,
            bookings: self.bookings * 10,
            saved: self.saved * 10,
            entries: self.entries * 10,
            days: self.days * 10,
            members: self.members * 10,
            events: self.events * 10,
            revoked: self.revoked * 10,
            receipts: self.receipts * 10,
            tools: self.tools * 10,
            page_kilobytes: self.page_kilobytes * 10,
            download_megabytes: self.download_megabytes * 10,
        }
    }

    /// The sizes by the names that a script has for them.
    pub(super) fn variables(self) -> [(&'static str, u32); 13] {
        [
            ("STAFF", self.staff),
            ("BOOKINGS", self.bookings),
            ("SAVED", self.saved),
            ("ENTRIES", self.entries),
            ("DAYS", self.days.into()),
            ("MEMBERS", self.members),
            ("HOSTS", self.members + super::hosts::BUSINESSES),
            ("EVENTS", self.events),
            ("REVOKED", self.revoked),
            ("RECEIPTS", self.receipts),
            ("TOOLS", self.tools),
            ("PAGE_KB", self.page_kilobytes),
            ("DOWNLOAD_MB", self.download_megabytes),
        ]
    }
}
