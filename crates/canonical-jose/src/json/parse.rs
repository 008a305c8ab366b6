//! Builds the tree from serde_json's events, adding the rules of I-JSON.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Json, JsonError, MAX_DEPTH, Member, Node, Text};

pub(super) fn parse(bytes: &[u8]) -> Result<Json<'_>, JsonError> {
    let source = str::from_utf8(bytes).map_err(JsonError::custom)?;
    let mut events = serde_json::Deserializer::from_str(source);
    // Its own limit is one short of ours, which `Builder::descend` enforces.
    events.disable_recursion_limit();
    let mut builder =
        Builder { source, depth: 0, items: Vec::new(), members: Vec::with_capacity(32) };
    let json = builder.deserialize(&mut events).map_err(JsonError::custom)?;
    events.end().map_err(JsonError::custom)?;
    Ok(json)
}

/// Open containers share two stacks, so each is allocated once, at its final size.
struct Builder<'a> {
    source: &'a str,
    depth: usize,
    items: Vec<Json<'a>>,
    members: Vec<Member<'a>>,
}

impl Builder<'_> {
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
        matches!(name, Cow::Borrowed(name)
            if !self.source.as_bytes().as_ptr_range().contains(&name.as_ptr()))
    }
}

impl<'a> DeserializeSeed<'a> for &mut Builder<'a> {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, events: D) -> Result<Json<'a>, D::Error> {
        events.deserialize_any(self).map(Json)
    }
}

impl<'a> Visitor<'a> for &mut Builder<'a> {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Node<'a>, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node<'a>, E> {
        Ok(Node::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node<'a>, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node<'a>, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node<'a>, E> {
        Ok(Node::Number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Node<'a>, E> {
        Ok(Node::String(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node<'a>, E> {
        Ok(Node::String(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Node<'a>, A::Error> {
        self.descend()?;
        let first = self.items.len();
        while let Some(item) = array.next_element_seed(&mut *self)? {
            self.items.push(item);
        }
        self.depth -= 1;
        Ok(Node::Array(self.items.drain(first..).collect()))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Node<'a>, A::Error> {
        let mut next = object.next_key_seed(Name)?;
        if next.as_ref().is_some_and(|name| self.is_number_marker(name)) {
            let number = object.next_value::<String>()?.parse::<f64>().ok();
            let finite = number.filter(|number| number.is_finite());
            return finite.map(Node::Number).ok_or_else(|| Error::custom("number out of range"));
        }

        self.descend()?;
        let first = self.members.len();
        while let Some(name) = next {
            let value = object.next_value_seed(&mut *self)?;
            self.members.push((name, value));
            next = object.next_key_seed(Name)?;
        }
        self.depth -= 1;

        let mut members = self.members.split_off(first);
        members.sort_unstable_by(|(left, _), (right, _)| utf16_order(left, right));
        match members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(Error::custom(format_args!("duplicate member {:?}", pair[0].0))),
            None => Ok(Node::Object(members)),
        }
    }
}

/// RFC 8785 §3.2.3. UTF-8 sorts as UTF-16 does, except that U+E000 to U+FFFF
/// (lead bytes EE and EF) come after the astral planes (F0 to F4).
fn utf16_order(left: &str, right: &str) -> Ordering {
    let rank = |byte: u8| if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { byte };
    match left.bytes().zip(right.bytes()).find(|(left, right)| left != right) {
        Some((left, right)) => rank(left).cmp(&rank(right)),
        None => left.len().cmp(&right.len()),
    }
}

struct Name;

impl<'a> DeserializeSeed<'a> for Name {
    type Value = Text<'a>;

    fn deserialize<D: Deserializer<'a>>(self, events: D) -> Result<Text<'a>, D::Error> {
        events.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for Name {
    type Value = Text<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a member name")
    }

    fn visit_borrowed_str<E>(self, name: &'a str) -> Result<Text<'a>, E> {
        Ok(Cow::Borrowed(name))
    }

    fn visit_str<E>(self, name: &str) -> Result<Text<'a>, E> {
        Ok(Cow::Owned(name.to_owned()))
    }
}
