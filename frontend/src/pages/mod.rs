mod candidate;
mod candidates;
mod families;
mod inference;
mod not_found;
mod sign_in;

pub use candidate::Candidate;
pub use candidates::Candidates;
pub use inference::Inference;
pub use not_found::NotFound;
pub use sign_in::SignIn;
