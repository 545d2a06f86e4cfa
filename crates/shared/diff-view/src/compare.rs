//! Compares two patches of the same base, file by file.

use std::collections::BTreeMap;

use crate::view::Viewer;
use crate::{File, Patch, Room};

/// Two patches, lined up by path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comparison {
    pub pairs: Vec<Pair>,
}

/// What each of two patches does to one path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pair {
    pub path: String,
    /// The files that each patch has at this path. There are none where a patch leaves the path
    /// alone, and two where it turns a file into a link.
    pub sides: [Vec<File>; 2],
    /// Whether both make exactly the same change.
    pub is_same: bool,
}

impl Comparison {
    /// Lines up two patches by path. Each side gets the whole of `room`. A renamed file is listed
    /// under its old path.
    pub fn of(patches: [&Patch; 2], room: Room) -> Self {
        let mut by_path = BTreeMap::<&str, [Vec<_>; 2]>::new();
        for (side, patch) in patches.into_iter().enumerate() {
            for (index, file) in patch.files.iter().enumerate() {
                let sides = by_path.entry(file.source.as_ref().unwrap_or(&file.path)).or_default();
                if let Some(files) = sides.get_mut(side) {
                    files.push((index, file));
                }
            }
        }
        let mut viewers = [Viewer::new(room), Viewer::new(room)];
        let mut pairs = Vec::new();
        for (path, files) in by_path {
            let [left, right] = files.each_ref().map(|side| side.iter().map(|(_, file)| file.text));
            let mut pair =
                Pair { path: path.to_owned(), is_same: left.eq(right), ..Pair::default() };
            for ((side, files), viewer) in pair.sides.iter_mut().zip(files).zip(&mut viewers) {
                side.extend(files.into_iter().map(|(index, file)| viewer.start_of(index, file)));
            }
            pairs.push(pair);
        }
        Self { pairs }
    }
}
