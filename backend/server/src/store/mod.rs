//! Storage, on SQLite or PostgreSQL. Only this module writes queries, each as a method of [`Tx`].

mod accounts;
mod audit;
mod candidates;
mod catalogue;
mod changelog;
mod columns;
mod curves;
mod entity;
mod evals;
mod families;
mod findings;
mod github;
mod jobs;
mod logs;
mod notices;
mod packed;
mod points;
mod runners;
mod runs;
mod settings;
mod stats;
mod tickets;
mod turns;
mod vocabulary;
mod writer;

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use chrono::{DateTime, Utc};
use inferwatch_migrations::{Migrator, MigratorTrait};
use sea_orm::{
    AccessMode, ColumnTrait, ConnectOptions, Database, DatabaseConnection, DatabaseTransaction, DbBackend, EntityTrait,
    IsolationLevel, QueryFilter, TransactionTrait, sea_query::Expr,
};
use sqlx::sqlite::SqliteJournalMode;
use tokio::sync::{Mutex, OwnedMutexGuard};

pub use self::{
    accounts::User,
    candidates::{NewCandidateRow, StoredCandidate},
    catalogue::Published,
    curves::{Curve, CurveFilter, CurveHead, NewCurve},
    evals::StoredEval,
    families::{Baseline, RevisionSource, StoredFamily},
    findings::{Findings, Replaced},
    github::{Dispatch, PullView},
    jobs::{Batch, Job},
    points::StoredPoint,
    runners::{Runner, Standing},
    runs::{Conclusion, NewRun, Run, RunKind},
    tickets::{Rank, Ticket, Waiting},
    turns::{Duty, Turn},
    writer::{Writer, Written},
};
use crate::{Clock, Error, Policy, Result};

#[derive(Clone)]
pub struct Store {
    db: DatabaseConnection,
    clock: Clock,
    policy: Arc<Policy>,
    /// Writers of this process queue here, rather than each holding a connection while it waits for the database.
    writer: Arc<Mutex<()>>,
}

/// Where the data live.
#[derive(Clone, Debug)]
pub enum Location {
    /// A folder for the SQLite file, created if missing.
    Folder(PathBuf),
    /// `postgres://…` or `sqlite://…`.
    Url(String),
}

/// A transaction. Dropped without [`Tx::commit`], it changes nothing.
pub struct Tx {
    db: DatabaseTransaction,
    /// When it began; all that it stores is stamped with this.
    pub now: DateTime<Utc>,
    pub policy: Arc<Policy>,
    has_changed_public_data: AtomicBool,
    writer: Option<OwnedMutexGuard<()>>,
}

/// How long a server may trust the [`Store::public_version`] that it last read. A commit that changes it waits this long,
/// so whoever made the change sees it on every server.
pub const FRESHNESS: Duration = Duration::from_millis(25);
const SQLITE_FILE: &str = "inferwatch.db";
const PATIENCE: Duration = Duration::from_secs(30);

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(location: &Location, clock: Clock) -> Result<Self> {
        let (url, file) = match location {
            Location::Folder(folder) => {
                create_private_folder(folder).map_err(Error::system(format!("cannot create {}", folder.display())))?;
                // The path goes in as a path, since `?` or `%` in it would mean something else in a URL.
                (format!("sqlite://{SQLITE_FILE}"), Some(folder.join(SQLITE_FILE)))
            }
            Location::Url(url)
                if ["postgres:", "postgresql:", "sqlite:"].iter().any(|scheme| url.starts_with(scheme)) =>
            {
                (url.clone(), None)
            }
            Location::Url(_) => {
                return Err(Error::BadRequest("a database URL starts with postgres:// or sqlite://".into()));
            }
        };
        let mut options = ConnectOptions::new(url);
        options.max_connections(16).acquire_timeout(PATIENCE).sqlx_logging(false).map_sqlx_sqlite_opts(move |sqlite| {
            let sqlite = sqlite.create_if_missing(true).journal_mode(SqliteJournalMode::Wal).busy_timeout(PATIENCE);
            file.iter().fold(sqlite, |sqlite, file| sqlite.filename(file))
        });
        let db = Database::connect(options).await?;
        let store = Self { db, clock, policy: Arc::default(), writer: Arc::default() };
        // Servers may start at the same moment, on a database that is empty or old.
        let _turn = store.take_turn(Duty::Migrating, Duration::MAX).await?;
        Migrator::up(&store.db, None).await?;
        if store.public_version().await? == 0 {
            let tx = store.write().await?;
            tx.seed_vocabulary().await?;
            tx.commit().await?;
        }
        Ok(store)
    }

    /// Every transaction carries the policy, as it does the time.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy: Arc::new(policy), ..self }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.clock.now()
    }

    /// A consistent view, which waits for no writer.
    pub async fn read(&self) -> Result<Tx> {
        let db = match self.db.get_database_backend() {
            DbBackend::Postgres => {
                self.db.begin_with_config(Some(IsolationLevel::RepeatableRead), Some(AccessMode::ReadOnly)).await?
            }
            _ => self.db.begin().await?,
        };
        Ok(Tx {
            db,
            now: self.now(),
            policy: self.policy.clone(),
            has_changed_public_data: AtomicBool::new(false),
            writer: None,
        })
    }

    /// The only writer until it ends, among all processes on this database. Keep it short: no network call inside.
    pub async fn write(&self) -> Result<Tx> {
        let writer = self.writer.clone().lock_owned().await;
        let db = self.db.begin().await?;
        // Takes SQLite's write lock or PostgreSQL's row lock before anything is read.
        let lock = entity::settings::Entity::update_many().col_expr(entity::settings::Column::Value, Expr::value(""));
        lock.filter(entity::settings::Column::Key.eq("write_lock")).exec(&db).await?;
        Ok(Tx {
            db,
            now: self.now(),
            policy: self.policy.clone(),
            has_changed_public_data: AtomicBool::new(false),
            writer: Some(writer),
        })
    }
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        self.db.commit().await?;
        drop(self.writer);
        if self.has_changed_public_data.into_inner() {
            tokio::time::sleep(FRESHNESS).await;
        }
        Ok(())
    }
}

/// The database holds the key that signs sessions.
fn create_private_folder(folder: &std::path::Path) -> std::io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

#[cfg(test)]
mod tests;
