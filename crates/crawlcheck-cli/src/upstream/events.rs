//! The data of server-sent events, read from chunks that may end anywhere.
//!
//! The `sse-stream` crate does not say how much of an event it holds, so it could be given no limit.

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    /// Whether the last line ended with a carriage return, which a line feed may yet follow.
    is_after_return: bool,
}

impl Events {
    /// The data of each event that `chunk` completes.
    pub(super) fn read(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let mut complete = Vec::new();
        for &byte in chunk {
            match byte {
                b'\n' if self.is_after_return => {}
                b'\n' | b'\r' => complete.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.is_after_return = byte == b'\r';
        }
        complete
    }

    /// The bytes held of an event that is not complete.
    pub(super) fn held(&self) -> usize {
        self.line.len() + self.data.len()
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            return Some(std::mem::take(&mut self.data));
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        }
        None
    }
}

#[test]
fn events_are_the_same_wherever_the_chunks_end() {
    let stream =
        b": ping\r\nevent: message\r\ndata:[1,\r\ndata:2]\r\n\r\ndata:3\r\rid: 7\ndata:4\n\ndata:5";
    for size in 1..stream.len() {
        let mut events = Events::default();
        let read: Vec<_> = stream.chunks(size).flat_map(|chunk| events.read(chunk)).collect();
        assert_eq!(read, [&b"[1,\n2]\n"[..], b"3\n", b"4\n"], "{size}");
    }
}
