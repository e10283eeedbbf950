//! Which jobs the declarations ask for.

use kollect_shared::{
    manifest::{Declarations, Located},
    validate::{Admitted, Severity},
};

use super::{
    job::Job,
    report::{Report, warning},
};

/// A job for each target that runs. If there is no target at all, one for each profile.
pub(super) fn plan<'a>(around: &'a Declarations, report: &mut Report) -> Vec<Job<'a>> {
    let (mut profiles, mut targets) = (Vec::new(), Vec::new());
    for declared in &around.admitted {
        match &declared.admitted {
            Admitted::Profile(profile) => profiles.push((declared, &**profile)),
            Admitted::Target(target) => targets.push((declared, &**target)),
            _ => {}
        }
    }
    if profiles.is_empty() {
        report.add(&Located::in_file("", 0, Severity::Warning, "found no profile in --config"));
    }
    if targets.is_empty() {
        return profiles.into_iter().map(|profile| Job::new(around, profile, None)).collect();
    }
    let mut jobs = Vec::new();
    for profile @ (declared, _) in profiles {
        let mut own = (targets.iter().copied())
            .filter(|(it, target)| {
                it.namespace == declared.namespace && target.spec().profile_ref == declared.name
            })
            .peekable();
        if own.peek().is_none() {
            report.add(&warning(declared, "", "no target refers to it, so it gives no rows"));
        }
        for (declared, target) in own {
            match target.spec().suspend {
                true => report.add(&warning(
                    declared,
                    "spec.suspend",
                    "a suspended target gives no rows",
                )),
                false => jobs.push(Job::new(around, profile, Some((declared, target)))),
            }
        }
    }
    jobs
}
