//! Which of a unit's files carry its recording. Only those must be new: two takes of one task
//! rightly share their metadata and their cameras' calibration.

use std::collections::BTreeSet;

use hotpod_primitives::Digest;

use super::File;

pub const NO_RECORDING: &str = "must include a recording, and not only its metadata or calibration";

/// The endings of files that are recordings wherever they lie.
const FOOTAGE: &str =
    "mp4 m4v mov mkv webm avi ts h264 h265 hevc svo svo2 mcap zstd zst bag db3 hdf5 h5 tfrecord";
/// The folders of files that describe a dataset or a rig.
const DESCRIBING_FOLDERS: [&str; 6] =
    ["meta", "calib", "calibration", "calibrations", "intrinsics", "extrinsics"];
/// Parts of the names of such files.
const DESCRIBING_NAMES: [&str; 9] = [
    "/metadata.",
    "calib",
    "intrinsic",
    "extrinsic",
    "camera_info",
    "camera_matrix",
    "distortion",
    "/readme",
    "/licen",
];
const DOCUMENTS: &str = "json yaml yml toml xml txt md ini cfg urdf xacro stl dae";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Recording,
    /// It is the recording only in a unit that has no other, as a correction's labels are.
    Document,
    Description,
}

fn kind(path: &str) -> Kind {
    let path = format!("/{}", path.to_ascii_lowercase());
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_among = |endings: &str| endings.split(' ').any(|known| known == ending);
    let (folders, name) = path.split_at(path.rfind('/').unwrap_or(0));
    let describes = folders.split('/').any(|folder| DESCRIBING_FOLDERS.contains(&folder))
        || DESCRIBING_NAMES.iter().any(|part| name.contains(part));
    if is_among(FOOTAGE) || (ending == "parquet" && path.contains("/data/")) {
        Kind::Recording
    } else if describes {
        Kind::Description
    } else if is_among(DOCUMENTS) {
        Kind::Document
    } else {
        Kind::Recording
    }
}

/// Whether another file of the same unit may have the same bytes, as two cameras' settings may.
pub fn may_repeat(path: &str) -> bool {
    kind(path) != Kind::Recording
}

/// The files that carry the recording. Empty if all only describe one.
pub fn carriers(files: &[File]) -> Vec<&File> {
    let of = |wanted| Vec::from_iter(files.iter().filter(|file| kind(&file.path) == wanted));
    let recordings = of(Kind::Recording);
    if recordings.is_empty() { of(Kind::Document) } else { recordings }
}

/// The first of those whose hash is among the `delivered`.
pub fn duplicate<'a>(files: &'a [File], delivered: &BTreeSet<Digest>) -> Option<&'a File> {
    carriers(files).into_iter().find(|file| delivered.contains(&file.sha256))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_describes_a_take_may_be_shared() {
        let shared = [
            "meta/episodes/chunk-000/file-000.parquet",
            "calibration/left.npy",
            "camera_matrix.npy",
            "README",
        ];
        let own = [
            "calibrate_gripper/episode_0.npz",
            "calib/data/chunk-000/file-000.parquet",
            "meta/a.hdf5",
            "joints.bin",
        ];
        assert_eq!(shared.map(super::may_repeat), [true; 4]);
        assert_eq!(own.map(super::may_repeat), [false; 4]);
    }
}
