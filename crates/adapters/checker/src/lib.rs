//! Has a unit's files inspected in the sandbox, so that no parser of them runs in the server.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hotpod_inspection::{Brief, Level, Observed};
use hotpod_sandbox::{End, Limits, Mount, Sandbox, SandboxedCommand, Scratch, Toolchains, inside};

/// The argument that asks a program to inspect.
pub const INSPECT: &str = "--inspect-unit";
/// Where the inspector finds the files, by number, and `brief.json`: the [`Brief`] and their paths.
pub const UNIT: &str = "/unit";
/// More are not decoded.
pub const MOST_CAMERAS: usize = 64;
pub const LIMITS: Limits = Limits {
    time: Duration::from_secs(30 * 60),
    memory_bytes: 2 << 30,
    processes: 256,
    // The report leaves the sandbox as output.
    output_bytes: REPORT_BYTES + (1 << 20),
    report_bytes: REPORT_BYTES,
};
const MOST_PREVIEW_BYTES: u64 = 48 << 20;
const REPORT_BYTES: u64 = MOST_PREVIEW_BYTES + (16 << 20);

/// How much room the previews of a unit of so many bytes may take together.
pub fn preview_room(unit_bytes: u64) -> u64 {
    unit_bytes.saturating_add(1 << 20).min(MOST_PREVIEW_BYTES)
}

/// What the inspector reports.
#[derive(Debug, Default)]
pub struct Report {
    pub seen: Observed,
    /// MP4 copies of the cameras that a browser cannot play as they were delivered.
    pub previews: Vec<Vec<u8>>,
}

impl Report {
    /// A line of JSON, with the previews' lengths, and then the previews.
    pub fn write(&self, mut to: impl io::Write) -> io::Result<()> {
        let lengths = Vec::from_iter(self.previews.iter().map(Vec::len));
        to.write_all(&serde_json::to_vec(&(&self.seen, lengths))?)?;
        to.write_all(b"\n")?;
        self.previews.iter().try_for_each(|preview| to.write_all(preview))
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let (seen, lengths): (Observed, Vec<usize>) = serde_json::from_slice(parts.next()?).ok()?;
        let mut rest = parts.next().filter(|_| lengths.len() <= MOST_CAMERAS)?;
        let previews = lengths.into_iter().map(|length| Some(rest.split_off(..length)?.to_vec()));
        Some(Self { seen, previews: previews.collect::<Option<_>>()? })
    }
}

/// A copy leaves the database this much of the disk.
const SPARE_BYTES: u64 = 1 << 30;

/// Why there is nothing to judge.
#[derive(Debug)]
pub struct NotRun {
    /// `unchecked` if this machine cannot inspect, and `error` if the inspection broke off.
    pub level: Level,
    /// For the order's parties.
    pub why: String,
    /// For the operator.
    pub detail: String,
    /// Whether the fault is this machine's, and may be gone on another try.
    pub may_pass: bool,
}

pub struct Checker {
    sandbox: Sandbox,
    toolchains: Toolchains,
    pub limits: Limits,
}

/// A temporary copy of a unit's files.
pub struct Folder(Scratch);

impl Folder {
    /// Fails unless the disk has room for so many `bytes`.
    pub fn within(folder: &Path, bytes: u64) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        if hotpod_durable::free_bytes(folder)? < bytes.saturating_add(SPARE_BYTES) {
            let why = format!("{} has no room for {bytes} bytes", folder.display());
            return Err(io::Error::new(io::ErrorKind::StorageFull, why));
        }
        let scratch = Scratch::within(folder)?;
        std::fs::create_dir(scratch.path("files"))?;
        Ok(Self(scratch))
    }

    /// Where to put the file that is `number` in the list of paths.
    pub fn place(&self, number: usize) -> PathBuf {
        self.0.path(&format!("files/{number}"))
    }
}

impl Checker {
    /// `program` is the sandbox's helper, and answers to [`INSPECT`].
    pub fn find(program: &Path) -> Result<Self, NotRun> {
        let mut toolchains = Toolchains::default();
        if !(toolchains.add("ffmpeg") && toolchains.add("ffprobe")) {
            return Err(absent("`ffmpeg` and `ffprobe` must be on PATH."));
        }
        if !program.is_file() {
            return Err(absent(format!("{} is missing.", program.display())));
        }
        let sandbox = Sandbox::find().map_err(|why| absent(format!("{why} {}", why.hint())))?;
        let sandbox = sandbox.helped_by(program);
        sandbox.probe(LIMITS).map_err(|why| offline(format!("{why} {}", why.hint())))?;
        Ok(Self { sandbox, toolchains, limits: LIMITS })
    }

    /// `paths` are the manifest's. They are only ever names, and never places on a disk.
    pub fn inspect(
        &self,
        folder: &Folder,
        paths: &[String],
        brief: &Brief,
    ) -> Result<Report, NotRun> {
        let asked = serde_json::to_vec(&(brief, paths)).map_err(offline)?;
        folder.0.write("files/brief.json", asked).map_err(offline)?;
        let mut job =
            SandboxedCommand::new(&[inside::HELPER, INSPECT], &self.toolchains, self.limits);
        job.mounts.push(Mount::read_only(folder.0.share("files").map_err(offline)?, UNIT));
        let outcome = self.sandbox.run(&job).map_err(offline)?;
        let broke_off = |why: String| NotRun {
            level: Level::Error,
            why: format!("the checker did not finish: {why}"),
            detail: outcome.log.clone(),
            // The inspector exits with 1 when ffmpeg fails its trial.
            may_pass: outcome.end == End::Exited(1),
        };
        match &outcome.end {
            End::Exited(0) => Report::read(&outcome.report)
                .ok_or_else(|| broke_off("its report cannot be read".into())),
            end => Err(broke_off(end.to_string())),
        }
    }
}

fn offline(detail: impl ToString) -> NotRun {
    let why = "no checker is online".into();
    NotRun { level: Level::Unchecked, why, detail: detail.to_string(), may_pass: true }
}

fn absent(detail: impl ToString) -> NotRun {
    NotRun { may_pass: false, ..offline(detail) }
}
