//! Asks the API server where a target's ServiceAccount may list its kind.

use std::{collections::HashMap, time::Duration};

use futures::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::{Api, api::PostParams};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{api_server::call, collect::Served, controllers::Round, fault::Fault};

const KEPT_FOR: Duration = Duration::from_secs(30);
/// A failure is kept briefly, or every edit in the cluster would repeat a call that hangs.
const FAILURE_KEPT_FOR: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 8;

#[derive(Clone)]
enum Answer {
    Allowed,
    Denied,
    /// An authorizer could not tell.
    Unknown(Fault),
    /// The request failed, as the next ones probably would.
    Failed(Fault),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Question {
    account_namespace: String,
    account: String,
    group: String,
    resource: String,
    /// Empty for the whole cluster.
    namespace: String,
}

/// Recent answers, and when they expire.
#[derive(Default)]
pub struct Reviews(Mutex<HashMap<Question, (Answer, Instant)>>);

/// Where an account may not list a kind, or may not be known to.
#[derive(Default)]
pub(super) struct Rights {
    pub denied: Vec<String>,
    pub unknown: Option<Fault>,
}

impl Reviews {
    /// The rights of an account of the target's namespace. The round wakes when they expire.
    pub(super) async fn rights(
        &self,
        round: &mut Round<'_>,
        account: &str,
        kind: &Served,
        namespaces: Vec<String>,
    ) -> Rights {
        self.0.lock().retain(|_, (_, end)| Instant::now() < *end);
        let api = Api::all(round.context.server.client.clone());
        let account_namespace = &round.resource.key.namespace;
        let ask = |namespace: String| {
            let (group, resource) = (kind.gvk.group.clone(), kind.plural.clone());
            self.ask(
                &api,
                Question {
                    account_namespace: account_namespace.clone(),
                    account: account.into(),
                    group,
                    resource,
                    namespace,
                },
            )
        };
        let mut rights = Rights::default();
        let mut answers = vec![ask(String::new()).await];
        if matches!(answers[0].1, Answer::Denied | Answer::Unknown(_)) {
            round.wakes.at(answers.remove(0).2);
            let mut asked = stream::iter(namespaces).map(ask).buffered(AT_ONCE);
            while !matches!(answers.last(), Some((_, Answer::Failed(_), _)))
                && let Some(answer) = asked.next().await
            {
                answers.push(answer);
            }
        }
        for (namespace, answer, end) in answers {
            // A failure is retried with the round's own backoff.
            if !matches!(answer, Answer::Failed(_)) {
                round.wakes.at(end);
            }
            match answer {
                Answer::Allowed => {}
                Answer::Denied => rights.denied.push(namespace),
                Answer::Unknown(fault) | Answer::Failed(fault) => {
                    _ = rights.unknown.get_or_insert(fault)
                }
            }
        }
        rights
    }

    async fn ask(
        &self,
        api: &Api<SubjectAccessReview>,
        question: Question,
    ) -> (String, Answer, Instant) {
        if let Some((answer, end)) = self.0.lock().get(&question).cloned() {
            return (question.namespace, answer, end);
        }
        let subject = format!(
            "cannot tell where the ServiceAccount {} may list {}",
            question.account, question.resource
        );
        let reviewed = call(api.create(&PostParams::default(), &question.review())).await;
        let end = Instant::now() + if reviewed.is_ok() { KEPT_FOR } else { FAILURE_KEPT_FOR };
        let answer = match reviewed.map(|review| review.status.unwrap_or_default()) {
            Ok(status) if status.allowed => Answer::Allowed,
            Ok(status) => match status.evaluation_error.filter(|error| !error.is_empty()) {
                Some(error) => Answer::Unknown(Fault::transient(format!("{subject}: {error}"))),
                None => Answer::Denied,
            },
            Err(fault) => Answer::Failed(fault.of(&subject)),
        };
        self.0.lock().insert(question.clone(), (answer.clone(), end));
        (question.namespace, answer, end)
    }
}

impl Question {
    fn review(&self) -> SubjectAccessReview {
        let Self { account_namespace, account, group, resource, namespace } = self.clone();
        let groups = [
            "system:authenticated".into(),
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{account_namespace}"),
        ];
        let spec = SubjectAccessReviewSpec {
            user: Some(format!("system:serviceaccount:{account_namespace}:{account}")),
            groups: Some(groups.into()),
            resource_attributes: Some(ResourceAttributes {
                verb: Some("list".into()),
                group: Some(group),
                resource: Some(resource),
                namespace: Some(namespace),
                ..ResourceAttributes::default()
            }),
            ..SubjectAccessReviewSpec::default()
        };
        SubjectAccessReview { spec, ..SubjectAccessReview::default() }
    }
}
