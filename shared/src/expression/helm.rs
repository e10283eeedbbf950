//! Helm releases: decoded from their Secret, and cut down to the fields that a profile may read.

use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    fault::{Failed, Fault},
    path::Path,
    pattern::Patterns,
    source::check_length,
};
use crate::{json::Indexed, object::Object, suggest::did_you_mean};

const SECRET_TYPE: &str = "helm.sh/release.v1";
const MAX_INFLATED_BYTES: usize = 32 << 20;
const ROOT: &str = "release";
const FIELDS: [&str; 9] = [
    "releaseName",
    "chartName",
    "chartVersion",
    "appVersion",
    "revision",
    "status",
    "lastDeployed",
    "namespace",
    "config",
];

/// What follows `helm:`, as a path into a [`Release`].
#[derive(Debug)]
pub(crate) struct HelmPath(pub Path);

impl HelmPath {
    pub fn compile(source: &str, patterns: &mut Patterns) -> Result<Self, Fault> {
        check_length(source)?;
        let fields = format!("{}, and chart.metadata", FIELDS.join(", "));
        let rest = source.strip_prefix(ROOT).filter(|rest| rest.starts_with(['.', '[']));
        let rest = rest.ok_or_else(|| {
            Fault::at(0, format!("expected `release.` and one of the fields {fields}"))
        })?;
        let path = Path::compile(rest, patterns).map_err(|fault| fault.after(ROOT.len()))?;
        let names: Vec<_> = path.leading_names().take(2).collect();
        match names.as_slice() {
            ["chart", "metadata"] => Ok(Self(path)),
            [field, ..] if FIELDS.contains(field) => Ok(Self(path)),
            _ => {
                // Helm's own names for two of the fields.
                let field = match names.first().copied().unwrap_or_default() {
                    "name" => "releaseName",
                    "version" => "revision",
                    other => other,
                };
                let hint = did_you_mean(field, FIELDS);
                let cause = format!("of a release, only {fields} can be read{hint}");
                Err(Fault::at(ROOT.len() + 1, cause))
            }
        }
    }

    /// Whether it can read the release's values.
    pub fn reads_config(&self) -> bool {
        self.0.reach().touches(&["config"])
    }
}

type Field<'a> = Option<&'a RawValue>;

/// A release as Helm stores it. The fields that are not named here are never built.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Stored<'a> {
    name: Field<'a>,
    namespace: Field<'a>,
    version: Field<'a>,
    info: Option<Info<'a>>,
    chart: Option<Chart<'a>>,
    config: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Info<'a> {
    status: Field<'a>,
    last_deployed: Field<'a>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Chart<'a> {
    metadata: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ChartMetadata<'a> {
    name: Field<'a>,
    version: Field<'a>,
    app_version: Field<'a>,
}

/// What paths can reach of a release.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Release<'a> {
    release_name: Field<'a>,
    chart_name: Field<'a>,
    chart_version: Field<'a>,
    app_version: Field<'a>,
    revision: Field<'a>,
    status: Field<'a>,
    last_deployed: Field<'a>,
    namespace: Field<'a>,
    chart: Chart<'a>,
    config: Field<'a>,
}

impl Release<'_> {
    /// The release in a Secret, not yet redacted; None if the Secret is of another type.
    pub fn decode(secret: &Object, with_config: bool) -> Result<Option<Indexed<'static>>, Failed> {
        if !secret.raw().get("type").is_some_and(|r#type| r#type.is(SECRET_TYPE)) {
            return Ok(None);
        }
        let encoded = secret.raw().get("data").and_then(|data| data.get(ROOT)?.text());
        let json = unpack(&encoded.ok_or(Failed::because("the Secret has no data.release"))?)?;
        let release = cut_down(&json, with_config).ok().and_then(|cut| Indexed::parse(cut).ok());
        release.map(Some).ok_or(Failed::because("the Helm release is not valid JSON of its form"))
    }
}

/// Kubernetes encodes the Secret in base64, and Helm has done so before.
fn unpack(encoded: &str) -> Result<Vec<u8>, Failed> {
    let packed = STANDARD.decode(encoded).and_then(|once| STANDARD.decode(once));
    let packed = packed.map_err(|_| Failed::because("the Helm release is not valid base64"))?;
    if !packed.starts_with(&[0x1f, 0x8b]) {
        return Ok(packed);
    }
    let mut json = Vec::new();
    match GzDecoder::new(&*packed).take(MAX_INFLATED_BYTES as u64 + 1).read_to_end(&mut json) {
        Ok(..=MAX_INFLATED_BYTES) => Ok(json),
        Ok(_) => Err(Failed::because("the Helm release inflates to more than 32 MiB")),
        Err(_) => Err(Failed::because("the Helm release is not valid gzip")),
    }
}

fn cut_down(json: &[u8], with_config: bool) -> serde_json::Result<String> {
    let stored: Stored = serde_json::from_slice(json)?;
    let (info, chart) = (stored.info.unwrap_or_default(), stored.chart.unwrap_or_default());
    let metadata: ChartMetadata = serde_json::from_str(chart.metadata.map_or("{}", RawValue::get))?;
    serde_json::to_string(&Release {
        release_name: stored.name,
        chart_name: metadata.name,
        chart_version: metadata.version,
        app_version: metadata.app_version,
        revision: stored.version,
        status: info.status,
        last_deployed: info.last_deployed,
        namespace: stored.namespace,
        chart,
        config: stored.config.filter(|_| with_config),
    })
}
