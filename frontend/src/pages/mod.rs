mod candidate;
mod candidates;
mod evaluation;
mod families;
mod inference;
mod not_found;
mod run;
mod sign_in;

pub use candidate::Candidate;
pub use candidates::Candidates;
pub use evaluation::Evaluation;
pub use inference::Inference;
pub use not_found::NotFound;
pub use run::Run;
pub use sign_in::SignIn;
