//! Commits a folder's files byte for byte, in one pack and one process, however many they are.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;

use hotpod_primitives::ObjectId;

use crate::persons_files::line;
use crate::{Git, Kind, Result};

/// A commit to make on the branch `main`.
pub struct Import<'a> {
    pub message: &'a str,
    pub parent: Option<ObjectId>,
    pub folder: &'a Path,
    /// The paths to commit, relative to `folder`. A path with no file or link there is deleted.
    pub paths: &'a [&'a Path],
}

impl Git {
    /// Makes the commit, and an index of it. The pack is not compressed, as it is soon thrown away.
    pub fn import(&self, import: &Import) -> Result<ObjectId> {
        let (reader, writer) = io::pipe()?;
        let call = self.call(["fast-import", "--quiet", "--force", "--done", "--depth=0"]);
        let call = call.config("core.compression", "0").config("core.fsync", "none");
        // Git sets zlib up for each file, and glibc would hand that memory back each time.
        let call = call.env("MALLOC_TRIM_THRESHOLD_", "67108864").env("MALLOC_TOP_PAD_", "8388608");
        thread::scope(|scope| {
            let feeder = scope.spawn(|| feed(import, BufWriter::with_capacity(1 << 16, writer)));
            let imported = call.stdin(reader).transfer().run();
            match feeder.join().map_err(|_| io::Error::other("a thread panicked"))? {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
                _ => imported,
            }
        })?;
        self.call(["read-tree", "main"]).run()?;
        self.call(["rev-parse", "main"]).id()
    }
}

fn feed(import: &Import, mut to: impl Write) -> io::Result<()> {
    let Import { message, parent, folder, paths } = import;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    writeln!(to, "commit refs/heads/main\ncommitter Hotpod <hotpod@hotpod.invalid> {now} +0000")?;
    writeln!(to, "data {}\n{message}", message.len())?;
    if let Some(parent) = parent {
        writeln!(to, "from {parent}")?;
    }
    for path in *paths {
        let file = folder.join(path);
        let found = file.symlink_metadata().ok();
        let Some(found) = found.filter(|found| found.is_file() || found.is_symlink()) else {
            to.write_all(&[b"D ".as_slice(), &line(path)].concat())?;
            continue;
        };
        let kind = match found.permissions().mode() & 0o100 {
            _ if found.is_symlink() => Kind::Symlink,
            0 => Kind::File,
            _ => Kind::Executable,
        };
        write!(to, "M {} inline ", kind.mode())?;
        to.write_all(&line(path))?;
        writeln!(to, "data {}", found.len())?;
        if found.is_symlink() {
            to.write_all(file.read_link()?.as_os_str().as_bytes())?;
        } else {
            // As a plain writer, so that small files are gathered in its buffer.
            let to: &mut dyn Write = &mut to;
            io::copy(&mut File::open(&file)?.take(found.len()), to)?;
        }
    }
    writeln!(to, "\ndone")?;
    to.flush()
}
