//! What a target may collect, given its profile, its scopes and its account's rights.

use std::sync::Arc;

use kollect_shared::{api::Reason, row::Origin, validate::Surroundings};

use crate::{
    collect::{Attachment, Discovery, Plan, Rules, Served},
    controllers::{Outcome, Round},
    fault::Fault,
};

/// Why a target collects nothing, and what becomes of its rows.
pub(super) enum Stop {
    /// It cannot be read, so its rows stay.
    Hold(Box<Outcome>),
    /// It may not or should not collect, so its rows leave.
    Empty(Box<Outcome>),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        let stop = if fault.is_scope_denial() { Self::Empty } else { Self::Hold };
        stop(Box::new(Outcome::failed(fault)))
    }
}

/// The target's compiled form, with its profile's.
pub(super) fn rules(Round { world, resource, .. }: &Round<'_>) -> Result<Rules, Stop> {
    let key = &resource.key;
    if resource.raw_field("suspend").is_some_and(|suspend| *suspend == true) {
        return Err(Stop::Empty(Box::new(Outcome::suspended())));
    }
    world.check_scopes(key.namespace())?;
    let target = resource.target()?.clone();
    let name = &target.spec().profile_ref;
    let missing =
        || Fault::terminal(Reason::ProfileNotFound, format!("there is no profile named {name}"));
    let profile =
        world.profile(key.namespace(), name).ok_or_else(missing)?.profile().map_err(|fault| {
            let reason =
                if fault.is_scope_denial() { fault.reason } else { Reason::InvalidProfile };
            Fault::terminal(reason, format!("the profile {name}: {fault}"))
        })?;
    let origin = Origin {
        target_namespace: key.namespace.clone(),
        target_name: key.name.clone(),
        gvk: profile.gvk().clone(),
        qualified: false,
    };
    Ok(Rules { origin: Arc::new(origin), target, profile: profile.clone() })
}

/// Where the kind is served.
pub(super) fn served(round: &mut Round<'_>, attachment: &Attachment) -> Result<Served, Stop> {
    match round.wakes.read(attachment.kind.discovery.clone(), Discovery::clone) {
        Discovery::Served(served) => Ok(served),
        Discovery::Failed(fault) => Err(fault.into()),
        Discovery::Pending => {
            Err(Stop::Hold(Box::new(Outcome::waiting(format!("looking up {}", attachment.gvk)))))
        }
    }
}

/// The plan as far as the flags, the scopes and the target's own filters decide it.
pub(super) fn plan(
    Round { world, resource, .. }: &Round<'_>,
    rules: Rules,
    kind: &Served,
) -> Result<Plan, Fault> {
    let scopes = world.scopes(resource.key.namespace());
    let mut plan = Plan {
        revision: 0,
        rules,
        namespaces: [(String::new(), None)].into(),
        everywhere: true,
        paused: false,
    };
    if kind.namespaced {
        let all = world.namespaces.values().map(|namespace| &*namespace.meta);
        let selected = plan
            .rules
            .target
            .namespaces(all, world.policy(), &scopes)
            .map_err(|finding| Fault::from(&finding))?;
        let shared =
            |name: &String| (name.clone(), world.namespaces.get(name).map(|it| it.meta.clone()));
        plan.namespaces = selected.into_iter().map(|namespace| shared(&namespace.name)).collect();
        plan.everywhere = plan.namespaces.len() == world.namespaces.len();
    } else if resource.key.namespace().is_some() && !scopes.allows_cluster_scoped(&kind.gvk) {
        let message = format!(
            "{} is cluster-scoped, so each scope that limits namespaces must name it in allowedGVKs",
            kind.gvk
        );
        return Err(Fault::terminal(Reason::ScopeGVKDenied, message));
    }
    Ok(plan)
}
