//! The types git and gitlab.

use super::{files, parsed};
use crate::{
    api::{GitAuthType, GitSpec, MergeRequestMode, MergeRequestSpec, PushPolicy, SinkSpec},
    destination::{
        COMMIT_PLACEHOLDERS, GitRemote, GitTransport, TITLE_PLACEHOLDERS, Template, check_branch,
    },
    validate::Findings,
};

const MERGE_REQUEST: &str = "spec.gitlab.mergeRequest";

pub(super) fn validate(spec: &SinkSpec, findings: &mut Findings) {
    let git = spec.git.clone().unwrap_or_default();
    if let Some(remote) = files::endpoint(spec, GitRemote::parse, findings) {
        transport(spec, &git, &remote, findings);
    }
    if !git.branch.is_empty() {
        parsed("spec.git.branch", check_branch(&git.branch), findings);
    }
    if git.sign && spec.credentials_ref().is_none() {
        findings.error("spec.git.sign", "needs a secretRef whose Secret holds the SSH key");
    }
    if git.push_policy == PushPolicy::ForcePush {
        findings.warn(
            "spec.git.pushPolicy",
            "ForcePush replaces an inventory's last commit, so earlier states leave the history",
        );
    }
    if let Some(message) = &git.commit_message {
        template("spec.git.commitMessage", message, COMMIT_PLACEHOLDERS, findings);
    }
    for (field, text) in git.author.iter().flat_map(|a| [("name", &a.name), ("email", &a.email)]) {
        if text.trim().is_empty() || text.contains(|c: char| c.is_control() || "<>".contains(c)) {
            findings.error(
                format!("spec.git.author.{field}"),
                "must be one line that is not empty and holds no `<` or `>`",
            );
        }
    }
    if let Some(settings) = spec.gitlab.as_ref().and_then(|gitlab| gitlab.merge_request.as_ref()) {
        merge_request(settings, &git, findings);
    }
}

fn transport(spec: &SinkSpec, git: &GitSpec, remote: &GitRemote, findings: &mut Findings) {
    let (method, uses_tls) = match remote.transport() {
        GitTransport::Https => (Some(GitAuthType::Token), true),
        GitTransport::Http => (Some(GitAuthType::Token), false),
        // GitLab's API is reached over HTTPS.
        GitTransport::Ssh => (Some(GitAuthType::Ssh), spec.merge_request().is_some()),
        GitTransport::File => (None, false),
    };
    files::validate_server(spec, remote.url(), uses_tls, findings);
    let asked = git.auth.as_ref().and_then(|auth| auth.r#type);
    if asked.is_some() && asked != method {
        findings.error(
            "spec.git.auth.type",
            "does not fit the endpoint: token is for HTTP(S), and ssh for SSH",
        );
    }
    let has_unused_secret = spec.credentials_ref().is_some() && !git.sign;
    if method.is_none() && (has_unused_secret || spec.merge_request().is_some()) {
        findings.error("spec.endpoint", "a file:// repository takes no Secret or merge request");
    } else if spec.credentials_ref().is_none()
        && (asked.is_some() || spec.merge_request().is_some())
    {
        findings
            .warn("spec.secretRef", "is missing, so the sink has no credentials to log in with");
    }
}

fn merge_request(settings: &MergeRequestSpec, git: &GitSpec, findings: &mut Findings) {
    if settings.mode == MergeRequestMode::Direct {
        if *settings != MergeRequestSpec::default() {
            findings.error(
                format!("{MERGE_REQUEST}.mode"),
                "is direct, which reads no other field of this block; set it to merge_request",
            );
        }
        return;
    }
    let prefix = &settings.branch_prefix;
    parsed(&format!("{MERGE_REQUEST}.branchPrefix"), check_branch(prefix), findings);
    let branch = if git.branch.is_empty() { GitSpec::USUAL_BRANCH } else { &git.branch };
    let target = settings.target_branch.as_deref().unwrap_or(branch);
    if format!("{prefix}/").starts_with(&format!("{target}/")) {
        findings.error(
            format!("{MERGE_REQUEST}.branchPrefix"),
            format!("Git allows no branch under {prefix}/ beside the branch {target}"),
        );
    }
    if let Some(target) = &settings.target_branch {
        parsed(&format!("{MERGE_REQUEST}.targetBranch"), check_branch(target), findings);
        if branch != target && branch != GitSpec::USUAL_BRANCH {
            findings.error("spec.git.branch", "would be ignored beside targetBranch; keep one");
        }
    }
    if let Some(title) = &settings.title_template {
        let field = format!("{MERGE_REQUEST}.titleTemplate");
        template(&field, title, TITLE_PLACEHOLDERS, findings);
        if title.contains('\n') {
            findings.error(field, "must be one line");
        }
    }
}

fn template(field: &str, text: &str, known: &[&'static str], findings: &mut Findings) {
    if text.trim().is_empty() || text.len() > 4096 || text.contains('\0') {
        findings.error(field, "must be 1 to 4096 bytes of text");
    } else {
        parsed(field, Template::parse(text, known), findings);
    }
}
