//! The start of a push, which names the refs that it moves. It is read first, to limit their number.

use std::io::{self, Read};

use hotpod_primitives::words::thousands;

/// Every push and clone lists them all.
pub const MOST_REFS: usize = 5000;
const LONGEST_LIST_BYTES: usize = 4 << 20;
/// The old value of a ref that is new.
const NO_COMMIT: [u8; 40] = [b'0'; 40];

#[derive(Default)]
pub struct Commands {
    /// All that was read, which git has yet to see.
    pub bytes: Vec<u8>,
    pub count: usize,
    /// Those that make a new ref.
    pub new: usize,
    has_side_band: bool,
}

impl Commands {
    /// Reads up to the list's end, or until it is too long. What is malformed is left to git.
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut commands = Self::default();
        while !commands.is_too_long() {
            let length = str::from_utf8(commands.take(input, 4)?).ok();
            let length = length.and_then(|digits| u64::from_str_radix(digits, 16).ok());
            let Some(length @ 5..) = length else { break };
            let line = commands.take(input, length - 4)?;
            let is_new = line.starts_with(&NO_COMMIT);
            let offers_side_band = String::from_utf8_lossy(line).contains(" side-band-64k");
            commands.count += 1;
            commands.new += usize::from(is_new);
            commands.has_side_band |= offers_side_band;
        }
        Ok(commands)
    }

    fn take(&mut self, input: &mut impl Read, length: u64) -> io::Result<&[u8]> {
        let start = self.bytes.len();
        input.take(length).read_to_end(&mut self.bytes)?;
        Ok(self.bytes.get(start..).unwrap_or_default())
    }

    pub fn is_too_long(&self) -> bool {
        self.count > MOST_REFS || self.bytes.len() > LONGEST_LIST_BYTES
    }

    /// The answer that makes the client show the limit, and fail.
    pub fn refusal(&self) -> Vec<u8> {
        let most = thousands(MOST_REFS.try_into().unwrap_or(u64::MAX));
        let why =
            format!("a pod has at most {most} branches and tags: push only those that it needs");
        // Band 3 is for an error that ends the exchange.
        let line =
            if self.has_side_band { format!("\x03{why}\n") } else { format!("unpack {why}\n") };
        format!("{:04x}{line}0000", line.len() + 4).into_bytes()
    }
}
