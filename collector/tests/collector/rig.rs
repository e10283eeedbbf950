//! A stand-in for the worker: it holds rows, and hands a sink what changed.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use kollect_collector::{
    sinks::{
        self, Changes, Export, InventoryId, Pass, Receipt, SecretData, Sink, SinkConfig, SinkError,
    },
    store::Snapshot,
};
use kollect_e2e::{Backend, Place};
use kollect_shared::{
    api::Gvk,
    policy::Policy,
    row::{Origin, Row, RowId},
};
use serde_json::{Value, json};

/// Each object's name and its one attribute.
pub type Objects = BTreeMap<String, String>;

pub fn objects(count: usize, value: &str) -> Objects {
    (0..count).map(|index| (format!("o{index}"), value.into())).collect()
}

/// What rows say, in the same form.
pub fn objects_of(rows: &[Value]) -> Objects {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let objects: Objects =
        rows.iter().map(|row| (text(&row["name"]), text(&row["attributes"]["value"]))).collect();
    assert_eq!(objects.len(), rows.len(), "an object has two rows");
    objects
}

pub fn place() -> Place {
    Place::new("east", "team", "main")
}

pub fn config(spec: Value, secret: BTreeMap<String, String>) -> SinkConfig {
    let values = secret.into_iter().map(|(key, value)| (key, value.into_bytes()));
    SinkConfig {
        spec: serde_json::from_value(spec).unwrap(),
        cluster: place().cluster,
        cluster_uid: "first".into(),
        credentials: Some(SecretData::new("credentials", values)),
        ca: None,
        policy: Arc::new(Policy { allow_local_sinks: true, ..Policy::default() }),
    }
}

/// A working config for `backend`, with `fields` added to the block of its type.
pub fn config_for(backend: &dyn Backend, fields: Value) -> SinkConfig {
    let mut spec = backend.spec();
    spec["tls"] = json!({"caBundle": backend.ca()});
    let block = spec["type"].as_str().unwrap().to_owned();
    for (field, value) in fields.as_object().unwrap() {
        spec[&block][field] = value.clone();
    }
    config(spec, backend.secret(backend.password()))
}

pub async fn probe(config: &SinkConfig) -> Result<(), SinkError> {
    sinks::open(config).await?.probe().await
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, SinkError>, cause: &str) {
    assert!(
        matches!(&result, Err(SinkError::Refused { message, .. }) if message.contains(cause)),
        "expected a refusal with {cause:?}, got {result:?}"
    );
}

/// For a server whose certificate names `127.0.0.1` alone.
pub async fn check_tls_and_guard(backend: &dyn Backend) -> Result<()> {
    let at = |host: &str, tls: Value| {
        let text = json!([backend.spec(), backend.secret(backend.password())]).to_string();
        let (mut spec, secret): (Value, _) =
            serde_json::from_str(&text.replace("127.0.0.1", host)).unwrap();
        spec["tls"] = tls;
        config(spec, secret)
    };
    let trusting = || json!({"caBundle": backend.ca()});

    let connections = backend.proxy().connections();
    let guarded = SinkConfig { policy: Arc::default(), ..at("localhost", trusting()) };
    assert_refused(probe(&guarded).await, "--allow-local-sinks");
    assert_eq!(backend.proxy().connections(), connections);

    probe(&at("127.0.0.1", trusting())).await?;
    assert_refused(probe(&at("127.0.0.1", json!({}))).await, "certificate");
    assert_refused(probe(&at("localhost", trusting())).await, "certificate");
    probe(&at("localhost", json!({"insecureSkipVerify": true}))).await?;

    let mut wrong = config(backend.spec(), backend.secret("wrong"));
    wrong.spec = at("127.0.0.1", trusting()).spec;
    assert_refused(probe(&wrong).await, "refused the");
    Ok(())
}

pub struct Driver {
    sink: Box<dyn Sink>,
    pub name: String,
    epoch: u64,
    sent: Snapshot,
}

impl Driver {
    pub async fn open(config: &SinkConfig) -> Result<Self, SinkError> {
        let sink = sinks::open(config).await?;
        Ok(Self { sink, name: place().name, epoch: 0, sent: Snapshot::default() })
    }

    pub async fn reopen(&mut self, config: &SinkConfig) -> Result<(), SinkError> {
        self.sink = sinks::open(config).await?;
        Ok(())
    }

    pub async fn full(&mut self, objects: &Objects) -> Result<Receipt, SinkError> {
        self.epoch = jiff::Timestamp::now().as_microsecond().unsigned_abs();
        self.send(snapshot(objects), Pass::Full).await
    }

    pub async fn change(&mut self, objects: &Objects) -> Result<Receipt, SinkError> {
        let (rows, mut changes) = (snapshot(objects), Changes::default());
        self.sent.diff(&rows, |id, had_it| match rows.get(id) {
            Some(row) if had_it => changes.changed.push(row.clone()),
            Some(row) => changes.added.push(row.clone()),
            None => changes.removed.push(id.clone()),
        });
        self.send(rows, Pass::Changes(changes)).await
    }

    pub async fn periodic(&mut self) -> Result<Receipt, SinkError> {
        self.send(self.sent.clone(), Pass::Periodic).await
    }

    pub async fn clear(&mut self) -> Result<(), SinkError> {
        self.epoch += 1;
        let export = self.export(Snapshot::default(), Pass::Full);
        self.sink.clear(&export).await
    }

    async fn send(&mut self, rows: Snapshot, pass: Pass) -> Result<Receipt, SinkError> {
        let export = self.export(rows, pass);
        let receipt = self.sink.export(&export).await?;
        self.sent = export.rows;
        Ok(receipt)
    }

    fn export(&self, rows: Snapshot, pass: Pass) -> Export {
        Export {
            inventory: InventoryId { namespace: place().namespace, name: self.name.clone() },
            generation: 1,
            time: jiff::Timestamp::now(),
            epoch: self.epoch,
            columns: Arc::default(),
            rows,
            pass,
            unknown: Default::default(),
            verify: false,
            placement: None,
        }
    }
}

fn snapshot(objects: &Objects) -> Snapshot {
    let gvk: Gvk = serde_json::from_value(json!({"version": "v1", "kind": "ConfigMap"})).unwrap();
    let origin = Arc::new(Origin {
        target_namespace: "team".into(),
        target_name: "configs".into(),
        gvk,
        qualified: false,
    });
    let row = |(name, value): (&String, &String)| {
        let (origin, uid) = (origin.clone(), format!("uid-{name}").into());
        let id = RowId {
            origin,
            namespace: "shop".into(),
            name: name.as_str().into(),
            uid,
            item: "".into(),
        };
        Row::new(id, json!({"value": value}).to_string())
    };
    objects.iter().map(row).collect()
}
