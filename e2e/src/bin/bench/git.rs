//! One change in the layout `perResource`, beside the same edit made with `git` itself.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kollect_e2e::{
    PATIENCE,
    git::{HttpServer, git},
    scratch_dir, tools,
    usage::millis,
};
use serde_json::json;
use tokio::{
    task::spawn_blocking,
    time::{sleep, timeout},
};

use crate::{
    profiles,
    report::{Baseline, Figure, Report, Target},
    scene::{Scene, Sink},
};

const CHANGES_PER_ROUND: usize = 4;
/// Lets one side finish what follows its push before the other begins.
const PAUSE: Duration = Duration::from_millis(250);
const BRANCH: &str = "baseline";

pub async fn measure(scene: &Scene, report: &mut Report) -> Result<()> {
    let server = HttpServer::http()?;
    let spec = json!({"type": "git", "endpoint": server.url(), "layout": {"mode": "perResource"}});
    let secret = [("token".into(), server.token.clone())].into();
    scene.declare(profiles::attributes(), Sink(spec, secret)).await?;
    let collector = scene.collect(scene.cluster.collector()).await?;

    let clone = WorkTree::of(&server)?;
    let files = clone.run(&["ls-files"])?;
    ensure!(files.lines().count() == scene.objects, "the repository lacks files");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for file in files.lines().step_by(7).take(1 + scene.rounds * CHANGES_PER_ROUND) {
        ours.push(until_moved(&server, "main", async { scene.change().await.map(drop) }).await?);
        let (clone, file) = (clone.clone(), file.to_owned());
        let edit = async { spawn_blocking(move || clone.push_an_edit(&file)).await? };
        theirs.push(until_moved(&server, BRANCH, edit).await?);
    }
    let changed = server.repo.run(&["diff", "--name-only", "main~", "main"])?;
    ensure!(changed.lines().count() == 1, "the last commit changed these files: {changed}");

    // The first of each is the warm-up.
    let [ours, theirs] = [ours, theirs].map(|times| Figure::new(times.into_iter().skip(1), "ms"));
    report.judge(
        &format!("One change in git `perResource`, {} files", scene.size()),
        ours,
        Target::AtMost(1.0, Baseline("`git commit -a`, `git push`".into(), theirs)),
    );
    scene.stop(collector).await
}

/// The time from the start of `cause` until the server's branch has moved.
async fn until_moved(
    server: &HttpServer,
    branch: &str,
    cause: impl Future<Output = Result<()>>,
) -> Result<f64> {
    sleep(PAUSE).await;
    let reference = server.repo.path().join("refs/heads").join(branch);
    let (old, began) = (fs::read(&reference)?, Instant::now());
    let moved = async {
        while fs::read(&reference)? == old {
            sleep(Duration::from_millis(1)).await;
        }
        Ok(millis(began.elapsed()))
    };
    let both = timeout(PATIENCE, async { tokio::try_join!(moved, cause) });
    Ok(both.await.context("the branch did not move")??.0)
}

/// A clone with a work tree, on a branch of its own.
#[derive(Clone)]
struct WorkTree(PathBuf);

impl WorkTree {
    fn of(server: &HttpServer) -> Result<Self> {
        let clone = Self(scratch_dir("clone")?);
        let pair = BASE64_STANDARD.encode(format!("bench:{}", server.token));
        let header = format!("--config=http.extraHeader=Authorization: Basic {pair}");
        clone.run(&["clone", &header, "--config=maintenance.auto=false", &server.url(), "."])?;
        clone.run(&["switch", "--create", BRANCH])?;
        clone.run(&["push", "origin", BRANCH])?;
        // Git reads every file again that is as new as its index.
        std::thread::sleep(Duration::from_secs(1));
        clone.run(&["status"])?;
        Ok(clone)
    }

    fn push_an_edit(&self, file: &str) -> Result<()> {
        writeln!(fs::File::options().append(true).open(self.0.join(file))?)?;
        self.run(&["commit", "--all", "--quiet", "--message=Edit"])?;
        self.run(&["push", "--quiet", "origin", BRANCH]).map(drop)
    }

    fn run(&self, args: &[&str]) -> Result<String> {
        tools::run(git().current_dir(&self.0).args(args))
    }
}
