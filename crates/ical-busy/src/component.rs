//! A file's components, with only the properties that bear on busy time.

use crate::error::excerpt;
use crate::line::{Property, name_of, unexpected, unfold};
use crate::{Cause, Error};

const MAX_DEPTH: usize = 16;

#[rustfmt::skip]
const WANTED: [&str; 19] = [
    "BEGIN", "END", "VERSION", "UID", "SUMMARY", "SEQUENCE", "STATUS", "TRANSP", "DTSTART", "DTEND",
    "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID", "FREEBUSY", "TZID", "TZOFFSETFROM",
    "TZOFFSETTO",
];

pub(crate) struct Component {
    pub(crate) kind: String,
    pub(crate) line: usize,
    pub(crate) children: Vec<Component>,
    properties: Vec<Property>,
}

impl Component {
    /// Every `VCALENDAR` in a file.
    pub(crate) fn parse_calendars(bytes: &[u8]) -> Result<Vec<Self>, Error> {
        let mut lines = unfold(bytes).peekable();
        let (_, first) = lines.peek().ok_or(Error::Empty)?;
        if !first.to_ascii_uppercase().starts_with(b"BEGIN:VCALENDAR") {
            return Err(Error::NotACalendar(excerpt(&String::from_utf8_lossy(first))));
        }
        let (mut calendars, mut open) = (Vec::new(), Vec::<Self>::new());
        while let Some((number, line)) = lines.next() {
            if open.len() <= 1 && is_hiding_an_event(&line) {
                return Err(Cause::Indented.at(number));
            }
            // Half a line at the end of a file is a symptom; what it leaves open is the cause.
            let is_last = lines.peek().is_none();
            if is_last
                && !open.is_empty()
                && !line.trim_ascii().eq_ignore_ascii_case(b"END:VCALENDAR")
            {
                break;
            }
            let misplaced = || unexpected(&line).at(number);
            let name = name_of(&line).ok_or_else(misplaced)?;
            let wanted = WANTED.iter().find(|wanted| wanted.as_bytes().eq_ignore_ascii_case(name));
            let Some(name) = wanted else {
                open.last().ok_or_else(misplaced)?;
                continue;
            };
            let property = Property::parse(name, number, &line)?;
            match property.name {
                "BEGIN" => {
                    let kind = property.value().to_ascii_uppercase();
                    let depth = match kind.as_str() {
                        "VCALENDAR" => 0..=0,
                        "VEVENT" | "VFREEBUSY" | "VTIMEZONE" => 1..=1,
                        _ if open.len() == MAX_DEPTH => return Err(Cause::TooDeep.at(number)),
                        _ => 1..=MAX_DEPTH,
                    };
                    if !depth.contains(&open.len()) {
                        return Err(open.last().map_or_else(misplaced, Self::unclosed));
                    }
                    open.push(Self { kind, line: number, children: vec![], properties: vec![] });
                }
                "END" => {
                    let mut closed = open.pop().ok_or_else(misplaced)?;
                    if !property.is(&closed.kind) {
                        return Err(if open.is_empty() { misplaced() } else { closed.unclosed() });
                    }
                    closed.properties.shrink_to_fit();
                    open.last_mut()
                        .map_or(&mut calendars, |parent| &mut parent.children)
                        .push(closed);
                }
                // vCalendar looks alike, but states zones and rules in other ways.
                "VERSION" if property.is("1.0") => {
                    return Err(property.unreadable("1.0", "iCalendar's version, 2.0"));
                }
                _ => open.last_mut().ok_or_else(misplaced)?.properties.push(property),
            }
        }
        open.last().map_or(Ok(calendars), |component| Err(component.unclosed()))
    }

    fn unclosed(&self) -> Error {
        Cause::Unclosed(excerpt(&self.kind)).at(self.line).in_event(self.name())
    }

    pub(crate) fn all(&self, name: &'static str) -> impl Iterator<Item = &Property> {
        self.properties.iter().filter(move |property| property.name == name)
    }

    pub(crate) fn optional(&self, name: &'static str) -> Result<Option<&Property>, Error> {
        let mut all = self.all(name);
        let Some(first) = all.next() else { return Ok(None) };
        let value = first.value();
        match all.find(|other| other.value() != value) {
            Some(other) => Err(Cause::Repeated(name).at(other.line)),
            None => Ok(Some(first)),
        }
    }

    pub(crate) fn required(&self, name: &'static str) -> Result<&Property, Error> {
        self.optional(name)?.ok_or_else(|| Cause::Missing(name).at(self.line))
    }

    /// `"Dentist" (UID "1@example.com")`, or as much of that as there is.
    pub(crate) fn name(&self) -> Option<String> {
        let text = |name| self.all(name).next().map(|property| excerpt(&property.text()));
        match (text("SUMMARY"), text("UID")) {
            (Some(summary), Some(uid)) => Some(format!("{summary:?} (UID {uid:?})")),
            (summary, uid) => summary.or(uid).map(|name| format!("{name:?}")),
        }
    }
}

fn is_hiding_an_event(line: &[u8]) -> bool {
    const BEGIN: &[u8] = b"BEGIN:VEVENT";
    line.windows(BEGIN.len()).skip(1).any(|part| part.eq_ignore_ascii_case(BEGIN))
}
