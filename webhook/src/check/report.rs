//! The formats of `check`'s output.

use std::io::{self, BufWriter, Write};

use kollect_shared::manifest::Diagnostic;
use serde::Serialize;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Format {
    /// One line per finding, as a compiler prints it
    Text,
    /// One object with a list of findings
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Serialize)]
struct Report<'a> {
    findings: &'a [Diagnostic],
}

impl Format {
    pub(super) fn write(
        self,
        findings: &[Diagnostic],
        resources: usize,
        out: impl Write,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        match self {
            Self::Json => {
                serde_json::to_writer_pretty(&mut out, &Report { findings })?;
                return writeln!(out).and_then(|()| out.flush());
            }
            Self::Text => findings.iter().try_for_each(|it| writeln!(out, "{it}"))?,
            Self::Github => {
                findings.iter().try_for_each(|it| writeln!(out, "{}", annotation(it)))?
            }
        }
        let errors = findings.iter().filter(|finding| finding.is_error()).count();
        let [resources, warnings, errors] =
            [(resources, "resource"), (findings.len() - errors, "warning"), (errors, "error")].map(
                |(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }),
            );
        writeln!(out, "{resources}, {errors}, {warnings}")?;
        out.flush()
    }
}

/// A workflow command. Its escapes keep a file's text from ending it and starting another.
fn annotation(finding: &Diagnostic) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let file = finding.file.strip_prefix("./").unwrap_or(&finding.file);
    let place = match finding.line {
        0 => String::new(),
        line => {
            format!(" file={},line={line}", escape(file).replace(':', "%3A").replace(',', "%2C"))
        }
    };
    format!("::{}{place}::{}", finding.severity, escape(&finding.description()))
}
