use std::collections::HashSet;

use sea_orm::{QuerySelect, prelude::*};

use crate::{Result, store::Tx};

/// Hands out a table's ids, keeping the one that a row had elsewhere if it is free, so that a copy answers alike.
///
/// The database's own counter is never used for these tables. Counting here is safe, as there is one writer at a time.
pub struct Ids<E: EntityTrait> {
    column: E::Column,
    highest: Option<i64>,
}

/// Leaves room to count on within JavaScript's safe integers.
const MAX_KEPT: i64 = 1 << 52;

impl<E: EntityTrait> Ids<E> {
    pub fn new(column: E::Column) -> Self {
        Self { column, highest: None }
    }

    pub async fn one(&mut self, tx: &Tx, wanted: Option<i64>) -> Result<i64> {
        Ok(self.many(tx, &[wanted]).await?[0])
    }

    /// The rows must be inserted before this is called again.
    pub async fn many(&mut self, tx: &Tx, wanted: &[Option<i64>]) -> Result<Vec<i64>> {
        let stored = match self.highest {
            Some(highest) => highest,
            None => E::find()
                .select_only()
                .expr(self.column.max())
                .into_tuple::<Option<i64>>()
                .one(&tx.db)
                .await?
                .flatten()
                .unwrap_or(0),
        };
        let wanted = || wanted.iter().map(|id| id.filter(|id| (1..MAX_KEPT).contains(id)));
        let doubtful: Vec<i64> = wanted().flatten().filter(|id| *id <= stored).collect();
        let mut taken = HashSet::new();
        if !doubtful.is_empty() {
            taken.extend(
                E::find()
                    .select_only()
                    .column(self.column)
                    .filter(self.column.is_in(doubtful))
                    .into_tuple::<i64>()
                    .all(&tx.db)
                    .await?,
            );
        }
        let highest = self.highest.insert(wanted().flatten().fold(stored, i64::max));
        let id = |wanted: Option<i64>| {
            wanted.filter(|id| taken.insert(*id)).unwrap_or_else(|| {
                *highest += 1;
                *highest
            })
        };
        Ok(wanted().map(id).collect())
    }
}
