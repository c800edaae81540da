mod accounts;
mod bench;
mod demo;
mod families;
