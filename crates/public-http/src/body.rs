//! A response body, read under a deadline and a size limit.

use std::fmt;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};

use crate::{Deadline, Error};

/// A response body that arrives in chunks.
pub struct Body {
    chunks: BoxStream<'static, Result<Bytes, Error>>,
    declared_length: u64,
    received: u64,
    limit: u64,
    deadline: Option<Deadline>,
}

impl Body {
    /// A body from a transport's chunks. With a declared length, too long a body is refused unread.
    pub fn from_stream(
        chunks: impl Stream<Item = Result<Bytes, Error>> + Send + 'static,
        declared_length: Option<u64>,
    ) -> Self {
        Self {
            chunks: chunks.fuse().boxed(),
            declared_length: declared_length.unwrap_or(0),
            received: 0,
            limit: u64::MAX,
            deadline: None,
        }
    }

    /// Reads the rest into memory, refusing a body longer than `limit` bytes.
    ///
    /// # Errors
    ///
    /// As [`chunk`](Self::chunk), with `limit` as the limit.
    pub async fn bytes(mut self, limit: usize) -> Result<Vec<u8>, Error> {
        self.set_limit(limit as u64);
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            // A vector doubles as it grows, which near the limit would take twice the limit.
            let needed = bytes.len() + chunk.len();
            if needed > bytes.capacity() {
                let capacity = needed.max(bytes.capacity() * 2).min(limit);
                bytes.reserve_exact(capacity - bytes.len());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// The next chunk, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If the body is over its limit, the deadline passes, or the connection fails.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        self.within_limit()?;
        let chunk = match self.deadline {
            Some(deadline) => deadline.run(self.chunks.next()).await?,
            None => self.chunks.next().await,
        };
        let chunk = chunk.transpose()?;
        self.received += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        self.within_limit()?;
        Ok(chunk)
    }

    /// Lowers the most bytes that the whole body may have.
    pub fn set_limit(&mut self, limit: u64) {
        self.limit = self.limit.min(limit);
    }

    /// Replaces the deadline that the request was sent under, as a long download needs.
    pub fn set_deadline(&mut self, deadline: Deadline) {
        self.deadline = Some(deadline);
    }

    fn within_limit(&self) -> Result<(), Error> {
        if self.received.max(self.declared_length) > self.limit {
            return Err(Error::TooLarge { limit: self.limit });
        }
        Ok(())
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        Self::from_stream(stream::iter([Ok(bytes)]), None)
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("received", &self.received).finish_non_exhaustive()
    }
}
