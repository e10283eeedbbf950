use std::collections::VecDeque;

use http::{Response, header::RETRY_AFTER};
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::cluster::fake::{self, reply};

type Reply = Option<Response<String>>;

/// A server that gives these replies in turn and then hangs, and what it was asked, by second.
struct Script {
    server: Arc<ApiServer>,
    asked: Arc<Mutex<Vec<(u64, String)>>>,
}

impl Script {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        let (asked, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
        let log = asked.clone();
        let server = fake::server(move |request| {
            let query = request.uri().query().unwrap_or_default();
            log.lock().push((start.elapsed().as_secs(), query.to_owned()));
            replies.lock().pop_front()?
        });
        Self { server, asked }
    }

    /// The events of a watcher's first seconds.
    async fn events(&self, path: &str, seconds: u64) -> String {
        let (out, mut events) = mpsc::channel(1);
        let name = |event| match event {
            Event::Batch(batch) => format!("Batch({})", batch.iter().count()),
            Event::Applied(_) => "Applied".into(),
            other => format!("{other:?}"),
        };
        let (_watcher, mut seen) =
            (spawn(&self.server, Query::all(path.into()), out, name), vec![]);
        let receive = async {
            loop {
                seen.extend(events.recv().await);
            }
        };
        let _ = timeout(Duration::from_secs(seconds), receive).await;
        seen.join(" ")
    }

    fn seconds(&self) -> Vec<u64> {
        self.asked.lock().iter().map(|(second, _)| *second).collect()
    }
}

fn page(item: &str, next: &str) -> Reply {
    let items = [json!({"text": item})];
    reply(200, json!({"items": items, "metadata": {"resourceVersion": "5", "continue": next}}))
}

fn change(r#type: &str, object: serde_json::Value) -> Reply {
    reply(200, format!("{}\n", json!({"type": r#type, "object": object})))
}

#[tokio::test(start_paused = true)]
async fn a_list_that_is_cut_short_is_never_complete() {
    let cut = reply(200, r#"{"metadata":{"resourceVersion":"5"},"items":[{}"#);
    for second_page in [cut, reply(500, ""), reply(410, "")] {
        let events = Script::new([page("", "more"), second_page]).events("/pods", 10).await;
        assert!(events.contains("Failed") && !events.contains("Listed"), "{events}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_goes_on_from_its_last_event_and_lists_again_only_when_that_has_expired() {
    let script = Script::new([
        page("", ""),
        change("ADDED", json!({"metadata": {"resourceVersion": "6"}})),
        change("ERROR", json!({"code": 410})),
        page("", ""),
    ]);
    let events = script.events("/pods", 10).await;
    assert_eq!(events, "Listing Batch(1) Listed Live Applied Listing Batch(1) Listed");
    assert!(script.asked.lock()[2].1.contains("resourceVersion=6&"));
}

#[tokio::test(start_paused = true)]
async fn a_denial_counts_only_when_it_is_repeated() {
    let once = Script::new([reply(403, ""), page("", ""), reply(200, "")]);
    assert_eq!(once.events("/pods", 10).await, "Listing Granted Listing");
    let of_watch = Script::new([page("", ""), reply(403, ""), page("", ""), reply(403, "")]);
    assert!(of_watch.events("/pods", 10).await.ends_with("Listed Failed(Forbidden(Watch))"));
}

#[tokio::test(start_paused = true)]
async fn a_denied_watcher_polls_unless_rbac_is_watched_and_many_are_denied() {
    let denying = || Script::new((0..100).map(|_| reply(403, "")));
    for (is_watched, others) in [(false, 300), (true, 0)] {
        let polling = denying();
        polling.server.grants.set_watched(is_watched);
        let _others = vec![polling.server.grants.denied.clone(); others];
        polling.events("/pods", 300).await;
        assert!(polling.seconds().windows(2).all(|pair| pair[1] - pair[0] <= 30));
        assert!(polling.seconds().last() >= Some(&269));
    }

    let woken = denying();
    woken.server.grants.set_watched(true);
    let _others = vec![woken.server.grants.denied.clone(); 300];
    let changes = async {
        for namespace in ["another", ""] {
            sleep(Duration::from_secs(100)).await;
            woken.server.grants.notify(namespace);
        }
    };
    tokio::join!(woken.events("/pods", 300), changes);
    assert_eq!(woken.seconds(), [0, 2, 200]);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed() {
    let busy = Response::builder().status(429).header(RETRY_AFTER, "7").body(String::new());
    let script = Script::new([busy.ok()]);
    assert_eq!(script.events("/pods", 10).await, "Listing Failed(Answered(List, 429)) Listing");
    assert_eq!(script.seconds(), [0, 7]);
}

#[tokio::test(start_paused = true)]
async fn pages_of_large_objects_are_short() {
    let limits = async |path, item: &str| {
        let script = Script::new([page(item, "more")]);
        script.events(path, 1).await;
        let asked = script.asked.lock();
        Vec::from_iter(asked.iter().map(|(_, query)| query.split('&').next().unwrap().to_owned()))
    };
    assert_eq!(limits("/pods", "").await, ["limit=500", "limit=500"]);
    assert_eq!(limits("/secrets", "").await, ["limit=64", "limit=500"]);
    assert_eq!(limits("/secrets", &"x".repeat(1_000_000)).await, ["limit=64", "limit=16"]);
}
