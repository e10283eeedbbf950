//! One kind of one target, and its place on that kind's engine.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    cluster::Served,
    collect::{
        Pipeline,
        live::{Attachment, Engines, KindStatus, Plan},
    },
    resources::Namespaces,
    runtime::Wakes,
};

pub(super) struct Collected {
    pub served: Served,
    /// How its objects become rows. `None` after an edit of the target or the profile.
    pub pipeline: Option<Arc<Pipeline>>,
    /// The namespaces that the target selects, before access reviews.
    pub selected: Namespaces,
    /// Those of them that the target's account was last denied.
    pub denied: BTreeSet<String>,
    attachment: Option<Attachment>,
    /// The plan that the engine follows, unless the rows are frozen.
    pub plan: Option<Plan>,
}

impl Collected {
    pub fn new(served: &Served) -> Self {
        let (pipeline, selected, denied, attachment, plan) = Default::default();
        Self { served: served.clone(), pipeline, selected, denied, attachment, plan }
    }

    /// Has the engine follow `plan`, unless it does already.
    pub fn follow(&mut self, engines: &Engines, plan: Plan) {
        let is_same = |old: &Plan| {
            old.writer.token() == plan.writer.token() && old.namespaces == plan.namespaces
        };
        if !self.plan.as_ref().is_some_and(is_same) {
            self.attachment
                .get_or_insert_with(|| engines.attach(&self.served))
                .follow(plan.clone());
        }
        self.plan = Some(plan);
    }

    pub fn is_attached(&self) -> bool {
        self.attachment.is_some()
    }

    /// Leaves the engine, since the kind is not served.
    pub fn detach(&mut self) {
        (self.attachment, self.plan) = (None, None);
    }

    /// What the engine says of the present plan. By default, it is loading.
    pub fn status(&self, wakes: &mut Wakes) -> KindStatus {
        let Some((attachment, plan)) = self.attachment.as_ref().zip(self.plan.as_ref()) else {
            return KindStatus::default();
        };
        let is_current = |status: &KindStatus| status.token == plan.writer.token();
        Some(wakes.read(attachment.status(), KindStatus::clone))
            .filter(is_current)
            .unwrap_or_default()
    }
}
