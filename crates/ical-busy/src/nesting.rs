//! Sorting a file's lines into components.
//!
//! A lost `BEGIN` or `END` spoils only its own component, since either one shows where that is.
//! Only the end of the calendar itself must be there: without it, the file may be cut short.

use std::borrow::Cow;
use std::mem;

use crate::component::Component;
use crate::error::{Cause, Error, MAX_EVENTS, MAX_LINES, excerpt};
use crate::flaw::Flaw;
use crate::line::{Property, contains, starts_with, unfold};

const MAX_DEPTH: usize = 16;
/// Events, and as many again of zones and tasks. The reader counts events exactly, but only once
/// all of a file's components are in memory.
const MAX_TOP_LEVEL: usize = 2 * MAX_EVENTS;
/// Enough for most events, so that their lists need not grow.
const USUAL_PROPERTIES: usize = 8;

const CALENDAR: &str = "VCALENDAR";
const BEGIN_CALENDAR: &str = "BEGIN:VCALENDAR";
/// The components that stand directly in a calendar, and never in each other.
const TOP_LEVEL: [&str; 5] = ["VEVENT", "VFREEBUSY", "VTIMEZONE", "VTODO", "VJOURNAL"];
const CALENDAR_PROPERTIES: [&str; 4] = ["VERSION", "PRODID", "NAME", "X-WR-CALNAME"];

/// Every `VCALENDAR` in a file.
pub(crate) fn parse_calendars(bytes: &[u8]) -> Result<Vec<Component<'_>>, Error> {
    let mut lines = unfold(bytes).peekable();
    let (_, first) = lines.peek().ok_or(Error::Empty)?;
    let not_a_calendar = Error::NotACalendar(excerpt(&String::from_utf8_lossy(first)));

    // A server may print a warning first. A web page that quotes a calendar is another matter.
    let stops = ["BEGIN:V", "<!DOCTYPE", "<html", "<?xml"];
    while lines.next_if(|(_, line)| !stops.iter().any(|stop| starts_with(line, stop))).is_some() {}
    if !lines.peek().is_some_and(|(_, line)| starts_with(line, BEGIN_CALENDAR)) {
        return Err(not_a_calendar);
    }

    let mut nesting = Nesting::default();
    while let Some((number, line)) = lines.next() {
        // The next calendar may be cut short within its first line.
        let is_cut = lines.peek().is_none() && line.starts_with(b"BEGIN:");
        if is_cut && !nesting.is_in_calendar && BEGIN_CALENDAR.as_bytes().starts_with(&line) {
            return Err(Flaw::new(number, Cause::Unclosed(CALENDAR.into())).into_error());
        }
        nesting.take(number, line)?;
    }
    nesting.finish()
}

#[derive(Default)]
struct Nesting<'a> {
    /// An event that follows the end of the last one still goes into it.
    calendars: Vec<Component<'a>>,
    is_in_calendar: bool,
    /// Within the calendar, outermost first.
    open: Vec<Component<'a>>,
    /// What has stood outside any component since the last one. It may have lost its `BEGIN`.
    loose: Component<'a>,
    lines_read: usize,
    top_level_read: usize,
}

impl<'a> Nesting<'a> {
    fn take(&mut self, number: usize, line: Cow<'a, [u8]>) -> Result<(), Error> {
        let is_folded = matches!(line, Cow::Owned(_));
        if is_folded && self.hides_an_event(&line) {
            return Err(Flaw::new(number, Cause::Indented).into_error());
        }
        let Some(property) = Property::read(number, line) else { return Ok(()) };
        self.lines_read += 1;
        if self.lines_read > MAX_LINES {
            return Err(Flaw::new(number, Cause::TooManyLines).into_error());
        }
        match property.name {
            "BEGIN" => self.begin(kind_of(&property), number)?,
            "END" => {
                self.end(kind_of(&property), number);
                // Files that are joined may lack a line end between them.
                if contains(property.value(), BEGIN_CALENDAR) {
                    self.begin(CALENDAR.into(), number)?;
                }
            }
            // vCalendar looks alike, but states zones and rules in other ways.
            "VERSION" if property.is("1.0") && self.is_in_calendar && self.open.is_empty() => {
                return Err(property.unreadable("1.0", "iCalendar's version, 2.0").into_error());
            }
            name => {
                let is_calendars = self.open.is_empty() && CALENDAR_PROPERTIES.contains(&name);
                match self.calendars.last_mut() {
                    Some(calendar) if is_calendars => calendar.properties.push(property),
                    _ => self.innermost().properties.push(property),
                }
            }
        }
        Ok(())
    }

    /// Whether an event's lines are indented, so that they unfold into this one.
    fn hides_an_event(&self, line: &[u8]) -> bool {
        let is_boundary = starts_with(line, "BEGIN:") || starts_with(line, "END:");
        (self.open.is_empty() || is_boundary)
            && contains(line, "BEGIN:VEVENT")
            && contains(line, "DTSTART")
    }

    fn begin(&mut self, kind: Cow<'static, str>, line: usize) -> Result<(), Error> {
        let properties = Vec::with_capacity(if is_top_level(&kind) { USUAL_PROPERTIES } else { 0 });
        let component = Component { kind, line, properties, ..Component::default() };
        if component.kind == CALENDAR {
            self.check_closed()?;
            self.close_all();
            self.calendars.push(component);
            self.is_in_calendar = true;
            return Ok(());
        }
        if is_top_level(&component.kind) {
            self.top_level_read += 1;
            if self.top_level_read > MAX_TOP_LEVEL {
                return Err(Flaw::new(line, Cause::TooManyEvents).into_error());
            }
            self.close_all();
        } else if self.open.len() + 1 == MAX_DEPTH {
            return Err(Flaw::new(line, Cause::TooDeep).into_error());
        }
        self.open.push(component);
        Ok(())
    }

    fn end(&mut self, kind: Cow<'static, str>, line: usize) {
        if kind == CALENDAR {
            self.close_all();
            self.is_in_calendar = false;
        } else if let Some(depth) = self.open.iter().rposition(|open| open.kind == kind) {
            self.dissolve_down_to(depth + 1);
            self.close_innermost();
        } else if is_top_level(&kind) && !self.is_in_busy_component() {
            self.dissolve_down_to(0);
            self.adopt_loose(kind, line);
        } else if kind == "VALARM" {
            self.innermost().is_mixed = true;
        }
    }

    fn finish(self) -> Result<Vec<Component<'a>>, Error> {
        self.check_closed()?;
        Ok(self.calendars)
    }

    fn check_closed(&self) -> Result<(), Error> {
        if !self.is_in_calendar && !self.is_in_busy_component() {
            return Ok(());
        }
        match self.open.last().or(self.calendars.last()) {
            Some(component) => Err(unclosed(component).in_event(&component.name()).into_error()),
            None => Ok(()),
        }
    }

    fn is_in_busy_component(&self) -> bool {
        self.open.first().is_some_and(|open| open.kind == "VEVENT" || open.kind == "VFREEBUSY")
    }

    fn innermost(&mut self) -> &mut Component<'a> {
        self.open.last_mut().unwrap_or(&mut self.loose)
    }

    fn close_innermost(&mut self) {
        let Some(mut closed) = self.open.pop() else { return };
        // Giving back less than this costs more time than the room is worth.
        closed.properties.shrink_to(closed.properties.len() * 5 / 4);
        match self.calendars.last_mut() {
            Some(calendar) if is_top_level(&closed.kind) => calendar.children.push(closed),
            _ => self.innermost().children.push(closed),
        }
    }

    /// Closes whatever is open, where no `END` has.
    fn close_all(&mut self) {
        if let Some(outermost) = self.open.first_mut().filter(|open| is_top_level(&open.kind)) {
            outermost.flaw = Some(Flaw::new(outermost.line, Cause::Missing("its END")).into());
            self.dissolve_down_to(1);
            self.close_innermost();
        }
        self.dissolve_down_to(0);
        if let Some(start) = self.loose.first("DTSTART").filter(|_| !self.loose.has("TZOFFSETTO")) {
            self.adopt_loose("VEVENT".into(), start.line);
        }
        self.loose = Component::default();
    }

    /// Gives the lines of unclosed components, such as an alarm, to the one around them,
    /// whose own lines may be among them.
    fn dissolve_down_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(unclosed) = self.open.pop()
        {
            let parent = self.innermost();
            parent.properties.extend(unclosed.properties);
            parent.children.extend(unclosed.children);
            parent.is_mixed = true;
        }
    }

    /// Makes a component of the loose lines, now that `line` has shown what they are.
    fn adopt_loose(&mut self, kind: Cow<'static, str>, line: usize) {
        let loose = mem::take(&mut self.loose);
        if !loose.properties.is_empty() {
            let flaw = Some(Flaw::new(line, Cause::Missing("its BEGIN")).into());
            self.open.push(Component { kind, line, flaw, ..loose });
            self.close_innermost();
        }
    }
}

/// The component that a `BEGIN` or `END` names, whatever is stuck to the end of its line.
fn kind_of(boundary: &Property) -> Cow<'static, str> {
    let value = boundary.value();
    match TOP_LEVEL.into_iter().chain([CALENDAR]).find(|kind| starts_with(value, kind)) {
        Some(kind) => kind.into(),
        None => value.to_ascii_uppercase().into(),
    }
}

fn is_top_level(kind: &str) -> bool {
    TOP_LEVEL.contains(&kind)
}

fn unclosed(component: &Component) -> Flaw {
    Flaw::new(component.line, Cause::Unclosed(excerpt(&component.kind)))
}
