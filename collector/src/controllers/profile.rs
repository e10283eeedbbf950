//! Profiles are compiled as they arrive, so all that is left is to report.

use kollect_shared::api::{Reason, Status};

use super::{
    driver::{Reconciler, Request},
    outcome::Outcome,
};
use crate::resources::Resource;

pub(super) struct Profile;

impl Reconciler for Profile {
    const NAME: &str = "profile";
    type Status = Status;
    type Parts = ();

    fn new((): (), _: &Resource, _: &Status) -> Self {
        Self
    }

    async fn reconcile(&mut self, request: &mut Request<'_>, _: &mut Status) -> Outcome {
        match &request.resource.verdict {
            Ok(_) => Outcome::healthy(Reason::Valid, "the profile compiles"),
            Err(fault) => Outcome::failed(fault.clone()),
        }
    }
}
