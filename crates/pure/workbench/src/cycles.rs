//! Finds the waits that could never end.
//!
//! A ticket waits on its dependencies, and a story also on its children. A child also waits on its
//! story's dependencies, since the story is approved only after them.

use std::collections::BTreeSet;

use crate::{Draft, Status, Ticket};

impl Draft {
    /// `own` is the ticket that this is an edit of, and `find` looks one up by its key.
    pub fn check_cycles<E>(
        &mut self,
        own: Option<&str>,
        mut find: impl FnMut(&str) -> Result<Option<Ticket>, E>,
    ) -> Result<(), E> {
        let parent = self.spec.part.as_ref().map(|part| part.parent.as_str());
        let story = parent.map(&mut find).transpose()?.flatten().filter(|one| one.story.is_some());
        if own.is_none() && story.is_none() {
            return Ok(());
        }
        // Why this ticket cannot wait on `other`.
        let closes = |other: &Ticket| match own {
            Some(own) if other.key == own => Some(format!("it waits on {own}")),
            Some(own) if other.parent() == Some(own) => {
                Some(format!("{} starts only once {own} is approved", other.key))
            }
            _ => story
                .as_ref()
                .filter(|story| story.id == other.id)
                .map(|story| format!("{} waits on its children", story.key)),
        };
        let lines = self.waits_on.iter().map(|key| ("Depends on", key, vec![key.clone()]));
        let inherited = story.iter().map(|story| ("Parent", &story.key, story.waits_on.clone()));
        let mut seen = BTreeSet::new();
        for (line, named, mut open) in lines.chain(inherited) {
            while let Some(key) = open.pop() {
                if !seen.insert(key.clone()) {
                    continue;
                }
                let Some(other) = find(&key)?.filter(|one| one.status != Status::Merged) else {
                    continue;
                };
                if let Some(why) = closes(&other) {
                    self.blockers.push(format!("{line}: {named} makes a cycle, as {why}"));
                    break;
                }
                let above = other.parent().map(&mut find).transpose()?.flatten();
                // The draft says whose child this ticket is to be, whatever the board has now.
                let children = other.story.into_iter().flat_map(|story| story.children);
                open.extend(children.filter(|child| Some(child.as_str()) != own));
                open.extend(above.into_iter().flat_map(|story| story.waits_on));
                open.extend(other.waits_on);
            }
        }
        Ok(())
    }
}
