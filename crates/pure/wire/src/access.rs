//! Who can see a pod. `ACCESS` stands for `/api/person/projects/:slug/access`.

use hotpod_primitives::{Login, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most accounts that one pod can invite.
pub const MOST_INVITED: usize = 500;

keywords! {
    /// Who can see a pod, from the widest circle to the narrowest.
    #[derive(Default)]
    pub enum Visibility {
        /// Anyone who can read the site.
        #[default]
        Public = "public",
        /// Anyone who has an account on the site.
        Members = "members",
        /// Its creator, and the accounts that they invite.
        Invited = "invited",
    }
}

/// `GET ACCESS`, and the answer to a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PodAccess {
    pub visibility: Visibility,
    /// In the order of their names, without the creator.
    pub invited: Vec<Login>,
}

/// `POST ACCESS`. What is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AccessBody {
    pub visibility: Option<Visibility>,
    pub invite: Vec<Login>,
    /// Accounts that are no longer invited.
    pub remove: Vec<Login>,
}
