//! A parsed I-JSON value: the one thing that is both hashed and read.
//!
//! Because digests and typed values come from the same tree, a signature can
//! never cover one reading of a text while the program acts on another.

mod canonical;
mod parse;
mod read;

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The deepest nesting of arrays and objects that parses.
pub const MAX_DEPTH: usize = 128;

/// The most memory that one parsed value may take, beside the text that it borrows from: 128 MiB.
///
/// That holds over a million members or items. Without a limit, a text of very short values
/// could take 36 times its own size.
pub const MAX_TREE_BYTES: usize = 128 << 20;

/// The most that an error quotes of a name or a value.
const MAX_QUOTED_BYTES: usize = 512;

/// The largest integer that every JSON implementation holds exactly: 2^53 - 1.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// A JSON value that borrows from the text it was parsed from.
///
/// Numbers are doubles, and an object's members are unique and in RFC 8785 order.
#[derive(Debug, Clone, PartialEq)]
pub struct Json<'a>(Node<'a>);

#[derive(Debug, Clone, PartialEq)]
enum Node<'a> {
    Null,
    Bool(bool),
    Number(f64),
    String(Text<'a>),
    Array(Box<[Json<'a>]>),
    Object(Box<[Member<'a>]>),
}

/// Borrowed only if the source held no escape, so borrowed text needs none when written.
type Text<'a> = Cow<'a, str>;
type Member<'a> = (Text<'a>, Json<'a>);

/// Parses `bytes` strictly and reads a `T` from them. See [`Json::parse`] and [`Json::read`].
///
/// # Errors
///
/// A [`JsonError`] if `bytes` is not I-JSON, or not a `T`.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonError> {
    Json::parse(bytes)?.read()
}

impl<'a> Json<'a> {
    /// Parses one JSON value.
    ///
    /// # Errors
    ///
    /// Refuses invalid UTF-8, a byte-order mark, duplicate members, lone surrogates,
    /// numbers beyond a double, nesting past [`MAX_DEPTH`], and values that need more memory
    /// than [`MAX_TREE_BYTES`].
    pub fn parse(bytes: &'a [u8]) -> Result<Self, JsonError> {
        parse::parse(bytes)
    }

    /// Reads this value as a `T`.
    ///
    /// Stricter than serde_json: a struct comes only from an object, an enum only from
    /// a string, and an integer must be within [`MAX_SAFE_INTEGER`].
    ///
    /// # Errors
    ///
    /// If the value is not a `T`. The error names the place, such as `keys.0.x`.
    pub fn read<'de, T: Deserialize<'de>>(&'de self) -> Result<T, JsonError> {
        T::deserialize(read::Reader::new(self))
    }

    /// Reads the member `name` as a `T`, or `None` if it is absent or null.
    ///
    /// # Errors
    ///
    /// If the member is there, and is not a `T`.
    pub fn read_member<'de, T: Deserialize<'de>>(
        &'de self,
        name: &str,
    ) -> Result<Option<T>, JsonError> {
        let Some(member) = self.get(name) else {
            return Ok(None);
        };
        match member.read() {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(error.inside(name)),
        }
    }

    /// The member `name`, unless it is absent or null, or this is not an object.
    pub fn get(&self, name: &str) -> Option<&Json<'a>> {
        let Node::Object(members) = &self.0 else {
            return None;
        };
        let (_, value) = members.iter().find(|(found, _)| found == name)?;
        match value.0 {
            Node::Null => None,
            _ => Some(value),
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match &self.0 {
            Node::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Json<'a>]> {
        match &self.0 {
            Node::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The members, null ones included, in RFC 8785 order, if this is an object.
    pub fn members(&self) -> Option<impl Iterator<Item = (&str, &Json<'a>)>> {
        match &self.0 {
            Node::Object(members) => Some(members.iter().map(|(name, value)| (&**name, value))),
            _ => None,
        }
    }

    /// Removes the member `name`, if this is an object that has one.
    pub fn remove(&mut self, name: &str) {
        if let Node::Object(members) = &mut self.0 {
            let mut kept = std::mem::take(members).into_vec();
            kept.retain(|(found, _)| found != name);
            *members = kept.into();
        }
    }

    /// The number of members, if this is an object.
    pub fn member_count(&self) -> Option<usize> {
        match &self.0 {
            Node::Object(members) => Some(members.len()),
            _ => None,
        }
    }
}

/// Why a text is not I-JSON, or a value is not of the type asked for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct JsonError {
    /// Member names and array indices, joined by dots. It is empty for the value as a whole.
    path: String,
    cause: String,
    is_too_large: bool,
}

impl JsonError {
    /// Whether the text was refused for needing more memory than [`MAX_TREE_BYTES`].
    pub fn is_too_large(&self) -> bool {
        self.is_too_large
    }

    /// The same error, seen from the container in which `step` is its name or index.
    fn inside(mut self, step: impl fmt::Display) -> Self {
        let step = excerpt(step);
        self.path = if self.path.is_empty() { step } else { format!("{step}.{}", self.path) };
        self
    }
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.cause)
    }
}

impl serde::de::Error for JsonError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self { path: String::new(), cause: excerpt(cause), is_too_large: false }
    }
}

/// The start of `text`. An error may quote its input, which may be megabytes long.
fn excerpt(text: impl fmt::Display) -> String {
    let mut excerpt = Excerpt(String::new());
    if write!(excerpt, "{text}").is_err() {
        excerpt.0.push('…');
    }
    excerpt.0
}

/// A writer that fails once it holds [`MAX_QUOTED_BYTES`].
struct Excerpt(String);

impl Write for Excerpt {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let room = MAX_QUOTED_BYTES - self.0.len();
        let fits = piece.floor_char_boundary(room);
        self.0.push_str(&piece[..fits]);
        if fits < piece.len() { Err(fmt::Error) } else { Ok(()) }
    }
}
