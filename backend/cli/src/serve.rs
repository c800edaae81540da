use std::{net::TcpListener, path::PathBuf};

use anyhow::{Result, anyhow};
use inferwatch_domain::api::Demo;
use inferwatch_server::{Clock, Location, Policy, RegistrySettings, Schedule, ServeOptions, Store, serve, users};

use crate::{github::GithubArgs, plan::read_families, policy::PolicyArgs, registry::RegistryArgs, store::StoreArgs};

#[derive(clap::Args)]
#[command(
    after_help = "The first start creates the user `admin`, with INFERWATCH_ADMIN_PASSWORD or a password printed once."
)]
pub struct Args {
    #[command(flatten)]
    store: StoreArgs,
    /// The address to serve on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", env = "INFERWATCH_LISTEN")]
    listen: String,
    /// A family file; only the entries that changed since it was last loaded are applied
    #[arg(long, value_name = "FILE", env = "INFERWATCH_FAMILIES")]
    families: Option<PathBuf>,
    /// InferenceX's runners.yaml, which describes the nodes of the families in --families
    #[arg(long, value_name = "FILE", env = "INFERWATCH_RUNNERS")]
    runners: Option<PathBuf>,
    /// When to poll the registries: six cron fields, seconds first, in UTC
    #[arg(long, value_name = "EXPR", default_value = "0 */15 * * * *", env = "INFERWATCH_SCAN_CRON")]
    scan_cron: Schedule,
    #[command(flatten)]
    registries: RegistryArgs,
    /// Show example figures from a throwaway database, and call no outside host
    #[arg(long, env = "INFERWATCH_DEMO", value_parser = clap::builder::BoolishValueParser::new())]
    demo: bool,

    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    github: GithubArgs,
}

pub async fn run(args: Args) -> Result<()> {
    // All that can be refused is checked before the store is touched.
    let file = args.families.as_deref().filter(|_| !args.demo);
    let families = file.map(|file| read_families(file, args.runners.as_deref())).transpose()?.unwrap_or_default();
    let registries = RegistrySettings { offline: args.demo, ..args.registries.settings()? };
    // The demo calls no outside host.
    let policy = if args.demo { Policy::default() } else { args.policy.read()? };
    let github = if args.demo { None } else { args.github.read()? };
    let listener =
        TcpListener::bind(&args.listen).map_err(|error| anyhow!("cannot listen on {}: {error}", args.listen))?;

    let throwaway = args.demo.then(tempfile::tempdir).transpose()?;
    let store = match &throwaway {
        Some(folder) => {
            if args.store.is_given() || args.families.is_some() {
                tracing::warn!("the demo has data of its own, and leaves --data-dir, --database and --families alone");
            }
            Store::open(&Location::Folder(folder.path().to_owned()), Clock::system()).await?
        }
        None => args.store.open().await?,
    };
    let generated_password = create_admin(&store).await?;

    let options = ServeOptions {
        families,
        scan_cron: args.scan_cron,
        registries,
        github,
        demo: args.demo.then_some(Demo { password: generated_password }),
    };
    eprintln!("Serving {}on http://{}", if args.demo { "the demo " } else { "" }, listener.local_addr()?);
    Ok(serve(store.with_policy(policy), listener, options).await?)
}

/// On the first start only. Returns the password if we had to make one up.
async fn create_admin(store: &Store) -> Result<Option<String>> {
    if let Some(chosen) = std::env::var("INFERWATCH_ADMIN_PASSWORD").ok().filter(|password| !password.is_empty()) {
        users::create_first_admin(store, &chosen).await?;
        return Ok(None);
    }
    let password = users::generate_password()?;
    let is_new = users::create_first_admin(store, &password).await?;
    if is_new {
        eprintln!("Created the user `{}`. Its password is shown only this once: {password}", users::FIRST_ADMIN);
    }
    Ok(is_new.then_some(password))
}
