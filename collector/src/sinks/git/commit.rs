//! Making a commit with `git fast-import`.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
    sync::Arc,
};

use kollect_shared::api::GitAuthor;

use super::{Oid, Repository, plan::Plan};
use crate::sinks::{SinkError, blocking::blocking, files::Files};

/// All of a commit but its edits.
#[derive(Clone)]
pub struct Commit {
    pub author: GitAuthor,
    pub message: String,
    pub parent: Option<Oid>,
    /// The tree to edit, if it is not the parent's.
    pub tree: Option<Oid>,
}

impl Commit {
    /// `Name <address>`.
    pub fn committer(&self) -> String {
        format!("{} <{}>", self.author.name, self.author.email)
    }

    /// Stores the commit. Returns its name, and the object that is then at the inventory's root.
    pub async fn store(
        self,
        repository: &mut Repository,
        plan: Plan,
        files: &Arc<Files>,
    ) -> Result<(Oid, Option<Oid>), SinkError> {
        let files = files.clone();
        let (script, bytes) = blocking(move || {
            let mut script = tempfile::tempfile()?;
            self.write(&plan, &files, &mut BufWriter::new(&script))?;
            let bytes = script.stream_position()? + plan.document.map_or(0, |(_, size)| size);
            script.rewind()?;
            Ok((script, bytes))
        })
        .await?;
        let import = repository.git("fast-import").args(["--quiet", "--done"]);
        let answers = import.stdin(script).run().await?;
        repository.grew(bytes);
        let mut answers = answers.lines();
        let commit = answers.next().and_then(Oid::parse);
        let root = answers.next().filter(|line| !line.starts_with("missing"));
        Ok((
            commit.ok_or_else(|| SinkError::transient("git fast-import named no commit"))?,
            root.and_then(|line| Oid::parse(line.split([' ', '\t']).nth(2)?)),
        ))
    }

    /// No path holds a quote, a backslash or a control character, and all other text goes with
    /// its length, so nothing can be taken for a command.
    fn write(&self, plan: &Plan, files: &Files, out: &mut BufWriter<&File>) -> io::Result<()> {
        let data = |out: &mut BufWriter<&File>, bytes: &[u8]| {
            writeln!(out, "data {}", bytes.len())?;
            out.write_all(bytes)?;
            writeln!(out)
        };
        writeln!(out, "commit refs/staged\nmark :1")?;
        writeln!(out, "committer {} {} +0000", self.committer(), files.export.time.as_second())?;
        data(out, self.message.as_bytes())?;
        if let Some(parent) = &self.parent {
            writeln!(out, "from {parent}")?;
        }
        if let Some(tree) = &self.tree {
            writeln!(out, "M 040000 {tree} \"\"")?;
        }
        for path in &plan.deletions {
            writeln!(out, "D \"{}\"", quote(path))?;
        }
        for row in &plan.rows {
            writeln!(out, "M 100644 inline \"{}\"", files.row_path(row.id()))?;
            data(out, &files.row_file(row))?;
        }
        if let Some((blob, _)) = &plan.document {
            writeln!(out, "M 100644 {blob} \"{}\"", files.root)?;
        }
        // The reset leaves no ref behind that would keep an unpushed commit alive.
        writeln!(out, "\nget-mark :1\nls :1 \"{}\"\nreset refs/staged\n\ndone", files.root)?;
        out.flush()
    }
}

/// The exception: a stray file that is deleted has whatever name its author gave it.
fn quote(path: &str) -> String {
    path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
