//! One export: the changed rows if the table is known, else a comparison and a repair.

use std::sync::Arc;

use futures::TryStreamExt;
use kollect_shared::{
    api::Reason,
    row::{Checksum, Row},
};
use sqlx::{Row as _, SqlStr};

use super::{
    record::{COPY_HEADER, COPY_TRAILER, Record, digest},
    session::{Query, Session},
    statements::Statements,
};
use crate::sinks::{Changes, Export, SinkError, key::RowKey};

/// The rows' bytes in one statement. Larger chunks cost memory and are no faster.
const CHUNK_BYTES: usize = 1 << 20;
/// The bytes in one message of a `COPY`: few, so that the server works while the next is built.
const COPY_BYTES: usize = 64 << 10;
/// The keys or hashes that one statement deletes. The server hashes them within its `work_mem`.
const CHUNK_KEYS: usize = 20_000;

pub(super) struct Writer<'a> {
    pub session: &'a mut Session,
    pub statements: &'a Statements,
    pub cluster: &'a str,
    pub cluster_uid: &'a str,
    pub export: &'a Export,
}

impl Writer<'_> {
    /// Writes the changes, unless the table's last export is not `previous`. Says whether it did.
    pub async fn apply(
        &mut self,
        changes: &Changes,
        previous: Checksum,
    ) -> Result<bool, SinkError> {
        let gone = RowKey::departed(changes);
        let upserts: Vec<_> = changes.upserts().collect();
        let bytes: usize = upserts.iter().map(|row| row.size()).sum();
        if bytes <= CHUNK_BYTES && gone.len() <= CHUNK_KEYS {
            let records: Vec<_> =
                upserts.iter().map(|row| Record::new(row, self.cluster)).collect();
            return self.write(&records, &gone, previous).await;
        }
        self.session.begin().await?;
        let current = self.write(&[], &[], previous).await?;
        if current {
            for keys in gone.chunks(CHUNK_KEYS) {
                self.write(&[], keys, self.export.rows.checksum()).await?;
            }
            self.upsert(&upserts).await?;
        }
        self.session.commit().await?;
        Ok(current)
    }

    /// Claims the inventory, and says whether the table holds exactly the export's rows.
    pub async fn verify(&mut self) -> Result<bool, SinkError> {
        let query = self.about_export(&self.statements.verify);
        let query = query.bind(digest(self.export.rows.checksum()));
        let row = self.session.run(query).await?.ok_or_else(|| self.owned_by_another())?;
        Ok(row.try_get(0)?)
    }

    /// Makes the table hold the export's rows, reading only hashes and writing only what differs.
    pub async fn mend(&mut self, may_copy: bool) -> Result<(), SinkError> {
        self.session.begin().await?;
        let record = self.about_export(&self.statements.record);
        self.session.run(record).await?.ok_or_else(|| self.owned_by_another())?;
        let mut held = self.held_hashes().await?;
        if held.is_empty() && may_copy {
            self.copy().await?;
            return self.session.commit().await;
        }

        // A row that someone copied under another key shares its hash. Both go, and one returns.
        let copied: Vec<_> =
            held.windows(2).filter(|two| two[0] == two[1]).map(|two| two[0]).collect();
        self.delete(&copied).await?;
        held.retain(|hash| copied.binary_search(hash).is_err());

        let mut wanted = vec![false; held.len()];
        let missing: Vec<_> = self
            .export
            .rows
            .iter()
            .filter(|row| {
                held.binary_search(&digest(row.hash())).map(|index| wanted[index] = true).is_err()
            })
            .collect();
        self.upsert(&missing).await?;
        // A changed row has its new hash by now, so only rows that have gone are deleted.
        let mut wanted = wanted.into_iter();
        held.retain(|_| wanted.next() == Some(false));
        self.delete(&held).await?;
        self.session.commit().await
    }

    /// Removes the inventory's rows, unless they are another cluster's.
    pub async fn clear(&mut self) -> Result<(), SinkError> {
        let query = self.about_inventory(&self.statements.clear);
        self.session.run(query).await.map(drop)
    }

    async fn write(
        &mut self,
        records: &[Record<'_>],
        gone: &[RowKey<'_>],
        previous: Checksum,
    ) -> Result<bool, SinkError> {
        let start = |sql| self.about_export(sql).bind(previous.to_string());
        let query = match (records, gone) {
            // The server plans this once, whereas it plans anew for the length of each array.
            ([record], []) => record.bind(start(&self.statements.write_one)),
            _ => Record::bind_all(records, start(&self.statements.write_many))
                .bind(gone.iter().map(|key| key.target).collect::<Vec<_>>())
                .bind(gone.iter().map(|key| &*key.uid).collect::<Vec<_>>()),
        };
        Ok(self.session.run(query).await?.is_some())
    }

    /// Writes rows in a transaction that has already recorded the export.
    async fn upsert(&mut self, rows: &[&Arc<Row>]) -> Result<(), SinkError> {
        let mut rows = rows.iter().peekable();
        while rows.peek().is_some() {
            let (mut records, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.next_if(|_| bytes < CHUNK_BYTES) {
                bytes += row.size();
                records.push(Record::new(row, self.cluster));
            }
            self.write(&records, &[], self.export.rows.checksum()).await?;
        }
        Ok(())
    }

    async fn copy(&mut self) -> Result<(), SinkError> {
        let Export { rows, inventory, time, .. } = self.export;
        let mut copy = self.session.connection.copy_in_raw(&self.statements.copy).await?;
        let mut buffer = COPY_HEADER.to_vec();
        for row in rows.iter() {
            Record::new(row, self.cluster).copy(self.cluster, inventory, *time, &mut buffer);
            if buffer.len() >= COPY_BYTES {
                copy.send(&*buffer).await?;
                buffer.clear();
            }
        }
        buffer.extend_from_slice(COPY_TRAILER);
        copy.send(buffer).await?;
        copy.finish().await?;
        Ok(())
    }

    /// The hashes of the inventory's rows in the table, sorted.
    async fn held_hashes(&mut self) -> Result<Vec<i64>, SinkError> {
        let query = self.about_inventory(&self.statements.read_hashes);
        let hashes =
            query.try_map(|row| row.try_get::<i64, _>(0)).fetch(&mut self.session.connection);
        let mut hashes: Vec<i64> = hashes.try_collect().await?;
        hashes.sort_unstable();
        Ok(hashes)
    }

    async fn delete(&mut self, hashes: &[i64]) -> Result<(), SinkError> {
        for chunk in hashes.chunks(CHUNK_KEYS) {
            let query = self.about_inventory(&self.statements.delete_hashes).bind(chunk);
            self.session.run(query).await?;
        }
        Ok(())
    }

    fn about_inventory(&self, sql: &SqlStr) -> Query {
        let inventory = &self.export.inventory;
        let query = self.session.query(sql).bind(self.cluster);
        query.bind(&inventory.namespace).bind(&inventory.name).bind(self.cluster_uid)
    }

    fn about_export(&self, sql: &SqlStr) -> Query {
        let rows = &self.export.rows;
        self.about_inventory(sql).bind(rows.checksum().to_string()).bind(rows.len() as i64)
    }

    fn owned_by_another(&self) -> SinkError {
        SinkError::Refused {
            reason: Reason::OwnedByAnotherCluster,
            message: format!(
                "another cluster writes this inventory under the cluster name {:?}; give each its \
                 own name or, if the other is gone, delete its row from the _exports table",
                self.cluster
            ),
        }
    }
}
