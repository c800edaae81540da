//! A short way to declare a table. Released migrations depend on what each method emits, so none may change.

use sea_orm_migration::{prelude::*, schema};

pub struct NewTable {
    name: &'static str,
    table: TableCreateStatement,
    indexes: Vec<IndexCreateStatement>,
}

impl NewTable {
    /// A table with an `id` that counts up.
    pub fn with_id(name: &'static str) -> Self {
        Self::new(name).columns([schema::big_pk_auto("id")])
    }

    pub fn keyed_by(name: &'static str, columns: &[&'static str]) -> Self {
        let mut new = Self::new(name);
        new.table.primary_key(columns.iter().fold(&mut Index::create(), |key, column| key.col(*column)));
        new
    }

    fn new(name: &'static str) -> Self {
        Self { name, table: Table::create().table(name).take(), indexes: Vec::new() }
    }

    pub fn columns(mut self, columns: impl IntoIterator<Item = ColumnDef>) -> Self {
        for column in columns {
            self.table.col(column);
        }
        self
    }

    /// Adds a column that holds the `id` of a row of `target`.
    pub fn refers(self, column: &'static str, target: &'static str) -> Self {
        self.columns([schema::big_integer(column)]).foreign_key(column, target)
    }

    pub fn may_refer(self, column: &'static str, target: &'static str) -> Self {
        self.columns([schema::big_integer_null(column)]).foreign_key(column, target)
    }

    fn foreign_key(mut self, column: &'static str, target: &'static str) -> Self {
        self.table.foreign_key(ForeignKey::create().from(self.name, column).to(target, "id"));
        self
    }

    pub fn index(mut self, columns: &[&'static str]) -> Self {
        let mut index = Index::create();
        index.name(format!("{}_by_{}", self.name, columns.join("_"))).table(self.name);
        self.indexes.push(columns.iter().fold(&mut index, |index, column| index.col(*column)).take());
        self
    }

    pub fn unique(self, columns: &[&'static str]) -> Self {
        let mut new = self.index(columns);
        new.indexes.last_mut().map(IndexCreateStatement::unique);
        new
    }
}

pub async fn create(manager: &SchemaManager<'_>, tables: impl IntoIterator<Item = NewTable>) -> Result<(), DbErr> {
    for NewTable { name: _, table, indexes } in tables {
        manager.create_table(table).await?;
        for index in indexes {
            manager.create_index(index).await?;
        }
    }
    Ok(())
}
