mod docker;
mod docker_hub;
mod faults;
mod plain_path;
mod real_engine;
mod regressions;
mod repairs;
mod stories;
