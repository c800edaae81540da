//! The tables as sea-orm sees them. These types never leave the store.

/// Declares a table's module. Types pass as bare tokens, since sea-orm's derive reads their spelling.
macro_rules! entity {
    ($module:ident, $table:tt, { $($(#[$($attribute:tt)*])* $column:ident: $outer:ident $(<$inner:ident>)?,)* }) => {
        pub mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model {
                $($(#[$($attribute)*])* pub $column: $outer $(<$inner>)?,)*
            }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

mod accounts_tables;
mod candidates_tables;
mod families_tables;
mod github_tables;
mod results_tables;

pub use accounts_tables::*;
pub use candidates_tables::*;
pub use families_tables::*;
pub use github_tables::*;
pub use results_tables::*;
