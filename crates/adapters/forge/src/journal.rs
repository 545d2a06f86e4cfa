//! The record of a repository. What is on a server's disk is only a copy, made again from this.
//!
//! Each change is one step: the refs that moved, and a pack of the objects that they newly reach. A
//! change counts once its step is appended, and of two servers that append at one place, one wins.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};

use hotpod_durable::if_present;
use hotpod_git::{Branch, id_lines};
use hotpod_primitives::{Digest, ObjectId, Slug};
use serde::{Deserialize, Serialize};

use crate::{ForgeError, Repo, Result};

const PIECE_BYTES: u64 = 16 << 20;
const ATTEMPTS: usize = 10;
const SUM: &str = "sum";

/// Where every server finds the same steps and bytes.
pub trait Journal: Send + Sync {
    /// Those at place `from` and later.
    fn steps(&self, pod: &Slug, from: usize) -> io::Result<Vec<String>>;
    fn last_step(&self, pod: &Slug) -> io::Result<Option<String>>;
    /// False when there is a step at `place` already.
    fn append(&self, pod: &Slug, place: usize, step: &str) -> io::Result<bool>;
    fn put(&self, piece: &[u8]) -> io::Result<Digest>;
    fn get(&self, piece: &Digest) -> io::Result<Vec<u8>>;
    /// The bundle of the entry that has this commit or tree.
    fn bundle(&self, pod: &Slug, id: ObjectId) -> io::Result<Option<Vec<u8>>>;
}

type Refs = BTreeMap<String, ObjectId>;

#[derive(Serialize, Deserialize)]
struct Step {
    /// The hash of the step before, so that a step's own hash names a whole history.
    after: Digest,
    head: Option<(String, ObjectId)>,
    /// With no id, the ref was deleted.
    refs: BTreeMap<String, Option<ObjectId>>,
    pack: Vec<Digest>,
}

/// What the steps add up to.
#[derive(Serialize, Deserialize)]
struct Recorded {
    length: usize,
    last: Digest,
    head: Option<(String, ObjectId)>,
    refs: Refs,
}

fn hash(step: Option<&String>) -> Digest {
    Digest::of(step.map_or("", String::as_str))
}

fn names(stamp: &str, step: Digest) -> bool {
    stamp.starts_with(&step.to_string())
}

fn read(step: &str) -> io::Result<Step> {
    Ok(serde_json::from_str(step)?)
}

/// The blobs that a step needs.
pub fn pieces_of(step: &str) -> io::Result<Vec<Digest>> {
    Ok(read(step)?.pack)
}

impl Repo {
    /// The default branch, which is the first one pushed. `None` before any push.
    pub fn head(&self) -> Result<Option<Branch>> {
        let last = self.journal.last_step(&self.slug)?.as_deref().map(read).transpose()?;
        Ok(last.and_then(|step| step.head).map(|(name, commit)| Branch { name, commit }))
    }

    /// Brings the copy up to the record. No object of the record is ever dropped, so a reader needs no lock.
    pub fn sync(&self) -> Result<()> {
        let last = hash(self.journal.last_step(&self.slug)?.as_ref());
        if self.stamp()? != last.to_string() {
            let _alone = self.lock()?;
            self.catch_up()?;
        }
        Ok(())
    }

    /// Changes the copy's refs and records that. `work` runs again if another server came first.
    pub(crate) fn change<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let _alone = self.lock()?;
        for _ in 0..ATTEMPTS {
            let recorded = self.catch_up()?;
            self.set_stamp(&format!("{} and more", recorded.last))?;
            let done = work()?;
            if let Some(last) = self.record(recorded)? {
                self.set_stamp(&last.to_string())?;
                self.tidy();
                return Ok(done);
            }
        }
        Err(io::Error::other("other servers kept changing the repository").into())
    }

    /// The hash of the record's last step from now on, unless another took this step's place.
    fn record(&self, recorded: Recorded) -> Result<Option<Digest>> {
        let ours = self.refs()?;
        let changed = ours
            .keys()
            .chain(recorded.refs.keys())
            .filter(|name| ours.get(*name) != recorded.refs.get(*name));
        let refs = BTreeMap::from_iter(changed.map(|name| (name.clone(), ours.get(name).copied())));
        let head = self.default_branch()?.map(|branch| (branch.name, branch.commit));
        if refs.is_empty() && head == recorded.head {
            return Ok(Some(recorded.last));
        }
        let known = recorded.refs.values().map(|id| format!("^{id}\n"));
        let revisions =
            id_lines(&Vec::from_iter(refs.values().flatten().copied())) + &String::from_iter(known);
        let mut file = tempfile::tempfile_in(&self.scratch)?;
        let mut pack = Vec::new();
        let options = ["--quiet", "--revs", "--stdout", "--non-empty", "--delta-base-offset"];
        let call = self.public().call(["pack-objects"].iter().chain(&options));
        call.stdin(revisions.as_bytes()).stream(&mut file)?;
        file.rewind()?;
        let mut piece = Vec::new();
        while (&file).take(PIECE_BYTES).read_to_end(&mut piece)? > 0 {
            pack.push(self.journal.put(&piece)?);
            piece.clear();
        }
        let step = serde_json::to_string(&Step { after: recorded.last, head, refs, pack })
            .map_err(io::Error::from)?;
        Ok(self.journal.append(&self.slug, recorded.length, &step)?.then(|| hash(Some(&step))))
    }

    /// The sum of the steps that were read before, and the steps since. The sum is dropped unless
    /// the record still has its last step, and the copy holds that much.
    fn unread(&self, stamp: &str) -> Result<(Recorded, Vec<String>)> {
        let saved = if_present(fs::read(self.dir.join(SUM)))?.unwrap_or_default();
        if let Ok(sum) = serde_json::from_slice::<Recorded>(&saved) {
            let mut steps = self.journal.steps(&self.slug, sum.length.saturating_sub(1))?;
            if hash(steps.first()) == sum.last
                && steps.iter().any(|step| names(stamp, Digest::of(step)))
            {
                steps.drain(..steps.len().min(1));
                return Ok((sum, steps));
            }
        }
        let nothing = Recorded { length: 0, last: hash(None), head: None, refs: Refs::new() };
        Ok((nothing, self.journal.steps(&self.slug, 0)?))
    }

    /// Makes the copy equal the record. That also undoes a change that was never recorded.
    fn catch_up(&self) -> Result<Recorded> {
        let stamp = self.stamp()?;
        let (mut recorded, steps) = self.unread(&stamp)?;
        let hashes = [recorded.last].into_iter().chain(steps.iter().map(Digest::of));
        let held = hashes.into_iter().position(|hash| names(&stamp, hash));
        if held.is_none() {
            self.start_afresh()?;
        }
        let last = steps.last().map_or(recorded.last, Digest::of);
        recorded.length += steps.len();
        recorded.last = last;
        for (place, step) in steps.iter().enumerate() {
            let step = read(step)?;
            if place >= held.unwrap_or(0) && !step.pack.is_empty() {
                self.take_pack(&step.pack)?;
            }
            for (name, id) in step.refs {
                match id {
                    Some(id) => recorded.refs.insert(name, id),
                    None => recorded.refs.remove(&name),
                };
            }
            recorded.head = step.head;
        }
        if stamp != last.to_string() {
            let set = self.set_refs(&recorded);
            // A killed git can leave a ref locked for good.
            if set.is_err() && held.is_some() {
                self.start_afresh()?;
                return self.catch_up();
            }
            set?;
            self.set_stamp(&last.to_string())?;
        }
        if !steps.is_empty() {
            // It need not be durable: one that is torn is made again.
            fs::write(self.dir.join(SUM), serde_json::to_vec(&recorded).map_err(io::Error::from)?)?;
        }
        Ok(recorded)
    }

    fn take_pack(&self, pieces: &[Digest]) -> Result<()> {
        let mut file = tempfile::tempfile_in(&self.scratch)?;
        for piece in pieces {
            io::Write::write_all(&mut file, &self.journal.get(piece)?)?;
        }
        file.rewind()?;
        Ok(self.public().call(["index-pack", "--stdin"]).stdin(file).run()?)
    }

    fn refs(&self) -> Result<Refs> {
        let lines =
            self.public().call(["for-each-ref", "--format=%(objectname) %(refname)"]).output()?;
        let lines = String::from_utf8(lines)
            .map_err(|_| ForgeError::Refused("a branch's or tag's name must be UTF-8".into()))?;
        let pairs = lines.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect())
    }

    fn set_refs(&self, recorded: &Recorded) -> Result<()> {
        let git = self.public();
        let ours = self.refs()?;
        let extra = ours.keys().filter(|name| !recorded.refs.contains_key(*name));
        let moved = recorded.refs.iter().filter(|(name, id)| ours.get(*name) != Some(id));
        // Apart, since `a` and `a/b` cannot be in one transaction.
        for commands in [
            String::from_iter(extra.map(|name| format!("delete {name}\n"))),
            String::from_iter(moved.map(|(name, id)| format!("update {name} {id}\n"))),
        ] {
            git.call(["update-ref", "--stdin"]).stdin(commands.as_bytes()).run()?;
        }
        let name = recorded.head.as_ref().map_or("main", |(name, _)| name);
        self.set_default_branch(&format!("refs/heads/{name}"))
    }

    /// Names the last step that the copy holds.
    fn stamp(&self) -> io::Result<String> {
        Ok(if_present(fs::read_to_string(self.dir.join("stamp")))?.unwrap_or_default())
    }

    fn set_stamp(&self, stamp: &str) -> Result<()> {
        self.sync_refs()?;
        Ok(hotpod_durable::write(&self.dir.join("stamp"), stamp.as_bytes())?)
    }

    fn lock(&self) -> io::Result<File> {
        hotpod_durable::create_dir(&self.scratch)?;
        let file = File::create(self.dir.with_added_extension("lock"))?;
        file.lock().map(|()| file)
    }
}
