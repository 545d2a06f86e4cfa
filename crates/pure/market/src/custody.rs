//! Custody: the files that a provider uploads, how each arrives, and how long they are kept.

use hotpod_inspection::playback::VideoFile;
use hotpod_primitives::{Digest, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Few, LARGEST, Request, Whole};
use crate::manifest::{CUSTODY_SCHEME, File, MOST_FILES, paths, recording};
use crate::seed::Seed;
use crate::unit::{Unit, UnitStatus};
use crate::{DAY, Id, Refusal, Result, Time, count};

/// A file is stored, and resumed, in parts of this size.
pub const PART_BYTES: i64 = 4 << 20;
pub const KEPT_AFTER_REJECT: Time = 30 * DAY;
pub const KEPT_AFTER_ACCEPT: Time = 365 * DAY;
/// From the expiry of its seed.
const KEPT_UNDELIVERED: Time = DAY;
/// From its delivery, whatever becomes of the unit.
pub const KEPT_FOR_PRACTICE: Time = 7 * DAY;
/// An upload's own files have the places below this. Here the site keeps what the unit's page
/// shows, as JSON, and after it the previews. So they are backed up and purged with the files.
pub const PLAYBACK_PLACE: i64 = 1000;
/// Of one opener. One more drops the oldest, a pending one first.
pub const UPLOADS_PER_SEED: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "StorageLimits")]
pub struct Limits {
    pub file_bytes: i64,
    pub upload_bytes: i64,
    pub provider_bytes: i64,
    /// How much of that may be for practice orders.
    pub practice_bytes: i64,
}

impl Limits {
    /// Refuses `bytes` more for a provider who has `used_bytes`.
    pub fn require_room(&self, used_bytes: i64, bytes: i64) -> Result<()> {
        require_room(self.provider_bytes, used_bytes, bytes)
    }

    /// Holds a `new` upload to the smaller quotas: for practice, and for what a robot has not delivered.
    pub fn require_share(&self, new: &Upload, others: &[Upload]) -> Result<()> {
        let within = |max_bytes, counts: &dyn Fn(&Upload) -> bool| {
            let used = others.iter().filter(|other| counts(other)).map(|other| other.bytes).sum();
            if counts(new) { require_room(max_bytes, used, new.bytes) } else { Ok(()) }
        };
        within(self.practice_bytes, &|upload| upload.practice)?;
        within(2 * self.upload_bytes, &|upload| new.cell_id.is_some_and(|cell| upload.awaits(cell)))
    }
}

pub fn require_room(max_bytes: i64, used_bytes: i64, bytes: i64) -> Result<()> {
    if used_bytes.saturating_add(bytes) > max_bytes {
        return Err(Refusal::StorageQuotaExceeded { max_bytes, used_bytes });
    }
    Ok(())
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct UploadBody {
    pub order_id: Id,
    pub seed_id: Id,
    pub episode_index: Option<Whole<0, LARGEST>>,
    pub files: Few<File, MOST_FILES>,
}

impl Request for UploadBody {
    fn blame(field: &str) -> Option<Refusal> {
        (field == "order_id").then_some(Refusal::BadOrderId)
    }
}

/// One hash for a set of files, in any order.
pub fn digest_of(files: &[File]) -> Digest {
    let line = |File { path, sha256, bytes }: &File| format!("{sha256} {bytes} {path:?}\n");
    let mut lines = Vec::from_iter(files.iter().map(line));
    lines.sort();
    Digest::of_parts(lines)
}

impl UploadBody {
    /// The size of all its files, if they may be uploaded.
    pub fn check(&self, limits: &Limits) -> Result<i64> {
        let files = &self.files.0;
        if files.is_empty() {
            return Err(Refusal::field("files", "must list at least one file"));
        }
        paths::check(files.iter().map(|file| file.path.as_str())).map_err(|bad| {
            Refusal::BadPath { why: bad.to_string(), path: bad.path, rule: bad.rule }
        })?;
        let mut hashes = std::collections::BTreeSet::new();
        for (place, file) in files.iter().enumerate() {
            let wrong = |name, problem| Refusal::field(format!("files[{place}].{name}"), problem);
            if file.bytes <= 0 {
                return Err(wrong("bytes", "must be a whole number from 1"));
            }
            if !recording::may_repeat(&file.path) && !hashes.insert(file.sha256) {
                return Err(wrong("sha256", "is that of an earlier file"));
            }
            if file.bytes > limits.file_bytes {
                return Err(Refusal::FileTooLarge {
                    path: file.path.clone(),
                    max_bytes: limits.file_bytes,
                });
            }
        }
        if recording::carriers(files).is_empty() {
            return Err(Refusal::field("files", recording::NO_RECORDING));
        }
        let bytes = files.iter().fold(0_i64, |sum, file| sum.saturating_add(file.bytes));
        if bytes > limits.upload_bytes {
            return Err(Refusal::UploadTooLarge { max_bytes: limits.upload_bytes });
        }
        Ok(bytes)
    }
}

keywords! {
    pub enum UploadStatus {
        Pending = "pending",
        Verified = "verified",
        Delivered = "delivered",
        Purged = "purged",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    pub upload_id: String,
    pub storage_uri: String,
    pub order_id: Id,
    pub seed_id: Id,
    pub episode_index: Option<i64>,
    /// The robot that opened it.
    pub cell_id: Option<Id>,
    #[serde(default)]
    pub practice: bool,
    pub status: UploadStatus,
    pub bytes: i64,
    /// Of its paths, sizes and hashes together.
    pub files_sha256: Digest,
    pub created_at: Time,
    /// Its seed's.
    pub expires_at: Time,
    pub unit_seq: Option<i64>,
    pub purged_at: Option<Time>,
}

impl Upload {
    pub fn new(nonce: &str, body: &UploadBody, bytes: i64, seed: &Seed, now: Time) -> Self {
        Self {
            upload_id: format!("upl_{nonce}"),
            storage_uri: format!("{CUSTODY_SCHEME}upl_{nonce}"),
            order_id: seed.order_id,
            seed_id: seed.seed_id,
            episode_index: body.episode_index.map(|index| index.0),
            cell_id: None,
            practice: false,
            status: UploadStatus::Pending,
            bytes,
            files_sha256: digest_of(&body.files.0),
            created_at: now,
            expires_at: seed.expires_at,
            unit_seq: None,
            purged_at: None,
        }
    }

    /// Whether this robot opened it, and has yet to deliver it.
    pub fn awaits(&self, cell: Id) -> bool {
        self.cell_id == Some(cell) && self.unit_seq.is_none()
    }

    /// Whether it may still take bytes.
    pub fn require_open(&self, now: Time) -> Result<()> {
        self.require_kept()?;
        if self.unit_seq.is_some() || now > self.expires_at {
            return Err(Refusal::SeedNotOpen);
        }
        Ok(())
    }

    pub fn require_kept(&self) -> Result<()> {
        self.purged_at.map_or(Ok(()), |purged_at| Err(Refusal::FilesPurged { purged_at }))
    }

    /// The last second in which its files are kept, disputes aside. `unit` is what it became.
    pub fn kept_until(&self, unit: Option<&Unit>) -> Option<Time> {
        let last = unit.map_or(Some(self.expires_at + KEPT_UNDELIVERED), |unit| {
            unit.files_kept_until(self.practice)
        });
        last.filter(|_| self.purged_at.is_none())
    }
}

impl Unit {
    /// The upload that holds its files, for a unit in custody.
    pub fn upload_id(&self) -> Option<&str> {
        self.evidence_url.as_deref()?.strip_prefix(CUSTODY_SCHEME)
    }

    /// None while it is undecided, paused or being checked.
    pub fn files_kept_until(&self, practice: bool) -> Option<Time> {
        if practice {
            return Some(self.delivered_at + KEPT_FOR_PRACTICE);
        }
        let last = match self.status {
            UnitStatus::Delivered => return None,
            UnitStatus::Accepted => self.decided_at? + KEPT_AFTER_ACCEPT,
            UnitStatus::Rejected => self.decided_at? + KEPT_AFTER_REJECT,
            UnitStatus::Voided => self.voided_at? + KEPT_AFTER_REJECT,
        };
        (!self.auto_accept_paused && !self.checks_running).then_some(last)
    }
}

keywords! {
    pub enum FileStatus {
        Pending = "pending",
        /// Its bytes did not give its hash, and were dropped.
        Failed = "failed",
        Verified = "verified",
    }
}

/// A file of an upload, with what has arrived of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    pub upload_id: String,
    /// In its upload, from 0.
    pub place: i64,
    pub file: File,
    pub status: FileStatus,
    /// Rises each time that it starts over.
    pub attempt: i64,
    pub parts: Vec<Digest>,
    /// The hasher's state after those parts.
    pub hashed: Option<String>,
}

impl Stored {
    pub fn new(upload: &Upload, place: i64, file: File) -> Self {
        let upload_id = upload.upload_id.clone();
        let status = FileStatus::Pending;
        Self { upload_id, place, file, status, attempt: 0, parts: vec![], hashed: None }
    }

    pub fn received_bytes(&self) -> i64 {
        (count(self.parts.len()) * PART_BYTES).min(self.file.bytes)
    }

    /// Where this attempt's parts are. No two attempts share one, so each can be dropped whole.
    pub fn scope(&self) -> String {
        format!("{}/{}-{}", scope_of(&self.upload_id), self.place, self.attempt)
    }

    pub fn start_over(&mut self, status: FileStatus) {
        self.status = status;
        self.parts = vec![];
        self.hashed = None;
        self.attempt += 1;
    }

    pub fn wrong_offset(&self) -> Refusal {
        Refusal::WrongOffset { received_bytes: self.received_bytes() }
    }

    /// The bytes that a PUT carries: all of them, or those of its `Content-Range`.
    pub fn span(&self, content_range: Option<&str>) -> Result<std::ops::Range<i64>> {
        let size = self.file.bytes;
        let Some(text) = content_range else { return Ok(0..size) };
        let read = || {
            let (first, rest) = text.trim().strip_prefix("bytes ")?.split_once('-')?;
            let (last, whole) = rest.split_once('/')?;
            let [first, last, whole] = [first, last, whole].map(|it| it.trim().parse::<i64>().ok());
            (whole == Some(size)).then_some(first?..last?.checked_add(1)?)
        };
        let is_whole_parts = |end| end == size || (end < size && end % PART_BYTES == 0);
        let span = read().filter(|span| !span.is_empty() && is_whole_parts(span.end));
        let span = span.ok_or(Refusal::BadRange { bytes: size, part_bytes: PART_BYTES })?;
        if ![0, self.received_bytes()].contains(&span.start) {
            return Err(self.wrong_offset());
        }
        Ok(span)
    }
}

/// The place in its upload of a video that a unit's page plays.
pub fn place_of(video: VideoFile) -> i64 {
    match video {
        VideoFile::Delivered(number) => count(number),
        VideoFile::Preview(number) => count(number).saturating_add(PLAYBACK_PLACE + 1),
    }
}

/// Where every part of an upload is.
pub fn scope_of(upload_id: &str) -> String {
    format!("custody/{upload_id}")
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Storage {
    pub custody: bool,
    /// Whether slots lead straight to the storage host. They lead to the site, which hashes them.
    pub direct_uploads: bool,
    #[serde(flatten)]
    pub limits: Limits,
    pub files_per_upload: usize,
    pub part_bytes: i64,
    pub link_sec: i64,
    /// The account's own.
    pub used_bytes: i64,
}

/// Where a file is sent. The whole file always fits; with `Content-Range`, so does the rest of it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Slot {
    pub path: String,
    pub method: String,
    pub url: String,
    pub headers: std::collections::BTreeMap<String, String>,
    pub expires_at: Time,
    pub received_bytes: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Received {
    #[serde(flatten)]
    pub file: File,
    pub status: FileStatus,
    pub received_bytes: i64,
}

impl From<&Stored> for Received {
    fn from(stored: &Stored) -> Self {
        let received_bytes = stored.received_bytes();
        Self { file: stored.file.clone(), status: stored.status, received_bytes }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UploadAnswer {
    pub created: bool,
    /// The upload's.
    pub status: UploadStatus,
    pub upload: Upload,
    pub files: Vec<Received>,
    /// For the files that are pending or failed.
    pub slots: Vec<Slot>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Download {
    #[serde(flatten)]
    pub file: File,
    pub url: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UnitFiles {
    pub files: Vec<Download>,
    /// When the links stop working.
    pub expires_at: Time,
    /// Null while the unit is undecided or paused, and for an auditor.
    pub kept_until: Option<Time>,
}
