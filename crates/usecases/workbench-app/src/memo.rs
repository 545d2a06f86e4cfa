//! What has been read from a store. Any write, or change of configuration, drops it all.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use hotpod_workbench::config::Config;
use parking_lot::Mutex;

use crate::{Failure, Result};

/// A value, and the time at which it stops being true.
type Slot = Arc<Mutex<Option<(Arc<dyn Any + Send + Sync>, i64)>>>;

#[derive(Default)]
pub struct Memo<const MOST_KEPT: usize>(Mutex<(u64, Arc<Config>, HashMap<String, Slot>)>);

impl<const MOST_KEPT: usize> Memo<MOST_KEPT> {
    /// Of callers who miss together, one reads and the others wait for it.
    pub fn get<T: Any + Send + Sync>(
        &self,
        version: u64,
        config: &Arc<Config>,
        key: String,
        may_wait: bool,
        make: impl FnOnce() -> Result<(T, i64)>,
    ) -> Result<Arc<T>> {
        let slot = {
            let mut kept = self.0.lock();
            if kept.0 < version || !Arc::ptr_eq(&kept.1, config) || kept.2.len() > MOST_KEPT {
                *kept = (version.max(kept.0), config.clone(), HashMap::new());
            }
            kept.2.entry(key).or_default().clone()
        };
        let mut slot =
            if may_wait { slot.lock() } else { slot.try_lock().ok_or(Failure::NotKept)? };
        let current = slot.as_ref().filter(|(_, until)| crate::now() < *until);
        if let Some(value) = current.and_then(|(value, _)| value.clone().downcast().ok()) {
            return Ok(value);
        }
        let (value, until) = make()?;
        let value = Arc::new(value);
        *slot = None;
        if crate::now() < until {
            *slot = Some((value.clone(), until));
        }
        Ok(value)
    }
}
