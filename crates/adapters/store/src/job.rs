//! A caller's work with its types erased, so that the code that runs it is compiled once, and not
//! for each of hundreds of callers.

use std::any::Any;

use crate::{Result, StoreError, Tx};

pub trait Answer: Send + 'static {}
impl<T: Send + 'static> Answer for T {}

pub trait Failure: From<StoreError> + Send + 'static {}
impl<E: From<StoreError> + Send + 'static> Failure for E {}

/// What runs inside a transaction.
pub trait Work<T, E>: FnOnce(&mut Tx) -> Result<T, E> + Send + 'static {}
impl<T, E, F: FnOnce(&mut Tx) -> Result<T, E> + Send + 'static> Work<T, E> for F {}

type Erased = Box<dyn Any + Send>;
pub type Outcome = Result<Erased, Fault>;
pub type QueuedWork = Box<dyn FnOnce(&mut Tx) -> Outcome + Send>;

pub enum Fault {
    Store(StoreError),
    Caller(Erased),
}

impl<E: Into<StoreError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Store(error.into())
    }
}

impl Fault {
    pub fn of(failure: impl Failure) -> Self {
        Self::Caller(Box::new(failure))
    }

    pub fn restore<E: Failure>(self) -> E {
        match self {
            Self::Store(error) => error.into(),
            Self::Caller(failure) => unbox(failure).unwrap_or_else(E::from),
        }
    }
}

fn unbox<T: 'static>(erased: Erased) -> Result<T> {
    let value = erased.downcast().map(|value| *value);
    value.map_err(|_| StoreError::Failed("a job's answer has another's type".into()))
}

pub fn erase<T: Answer, E: Failure>(work: impl Work<T, E>) -> QueuedWork {
    Box::new(|tx| Ok(Box::new(work(tx).map_err(Fault::of)?)))
}

pub fn restore<T: Answer, E: Failure>(outcome: Outcome) -> Result<T, E> {
    Ok(unbox(outcome.map_err(Fault::restore::<E>)?)?)
}
