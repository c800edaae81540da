use anyhow::Result;
use inferwatch_server::users;
use serde_json::json;

use crate::{
    output::Output,
    store::{StoreArgs, audited},
};

#[derive(clap::Args)]
#[command(after_help = "A password comes from INFERWATCH_PASSWORD, or is generated and printed once.")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an admin
    Add { name: String },
    /// Give an admin a new password, and end their sessions
    Passwd { name: String },
    /// Remove an admin, unless they are the last
    Remove { name: String },
    /// List the admins
    List,
}

pub async fn run(Args { action, store, output }: Args) -> Result<()> {
    let store = store.open().await?;
    let chosen = std::env::var("INFERWATCH_PASSWORD").ok().filter(|password| !password.is_empty());
    let password = chosen.clone().map_or_else(users::generate_password, Ok)?;
    let name = match action {
        Action::Add { name } => {
            audited("user add", &name, users::add(&store, &name, &password)).await.map(|()| name)?
        }
        Action::Passwd { name } => {
            audited("user passwd", &name, users::set_password(&store, &name, &password)).await.map(|()| name)?
        }
        Action::Remove { name } => return Ok(audited("user remove", &name, users::remove(&store, &name)).await?),
        Action::List => {
            let names = users::list(&store).await?;
            return output.print(&names, || names.join("\n"));
        }
    };
    match chosen {
        Some(_) => Ok(()),
        None => output.print(&json!({ "username": name, "password": password }), || password.clone()),
    }
}
