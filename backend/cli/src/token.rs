use anyhow::Result;
use inferwatch_domain::{
    api::auth::{NewToken, Role, TokenInfo},
    ids::TokenId,
};
use inferwatch_server::tokens;

use crate::{
    output::{Output, table},
    store::StoreArgs,
};

#[derive(clap::Args)]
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
    /// Create a token and print it, this once
    Create {
        name: String,
        #[arg(long, value_name = "runner|uploader", default_value = "runner")]
        role: Role,
        /// A pool that a runner may join with it; repeat for several [default: any]
        #[arg(long = "pool", value_name = "LABEL")]
        pools: Vec<String>,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke a token, at once and for good
    Revoke { id: i64 },
}

pub async fn run(Args { action, store, output }: Args) -> Result<()> {
    let store = store.open().await?;
    let listed = match action {
        Action::Create { name, role, pools } => {
            let created = tokens::create(&store, NewToken { name, role, pools: Some(pools) }).await?;
            return output.print(&created, || created.token.clone());
        }
        Action::List => tokens::list(&store).await?,
        Action::Revoke { id } => vec![tokens::revoke(&store, TokenId(id)).await?],
    };
    output.print(&listed, || {
        let header = Vec::from(["ID", "NAME", "ROLE", "POOLS", "CREATED", "REVOKED"].map(str::to_owned));
        table(&[header].into_iter().chain(listed.iter().map(row)).collect::<Vec<_>>(), usize::MAX)
    })
}

fn row(TokenInfo { id, name, role, pools, created_at, revoked_at }: &TokenInfo) -> Vec<String> {
    let revoked = revoked_at.map(|at| at.date_naive().to_string()).unwrap_or_default();
    vec![id.to_string(), name.clone(), role.to_string(), pools.join(","), created_at.date_naive().to_string(), revoked]
}
