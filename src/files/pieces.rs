//! Bounds what a reader holds at once: a line, a row or an object.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

/// Over ten times what the API server stores of one object.
const LONGEST: usize = 20 << 20;

thread_local! {
    /// The bytes read for the piece under way. An object ends deep inside serde, which carries no state.
    static LENGTH: Cell<usize> = const { Cell::new(0) };
}

/// Fails once too much has been read since [`end_piece`].
pub fn in_pieces(text: impl Read) -> BufReader<impl Read> {
    end_piece();
    BufReader::with_capacity(1 << 16, Metered(text))
}

pub fn end_piece() {
    LENGTH.set(0);
}

struct Metered<R>(R);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if LENGTH.get() > LONGEST {
            return Err(io::Error::other(format!(
                "a line or object is over {} MiB",
                LONGEST >> 20
            )));
        }
        self.0.read(buffer).inspect(|count| LENGTH.set(LENGTH.get() + count))
    }
}
