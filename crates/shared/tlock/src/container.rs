//! The age file around the stanza `-> tlock <round> <chain hash>`.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::iter;

use age::secrecy::ExposeSecret;
use age::{DecryptError, Decryptor, EncryptError, Encryptor};
use age_core::format::{FileKey, Stanza};
use blst::min_sig::PublicKey;
use hotpod_primitives::Digest;
use ring::rand::SystemRandom;

use crate::{Beacon, Chain, Result, TlockError, armor, beacon, ibe};

const TAG: &str = "tlock";
/// The longest header that is read. A real header is under 1 kB, and parsing one takes time that
/// grows with the square of its size.
const HEADER_LIMIT_BYTES: usize = 4096;

/// What a file says it is sealed to. Until that beacon exists, nobody can tell whether it is true.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label {
    pub round: u64,
    pub chain_hash: Digest,
}

impl Label {
    pub fn check(&self, chain: &Chain, round: u64) -> Result<()> {
        if self.chain_hash != chain.chain_hash {
            return Err(TlockError::OtherChain);
        }
        if self.round != round {
            return Err(TlockError::OtherRound { sealed: self.round, expected: round });
        }
        Ok(())
    }
}

/// Encrypts `plain` as armored text that opens with `round`'s beacon, here or in drand's own tools.
pub fn seal(plain: &[u8], chain: &Chain, round: u64) -> Result<Vec<u8>> {
    let lock = Lock {
        key: beacon::public_key(chain)?,
        label: Label { round, chain_hash: chain.chain_hash },
    };
    let attempt = || -> io::Result<Vec<u8>> {
        loop {
            let encryptor = Encryptor::with_recipients(iter::once::<&dyn age::Recipient>(&lock));
            let room = Vec::with_capacity(plain.len() + plain.len() / 1024 + HEADER_LIMIT_BYTES);
            let mut writer = encryptor.map_err(io::Error::other)?.wrap_output(room)?;
            writer.write_all(plain)?;
            let binary = writer.finish()?;
            if !has_blank_header_line(&binary) {
                return Ok(armor::encode(&binary));
            }
        }
    };
    attempt().map_err(|error| TlockError::Unsealable(error.to_string()))
}

/// Whether a file's header has a blank line. The age library always adds a random decoy stanza. A
/// few end in a blank line, which is valid, but which tlock-js can refuse.
fn has_blank_header_line(binary: &[u8]) -> bool {
    binary
        .split(|byte| *byte == b'\n')
        .take_while(|line| !line.starts_with(b"--- "))
        .any(<[u8]>::is_empty)
}

/// Reads what a file says it is sealed to, from its first few kilobytes.
pub fn label(armored: &[u8]) -> Result<Label> {
    if !armor::is_armored(armored) {
        return Err(TlockError::NotTlock);
    }
    read_label(armored)
}

/// Opens a file, armored or not, with a beacon of `chain`.
pub fn open(file: &[u8], chain: &Chain, beacon: &Beacon) -> Result<Vec<u8>> {
    read_label(file)?.check(chain, beacon.round())?;
    let binary = armor::decode(file).ok_or(TlockError::Damaged)?;
    let decryptor = Decryptor::new_buffered(&*binary).map_err(|_| TlockError::Damaged)?;
    let opened = decryptor.decrypt(iter::once::<&dyn age::Identity>(&Unlock(beacon)));
    let mut reader = opened.map_err(|error| match error {
        DecryptError::NoMatchingKeys => TlockError::Mislabelled,
        _ => TlockError::Damaged,
    })?;
    let mut plain = Vec::with_capacity(binary.len());
    reader.read_to_end(&mut plain).map_err(|_| TlockError::Damaged)?;
    Ok(plain)
}

fn read_label(file: &[u8]) -> Result<Label> {
    let start = armor::decode_start(file.get(..HEADER_LIMIT_BYTES).unwrap_or(file));
    let start = start.ok_or(TlockError::NotTlock)?;
    let decryptor = Decryptor::new_buffered(&*start).map_err(|_| TlockError::NotTlock)?;
    let onlooker = LabelReader(Cell::new(None));
    let _ = decryptor.decrypt(iter::once::<&dyn age::Identity>(&onlooker));
    onlooker.0.get().ok_or(TlockError::NotTlock)
}

/// The age recipient that locks a file's key to a future beacon.
struct Lock {
    key: PublicKey,
    label: Label,
}

impl age::Recipient for Lock {
    fn wrap_file_key(
        &self,
        file_key: &FileKey,
    ) -> std::result::Result<(Vec<Stanza>, HashSet<String>), EncryptError> {
        let Label { round, chain_hash } = self.label;
        let sigma = ring::rand::generate(&SystemRandom::new()).ok();
        let body = sigma.and_then(|sigma| {
            ibe::wrap(&self.key, round, file_key.expose_secret(), &sigma.expose())
        });
        let body = body.ok_or_else(|| io::Error::other("this machine gave no random bytes"))?;
        let args = vec![round.to_string(), chain_hash.to_string()];
        Ok((vec![Stanza { tag: TAG.into(), args, body }], HashSet::new()))
    }
}

type Unwrapped = Option<std::result::Result<FileKey, DecryptError>>;

/// The age identity that unlocks a file's key with a beacon.
struct Unlock<'a>(&'a Beacon);

impl age::Identity for Unlock<'_> {
    fn unwrap_stanza(&self, stanza: &Stanza) -> Unwrapped {
        let file_key = (stanza.tag == TAG).then(|| ibe::unwrap(&self.0.point, &stanza.body))??;
        Some(Ok(FileKey::new(Box::new(file_key))))
    }
}

/// An age identity that notes a file's label and opens nothing. The library shows a file's stanzas
/// only to an identity.
struct LabelReader(Cell<Option<Label>>);

impl age::Identity for LabelReader {
    fn unwrap_stanza(&self, _: &Stanza) -> Unwrapped {
        None
    }

    fn unwrap_stanzas(&self, stanzas: &[Stanza]) -> Unwrapped {
        let ours: Vec<_> = stanzas.iter().filter(|stanza| stanza.tag == TAG).collect();
        if let [Stanza { args, body, .. }] = &ours[..]
            && let [round, chain_hash] = &args[..]
            && body.len() == ibe::BODY_BYTES
        {
            self.0.set(Some(Label {
                round: round.parse().ok()?,
                chain_hash: chain_hash.parse().ok()?,
            }));
        }
        None
    }
}
