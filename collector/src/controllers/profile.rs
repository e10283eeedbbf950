//! Profiles are compiled as they arrive, so all that is left is to report.

use std::sync::Arc;

use kollect_shared::api::{Reason, Status};

use super::{Controller, Outcome, Round};
use crate::{context::Context, world::Resource};

pub(super) struct Profile;

impl Controller for Profile {
    const NAME: &str = "profile";
    type Status = Status;

    fn new(_: &Arc<Context>, _: &Resource, _: &Status) -> Self {
        Self
    }

    async fn reconcile(&mut self, round: &mut Round<'_>, _: &mut Status) -> Outcome {
        match &round.resource.verdict {
            Ok(_) => Outcome::healthy(Reason::Valid, "the profile compiles"),
            Err(fault) => Outcome::failed(fault.clone()),
        }
    }
}
