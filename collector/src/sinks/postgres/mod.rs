//! The type `postgres`: one table row per row, and one row in `<table>_exports` per inventory.

mod dsn;
mod error;
mod record;
mod session;
mod statements;
mod tables;
mod writer;

use std::time::{Duration, Instant};

use async_trait::async_trait;
use kollect_shared::row::Checksum;

use self::{
    session::Session,
    statements::{Names, Statements},
    tables::Tables,
    writer::Writer,
};
use super::{Export, Pass, Receipt, Sink, SinkConfig, SinkError};

/// An inventory that never rests gets no periodic pass, so one of its exports looks for drift.
const VERIFY_AT_LEAST_EVERY: Duration = Duration::from_secs(600);

pub(super) struct PostgresSink {
    session: Session,
    names: Names,
    statements: Statements,
    cluster: String,
    cluster_uid: String,
    tables: Option<Tables>,
    known: Option<Known>,
}

/// What this connection last left in the table.
#[derive(Clone, Copy)]
struct Known {
    checksum: Checksum,
    verified: Instant,
}

impl PostgresSink {
    pub async fn open(config: &SinkConfig) -> Result<Self, SinkError> {
        let spec = config.spec.postgres.as_ref();
        let names = Names::new(spec.ok_or_else(|| SinkError::refused("spec.postgres is missing"))?);
        Ok(Self {
            session: Session::connect(config).await?,
            statements: Statements::new(&names),
            names,
            cluster: config.cluster.clone(),
            cluster_uid: config.cluster_uid.clone(),
            tables: None,
            known: None,
        })
    }

    fn writer<'a>(&'a mut self, export: &'a Export) -> Writer<'a> {
        let Self { session, statements, cluster, cluster_uid, .. } = self;
        Writer { session, statements, cluster, cluster_uid, export }
    }
}

#[async_trait]
impl Sink for PostgresSink {
    async fn probe(&mut self) -> Result<(), SinkError> {
        Tables::inspect(&mut self.session, &self.names).await.map(drop)
    }

    async fn export(&mut self, export: &Export) -> Result<Receipt, SinkError> {
        let checksum = export.rows.checksum();
        // A new connection trusts nothing: the last one's final write may or may not have landed.
        if let (Pass::Changes(changes), Some(known)) = (&export.pass, self.known.take())
            && known.verified.elapsed() < VERIFY_AT_LEAST_EVERY
            && self.writer(export).apply(changes, known.checksum).await?
        {
            self.known = Some(Known { checksum, ..known });
            return Ok(Receipt::default());
        }
        let tables = match self.tables {
            Some(tables) => tables,
            None => *self.tables.insert(Tables::ensure(&mut self.session, &self.names).await?),
        };
        let mut writer = self.writer(export);
        if !writer.verify().await? {
            writer.mend(!tables.row_security).await?;
        }
        self.known = Some(Known { checksum, verified: Instant::now() });
        Ok(Receipt::default())
    }

    async fn clear(&mut self, export: &Export) -> Result<(), SinkError> {
        self.known = None;
        if Tables::inspect(&mut self.session, &self.names).await?.exist() {
            self.writer(export).clear().await?;
        }
        Ok(())
    }
}
