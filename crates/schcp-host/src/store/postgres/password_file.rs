//! libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.

use std::io::ErrorKind;
use std::path::Path;

use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::store::StoreError;

/// The password of the first line that matches the first host. A missing file has none.
pub(super) fn look_up(file: &Path, config: &Config) -> Result<Option<String>, StoreError> {
    let text = match std::fs::read_to_string(file) {
        Ok(text) => text,
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            return Ok(None);
        }
        Err(cause) => return Err(StoreError::new(format_args!("{}: {cause}", file.display()))),
    };
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name,
        _ => "localhost",
    };
    let port = config.get_ports().first().map(u16::to_string).unwrap_or_default();
    let user = config.get_user().unwrap_or_default();
    let database = config.get_dbname().unwrap_or(user);
    Ok(find(&text, [host, &port, database, user]))
}

fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    for line in text.trim_start_matches('\u{feff}').lines() {
        let fields = fields(line);
        let is_match = fields.iter().zip(wanted).all(|(field, own)| field == "*" || field == own);
        if let Some(password) = fields.get(4).filter(|_| is_match) {
            return Some(password.clone());
        }
    }
    None
}

/// A backslash makes the next character plain.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[test]
fn the_first_matching_line_gives_the_password() {
    let text = "# note\r\nother:*:*:*:no\r\ndb:5432:*:ann:a\\:b\\\\c\r\n*:*:*:ann:later\r\n";
    assert_eq!(find(text, ["db", "5432", "shop", "ann"]).as_deref(), Some("a:b\\c"));
    assert_eq!(find(text, ["db", "6432", "shop", "ann"]).as_deref(), Some("later"));
    assert_eq!(find(text, ["db", "5432", "shop", "bob"]), None);
}
