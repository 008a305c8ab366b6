//! Builds the tree from serde_json's events, adding the rules of I-JSON.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Json, JsonError, MAX_DEPTH, MAX_TREE_BYTES, Member, Node, Text, excerpt};

pub(super) fn parse(bytes: &[u8]) -> Result<Json<'_>, JsonError> {
    let source = str::from_utf8(bytes).map_err(JsonError::custom)?;
    let mut events = serde_json::Deserializer::from_str(source);
    // serde_json's depth limit is one short of ours, which `Builder::descend` enforces.
    events.disable_recursion_limit();
    let mut builder = Builder::new(source);
    if let Err(cause) = builder.deserialize(&mut events) {
        let is_too_large = builder.spent > MAX_TREE_BYTES;
        return Err(JsonError { is_too_large, ..JsonError::custom(cause) });
    }
    events.end().map_err(JsonError::custom)?;
    let (_, root) = builder.open.swap_remove(0);
    Ok(root)
}

/// A place on the stack for an array's item, or for the root.
const UNNAMED: Member<'static> = (Cow::Borrowed(""), Json(Node::Null));

/// About what an allocator adds to each allocation.
const ALLOCATION_BYTES: usize = 16;

/// The members and items of every open container share a stack, so each container is allocated
/// once, at its final size. A value is written into its place there, which is far quicker than
/// handing it back through each call.
struct Builder<'a> {
    source: &'a str,
    depth: usize,
    open: Vec<Member<'a>>,
    /// The memory taken so far by the stack, the finished containers and the unescaped text.
    spent: usize,
}

impl<'a> Builder<'a> {
    fn new(source: &'a str) -> Self {
        let mut open = Vec::with_capacity(48);
        open.push(UNNAMED);
        Self { source, depth: 0, open, spent: 0 }
    }

    /// Counts an allocation of `bytes` against the limit, before it is made.
    #[inline]
    fn spend<E: Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.spent += bytes + ALLOCATION_BYTES;
        if self.spent > MAX_TREE_BYTES {
            return Err(too_many_values());
        }
        Ok(())
    }

    /// Makes a place on the stack for a member's value or an array's item.
    #[inline]
    fn push<E: Error>(&mut self, place: Member<'a>) -> Result<(), E> {
        if self.open.len() == self.open.capacity() {
            self.grow()?;
        }
        self.open.push(place);
        Ok(())
    }

    #[cold]
    fn grow<E: Error>(&mut self) -> Result<(), E> {
        let more = self.open.len() / 2;
        self.spend(more * size_of::<Member<'_>>())?;
        self.open.reserve_exact(more);
        Ok(())
    }

    /// Writes a finished value into the place on top of the stack.
    #[inline]
    fn put<E>(&mut self, node: Node<'a>) -> Result<(), E> {
        if let Some((_, place)) = self.open.last_mut() {
            // The placeholder is a null, which owns nothing. Forgetting it saves a call to drop.
            let placeholder = std::mem::replace(place, Json(node));
            std::mem::forget(placeholder);
        }
        Ok(())
    }

    fn descend<E: Error>(&mut self) -> Result<(), E> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(E::custom(format_args!("nested deeper than {MAX_DEPTH}")));
        }
        Ok(())
    }

    /// With `arbitrary_precision`, serde_json presents a number as a one-member map. That
    /// member's name is not part of the source, so no document can imitate it.
    fn is_number_marker(&self, name: &Text<'_>) -> bool {
        let Cow::Borrowed(name) = name else {
            return false;
        };
        let source = self.source.as_bytes().as_ptr_range();
        !source.contains(&name.as_ptr())
    }
}

#[cold]
fn too_many_values<E: Error>() -> E {
    let limit = MAX_TREE_BYTES >> 20;
    E::custom(format_args!("too many values to hold in {limit} MiB of memory"))
}

impl<'a> DeserializeSeed<'a> for &mut Builder<'a> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, events: D) -> Result<(), D::Error> {
        events.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Builder<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.put(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.put(Node::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.put(Node::Number(value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.put(Node::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.put(Node::Number(value))
    }

    #[inline]
    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.put(Node::String(Cow::Borrowed(text)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())?;
        self.put(Node::String(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<(), A::Error> {
        self.descend()?;
        let first = self.open.len();
        self.push(UNNAMED)?;
        while array.next_element_seed(&mut *self)?.is_some() {
            self.push(UNNAMED)?;
        }
        // The last place was made for an item that did not come.
        self.open.pop();
        self.depth -= 1;
        self.spend((self.open.len() - first) * size_of::<Json<'_>>())?;
        let items = self.open.drain(first..).map(|(_, item)| item).collect();
        self.put(Node::Array(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
        let first = self.open.len();
        let mut next = object.next_key_seed(Name(&mut *self))?;
        if self.open.get(first).is_some_and(|(name, _)| self.is_number_marker(name)) {
            self.open.pop();
            let digits: String = object.next_value()?;
            return match digits.parse::<f64>() {
                Ok(number) if number.is_finite() => self.put(Node::Number(number)),
                _ => Err(Error::custom("number out of range")),
            };
        }

        self.descend()?;
        while next.is_some() {
            object.next_value_seed(&mut *self)?;
            next = object.next_key_seed(Name(&mut *self))?;
        }
        self.depth -= 1;

        self.spend((self.open.len() - first) * size_of::<Member<'_>>())?;
        let mut members = self.open.split_off(first);
        members.sort_unstable_by(|(left, _), (right, _)| utf16_order(left, right));
        for [(name, _), (next_name, _)] in members.array_windows() {
            if name == next_name {
                return Err(Error::custom(excerpt(format_args!("duplicate member {name:?}"))));
            }
        }
        self.put(Node::Object(members.into()))
    }
}

/// RFC 8785 §3.2.3. UTF-8 sorts as UTF-16 does, except that U+E000 to U+FFFF
/// (lead bytes EE and EF) come after the astral planes (F0 to F4).
fn utf16_order(left: &str, right: &str) -> Ordering {
    let rank = |byte: u8| if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { byte };
    for (left_byte, right_byte) in left.bytes().zip(right.bytes()) {
        if left_byte != right_byte {
            return rank(left_byte).cmp(&rank(right_byte));
        }
    }
    left.len().cmp(&right.len())
}

/// Reads a member's name, and pushes a place for its value onto the stack.
struct Name<'s, 'a>(&'s mut Builder<'a>);

impl<'a> DeserializeSeed<'a> for Name<'_, 'a> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, events: D) -> Result<(), D::Error> {
        events.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for Name<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a member name")
    }

    #[inline]
    fn visit_borrowed_str<E: Error>(self, name: &'a str) -> Result<(), E> {
        self.0.push((Cow::Borrowed(name), Json(Node::Null)))
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<(), E> {
        self.0.spend(name.len())?;
        self.0.push((Cow::Owned(name.to_owned()), Json(Node::Null)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is spent once `text` is read, from a start of `spent`. `None` if it is refused.
    fn spent_after(spent: usize, text: &str) -> Option<usize> {
        let mut builder = Builder { spent, ..Builder::new(text) };
        builder.deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?;
        Some(builder.spent)
    }

    // Through the public API, each case would have to fill the whole limit.
    #[test]
    fn every_allocation_counts_against_the_limit() {
        let item = size_of::<Json<'_>>();
        let member = size_of::<Member<'_>>();
        let past_the_stack = format!("[{}]", ["null"; 47].join(","));
        for (text, bytes, allocations) in [
            (r#""abc\n""#, 4, 1),
            ("[null,null,null]", 3 * item, 1),
            (r#"{"abc\n":null,"b":"borrowed","c":null}"#, 4 + 3 * member, 2),
            (&past_the_stack, 24 * member + 47 * item, 2),
        ] {
            let room = MAX_TREE_BYTES - bytes - allocations * ALLOCATION_BYTES;
            assert_eq!(spent_after(room, text), Some(MAX_TREE_BYTES), "{text}");
            assert_eq!(spent_after(room + 1, text), None, "{text}");
        }
    }
}
